"""The work of `footnote sources`, and what it prints."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial

from agent.core.errors import FootnoteError, UsageError
from agent.erasure.purge import purge_source, quoted_sources
from agent.erasure.unfinished import mark_of
from agent.knowledge import connectors, sources
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.knowledge.sources import SourceStatus
from agent.knowledge.vectors import count_missing
from agent.providers.embeddings import Embedder
from agent.settings import Settings
from agent.settings.channels import ChannelSettings
from agent.storage.checkpoints import open_checkpoints
from agent.storage.database import Database
from agent.storage.locks import open_heartbeat
from bot.cli.output import counted, print_json, print_lines
from bot.worker.erased_posts import redraw_purged
from bot.worker.erasure import make_eraser

SHOWN = 10


async def show(db: Database, settings: Settings, *, as_json: bool, in_full: bool) -> None:
    listed = await db.read(sources.summaries)
    waiting = await db.read(count_missing, Embedder.from_settings(settings).name)
    channels = _channels(settings)
    if as_json:
        print_json([asdict(one) | {"channels": _readers(one, channels)} for one in listed])
        return
    for source in listed:
        print_lines(*_described(source, None if in_full else SHOWN))
    if not listed:
        print("Nothing is indexed yet. Add a source with: footnote ingest docs/")
    if waiting:
        print(
            f"\n{waiting:,} passages are found by keyword only, until `footnote run` or `footnote ingest` embeds them."
        )
    if settings.channels or settings.collections:
        public = tuple(name for name, collection in settings.collections.items() if collection.public)
        audiences = {f"Channel {id_} reads": names for id_, names in channels.items()}
        audiences |= {"Other channels read": (DEFAULT_COLLECTION,), "Guests and shared channels read": public}
        print()
        for audience, names in audiences.items():
            print(f"{audience} {_reading(names, listed)}")


async def remove_named(db: Database, settings: Settings, wanted: str, collection: str | None, *, purge: bool) -> None:
    found = sources.matching(await db.read(sources.summaries), wanted, collection)
    keys = [(one.collection, one.name) for one in found]
    unfinished = mark_of(db.home, "source", wanted, collection)
    if purge and not keys:
        keys = json.loads(unfinished.read_text()) if unfinished.exists() else []
        keys = keys or await db.read(quoted_sources, wanted, collection)
    if not keys:
        raise FootnoteError(f'No source is named "{wanted}". `footnote sources` lists them.')
    if len(keys) > 1:
        choices = ", ".join(f"{name} in {within}" for within, name in keys)
        raise UsageError(f'"{wanted}" fits several sources ({choices}). Give its name, and --collection.')
    if found and not found[0].location:
        raise UsageError(f"{wanted} holds staff answers. Remove them with `footnote answers remove`.")
    if purge:  # once the source is gone, nothing else says what `wanted` meant
        unfinished.write_text(json.dumps(keys))
    for one in found:
        await db.write(sources.remove_source, one.collection, one.name)
        print(f"Removed {one.name}: {counted(one.documents, 'document')}.")
        if any(connectors.canonical(entry.location) == one.location for entry in settings.sources):
            print("It is listed in footnote.toml, and comes back unless you delete it there.", file=sys.stderr)
    if purge:
        erased = await _purge(db, settings, *keys[0])
        unfinished.unlink(missing_ok=True)
        print(f"Erased its quotes from {counted(erased, 'answer')}.")


async def _purge(db: Database, settings: Settings, collection: str, name: str) -> int:
    async with open_heartbeat(db, "forget") as heartbeat, open_checkpoints(db) as checkpoints:
        redraw = partial(redraw_purged, language=settings.language)
        return await purge_source(make_eraser(settings, db, heartbeat, checkpoints), collection, name, redraw)


def _channels(settings: ChannelSettings) -> dict[str, tuple[str, ...]]:
    return {
        id_: (DEFAULT_COLLECTION,) if channel.collections is None else channel.collections
        for id_, channel in settings.channels.items()
    }


def _readers(source: SourceStatus, channels: dict[str, tuple[str, ...]]) -> list[str]:
    return [id_ for id_, names in channels.items() if source.collection in names]


def _described(source: SourceStatus, most: int | None) -> Iterator[str]:
    edition = f", edition {source.edition}{'' if source.current else ' (superseded)'}" if source.edition else ""
    yield f"{source.name} (collection {source.collection}{edition})"
    if source.location:
        yield f"  {source.location}"
    when = source.last_sync and datetime.fromtimestamp(source.last_sync, UTC).astimezone()
    synced = f"last sync {when:%Y-%m-%d %H:%M %Z}" if when else "no sync has finished yet"
    yield f"  {counted(source.documents, 'document')}, {counted(source.passages, 'passage')}, {synced}"
    if source.error:
        yield f"  The last try failed: {source.error}"
    groups = {"Failed": source.failures, "Warning": source.warnings}
    for skipped in source.skipped:
        groups.setdefault(f"Skipped ({skipped['reason']})", []).append(skipped["file"])
    for heading, lines in groups.items():
        yield from (f"  {heading}: {line}" for line in lines[:most])
        if most and len(lines) > most:
            yield f"  {heading}: {len(lines) - most:,} more; --all lists them."


def _reading(collections: Sequence[str], listed: Sequence[SourceStatus]) -> str:
    within = {name: [one.name for one in listed if one.collection == name and one.documents] for name in collections}
    parts = "; ".join(f"{name} ({', '.join(names) or 'empty'})" for name, names in within.items())
    if any(within.values()):
        return parts
    return f"nothing: {parts}" if parts else "nothing"
