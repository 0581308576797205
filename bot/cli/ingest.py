"""The work of `footnote ingest`, and what it prints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agent.core.errors import UsageError
from agent.knowledge import connectors, sources
from agent.providers.embeddings import Embedder
from agent.settings import Settings
from agent.settings.ingest import Source
from agent.storage.database import Database
from bot.cli.output import counted
from bot.server.documents import embed_shown, ingest_shown


async def ingest_all(
    db: Database, settings: Settings, typed: Sequence[str], options: Mapping[str, Any], *, embed: bool
) -> bool:
    """Whether everything could be read."""
    if not typed and (options or not settings.sources):
        raise UsageError("No source was given. Name a file, a folder or a URL, as in: footnote ingest docs/")
    if "name" in options and len(typed) > 1:
        raise UsageError("--name names one source, and several were given. Ingest them one at a time.")
    stored = await db.read(sources.summaries)
    # Each is built anew with all its fields set, so that an option deleted from footnote.toml is not remembered.
    listed = [Source.model_validate(entry.model_dump()) for entry in settings.sources]
    wanted = [_source(text, options, listed, stored) for text in typed] or listed
    reports, wrong = [], []
    for source in wanted:
        try:
            reports.append(await ingest_shown(db, settings, source))
        except UsageError as error:  # one source's missing token must not hold up the others
            wrong.append(str(error))
    if embed and any(report.documents for report in reports):
        print(f"Embedded {counted(await embed_shown(db, Embedder.from_settings(settings)), 'passage')}.")
    if wrong:
        raise UsageError("\n".join(dict.fromkeys(wrong)))
    return not any(report.problems for report in reports)


def _source(
    text: str, options: Mapping[str, Any], listed: Sequence[Source], stored: Sequence[sources.SourceStatus]
) -> Source:
    """What was typed, on top of the source's entry in footnote.toml if it has one."""
    if not text.strip():
        raise UsageError("A source is an empty string. Name a file, a folder or a URL.")
    collection = options.get("collection")
    base: dict[str, Any] = {"location": text}
    if connectors.is_local(text) and not Path(connectors.canonical(text)).exists():
        named = [one for one in stored if one.name == text and one.location and collection in (None, one.collection)]
        if len(named) > 1:
            raise UsageError(f'Several collections have a source named "{text}". Choose one with --collection.')
        if named:
            base = {"location": named[0].location, "name": text, "collection": named[0].collection}
    for entry in listed:
        is_same = entry.name == text or connectors.canonical(entry.location) == connectors.canonical(base["location"])
        if is_same and (collection or base.get("collection")) in (None, entry.collection):
            base = entry.model_dump()
            break
    within = {one.collection for one in stored if one.location == connectors.canonical(text)}
    if within and "default" not in within and not (collection or base.get("collection")):
        # Forgetting the option must not publish a restricted source to every channel.
        if len(within) > 1:
            raise UsageError(f"That source is in {' and '.join(sorted(within))}. Choose one with --collection.")
        base["collection"] = within.pop()
    given = {key: [one for one in value if one] if isinstance(value, list) else value for key, value in options.items()}
    try:
        return Source.model_validate(base | given | ({"base_url": None} if given.get("base_url") == "" else {}))
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]).replace("_", "-")
        raise UsageError(f"--{option} is wrong: {problem['msg'].removeprefix('Value error, ')}.") from None
