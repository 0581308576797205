"""The work of `footnote impact`: whose questions may be shown, and the comment for a pull request."""

import asyncio
import sys
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

from agent.citations.matching import holds
from agent.conversations.stored_turns import StoredTurn
from agent.core.errors import UsageError
from agent.core.request import ALL_COLLECTIONS, ChatMessage, ConversationRef, Request
from agent.evaluation.asked import Asked, asked_openly
from agent.evaluation.impact import Difference, Impact, impact_of
from agent.knowledge import sources
from agent.knowledge.access import readable
from agent.settings.ingest import Source
from agent.storage import open_database
from agent.storage.database import Database
from agent.text.plain import one_line
from agent.text.sentences import split
from bot.chat.events import Person
from bot.chat.platform import Refused
from bot.cli.output import counted, print_json, print_lines
from bot.platforms import with_same_readers
from bot.settings import BotSettings, load_settings, variable

HEADINGS = {"lost": "Answers that lose their source", "changed": "Answers that change", "gained": "Gaps that close"}
SECTION_BYTES = 20_000
"""Three stay within the 65,536 characters of a comment on GitHub."""


async def show_impact(folder: Path, name: str, collection: str | None, last: int, *, as_json: bool) -> None:
    async with open_database(settings := load_settings()) as db:
        named = [one for one in sources.matching(await db.read(sources.summaries), name, collection) if one.location]
        if not named:
            raise UsageError(f'There is no source "{name}". `footnote sources` lists them.')
        if len(named) > 1:
            raise UsageError(f'Several collections have a source named "{name}". Choose one with --collection.')
        source = Source(location=str(folder), name=named[0].name, collection=named[0].collection)
        impact = await impact_of(db, settings, source, await open_questions(db, settings, last))
    if as_json:
        print_json(impact.model_dump())
    else:
        print_lines(comment(impact))


async def open_questions(db: Database, settings: BotSettings, last: int) -> list[Asked]:
    """Only its platform knows whether a channel or thread is private. In doubt, a question is left out."""
    left_out: Counter[tuple[str, str]] = Counter()
    lookups: dict[ConversationRef, asyncio.Task[bool]] = {}

    async def request_for(turn: StoredTurn, history: tuple[ChatMessage, ...]) -> Request | None:
        place, collections = turn.place, ALL_COLLECTIONS
        if place.platform != "terminal":
            if not (platform := platforms.get(place.platform)):
                token = variable(f"{place.platform}_bot_token")
                left_out[place.platform, f"Set {token}, so that public channels can be told from private ones."] += 1
                return None
            # One look-up for each audience, since the running bot shares the platform's rate limit.
            audience = with_same_readers(place)
            if audience not in lookups:
                lookups[audience] = asyncio.create_task(platform.is_public(audience))
            try:
                if not await lookups[audience]:
                    return None
                internal = await platform.is_internal(place, Person(*turn.asker.split(":", 2)), direct=False)
            except Refused as refusal:
                left_out[place.platform, str(refusal)] += 1
                return None
            collections = readable(settings, place, internal=internal)
        return Request("impact", turn.question, place=place, history=history, collections=collections, unlimited=True)

    async with AsyncExitStack() as stack:
        adapters = settings.adapters().items()
        platforms = {name: await stack.enter_async_context(it.open_platform(settings)) for name, it in adapters}
        questions = await asked_openly(db, last, request_for)
    for (name, remedy), count in left_out.items():
        print(f"Left out {counted(count, 'question')} from {name.title()}. {remedy}", file=sys.stderr)
    return questions


def comment(impact: Impact) -> str:
    found = {heading: getattr(impact, kind) for kind, heading in HEADINGS.items() if getattr(impact, kind)}
    outcome = f"{sum(map(len, found.values())):,} would go differently" if found else "no answer changes"
    lines = ["## Impact on Footnote's answers", "", f"Of {counted(impact.questions, 'question')} asked, {outcome}."]
    for heading, differences in found.items():
        lines += ["", f"### {heading} ({len(differences):,})", ""]
        room = SECTION_BYTES
        for shown, entry in enumerate(map(_entry, differences)):
            if (room := room - len(entry.encode()) - 1) < 0:
                lines.append(f"- And {len(differences) - shown:,} more, which `--json` lists.")
                break
            lines.append(entry)
    return "\n".join(lines)


def _entry(one: Difference) -> str:
    before, after = _besides(one.before, one.after), _besides(one.after, one.before)
    facts = {"Follows": one.follows, "Before": before, "After": after, "In": ", ".join(one.documents)}
    head = f"- {_literal(one.question)}" + (f" (asked {one.count:,} times)" if one.count > 1 else "")
    return "\n".join([head, *(f"  - {label}: {_literal(text)}" for label, text in facts.items() if text)])


def _besides(text: str, other: str) -> str:
    return " ".join(span.text for span in split(text) if not holds(other, span.text))


def _literal(text: str) -> str:
    """Escaping is not enough: GitHub finds mentions and addresses everywhere but in code."""
    return "`" + one_line(text, 500).replace("`", "'") + "`"
