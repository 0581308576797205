"""What replacing a source would do to answers. Questions are replayed before and after, on scratch copies."""

import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from agent.citations.freshness import successor
from agent.citations.matching import holds
from agent.core.errors import FootnoteError
from agent.core.evidence import Passage
from agent.core.reply import Citation
from agent.evaluation.asked import Asked
from agent.graph.turn import take_turn
from agent.knowledge import store
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.runtime.services import Services, open_services
from agent.settings import Settings
from agent.settings.ingest import Source
from agent.storage.copying import copy_snapshot
from agent.storage.database import Database
from agent.storage.tables import codes, knowledge, support
from agent.text.markdown import without_addresses

TABLES = (
    *(knowledge.sources, knowledge.documents, knowledge.passages, knowledge.vectors, knowledge.passage_changes),
    *(knowledge.feed, codes.error_codes, codes.error_code_names, support.thresholds, support.staff_answers),
)
"""All that an answer draws on."""

Texts = dict[str, str]


class Difference(BaseModel):
    question: str
    count: int
    follows: str
    """The question before it, if it is a follow-up."""
    before: str
    after: str
    documents: list[str]


class Impact(BaseModel):
    changed: list[Difference] = []
    lost: list[Difference] = []
    gained: list[Difference] = []
    questions: int = 0


async def impact_of(db: Database, settings: Settings, source: Source, questions: Sequence[Asked]) -> Impact:
    """`source` has a stored source's name and collection, and the new location."""
    impact = Impact(questions=len(questions))
    with tempfile.TemporaryDirectory(prefix="footnote-impact-", ignore_cleanup_errors=True) as scratch:
        now, then = Path(scratch, "now"), Path(scratch, "then")
        async with _copy_of(db, settings, then) as future:
            async with _copy_of(future.db, settings, now) as present:
                if problems := (await ingest(future.db, settings, source)).problems:
                    raise FootnoteError(" ".join(problems[:5]))
                if await present.db.read(store.version) == await future.db.read(store.version) or not questions:
                    return impact
                old, new = await present.db.read(_texts, source), await future.db.read(_texts, source)
                befores = [await _answer(present, asked) for asked in questions]
            (now / "indexes").rename(then / "indexes")  # they need only follow the change
            await embed_missing(future.db, future.embedder)
            afters = [await _answer(future, asked) for asked in questions]

    old, new = dict(old.items() - new.items()), dict(new.items() - old.items())
    shown = {"", DEFAULT_COLLECTION, source.collection, *(n for n, one in settings.collections.items() if one.public)}
    for asked, before, after in zip(questions, befores, afters, strict=True):
        if any(each.collection not in shown for each in (*asked.cited, *before, *after)):
            continue  # the question or its answer belongs to fewer readers than this report may have
        gone = [each for each in (*before, *asked.cited) if _is_gone(each, source, old, new, after)]
        if gone and gone[0] not in before:  # a chat model answered from words that a quoted replay does not pick
            words = _reworded(gone[0], new.get(gone[0].document, ""))
            before, after = gone[:1], [gone[0].model_copy(update={"quote": words})] if words else after
        if kind := _kind(before, after, gone, old):
            earlier = [said.text for said in asked.request.history if said.role == "user"]
            difference = Difference(
                question=asked.request.text,
                count=asked.count,
                follows="".join(earlier[-1:]),
                before=_quoted(before),
                after=_quoted(after),
                documents=list(dict.fromkeys(each.document for each in (*before, *after))),
            )
            getattr(impact, kind).append(difference)
    return impact


def _kind(
    before: Sequence[Citation], after: Sequence[Citation], gone: Sequence[Citation], old: Texts
) -> Literal["changed", "lost", "gained"] | None:
    if not before:
        return "gained" if after else None
    was, will_be, main = _quoted(before), _quoted(after), before[0]
    if gone:
        same_place = any((each.document, each.section) == (main.document, main.section) for each in after)
        return "changed" if after and (main not in gone or same_place or _reworded(main, will_be)) else "lost"
    # Lines that are wrapped anew can move the ends of an excerpt.
    is_longer = holds(will_be, was) and all(holds(old.get(each.document, each.quote), each.quote) for each in after)
    return None if is_longer or holds(was, will_be) else "changed"


def _is_gone(cited: Citation, source: Source, old: Texts, new: Texts, after: Sequence[Citation]) -> bool:
    """Its words stand in the source now, and then would stand nowhere in it."""
    quote = without_addresses(cited.quote)
    is_ours = (cited.collection, cited.source) == (source.collection, source.name)
    places = (new.get(cited.document, ""), _quoted(after), *new.values())
    return is_ours and holds(old.get(cited.document, ""), quote) and not any(holds(text, quote) for text in places)


def _reworded(cited: Citation, text: str) -> str:
    return successor(cited.quote, [Passage("", "", "", text)])


def _quoted(citations: Sequence[Citation]) -> str:
    return "\n\n".join(without_addresses(each.quote) for each in citations)


async def _answer(services: Services, asked: Asked) -> Sequence[Citation]:
    """What it quotes; nothing for a gap."""
    await services.retriever.refresh()
    reply = await take_turn(services, asked.request)
    return reply.citations if reply.kind in ("answer", "known_error") else ()


@asynccontextmanager
async def _copy_of(db: Database, settings: Settings, home: Path) -> AsyncIterator[Services]:
    async with open_services(
        settings.model_copy(update={"home": home, "database_url": None, "chroma_url": None})
    ) as own:
        await own.db.write(copy_snapshot, db, TABLES)
        await embed_missing(own.db, own.embedder)  # or a sync that is under way would count as part of the change
        yield replace(own, model=None, web=None)


def _texts(connection: sa.Connection, source: Source) -> Texts:
    """By document."""
    own = sa.select(*knowledge.passages.c["document", "text"]).filter_by(
        collection=source.collection, source=source.name
    )
    texts: Texts = {}
    for document, text in connection.execute(own.order_by(knowledge.passages.c.position)):
        texts[document] = f"{texts.get(document, '')}\n\n{text}"
    return texts
