"""What replacing a source would do to answers. Questions are replayed before and after, on scratch copies."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import chain, groupby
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
from agent.retrieval.glossary import with_glossary
from agent.retrieval.retriever import open_retriever
from agent.runtime.services import Services, open_services
from agent.settings import Settings
from agent.settings.ingest import Source
from agent.storage.copying import copy_snapshot
from agent.storage.database import Database
from agent.storage.tables import codes, knowledge, support
from agent.text.markdown import without_addresses
from agent.text.sentences import split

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
    shown = {"", DEFAULT_COLLECTION, source.collection, *(n for n, one in settings.collections.items() if one.public)}
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        present = await stack.enter_async_context(_copy_of(db, settings, scratch / "present"))
        future = await stack.enter_async_context(_copy_of(present.db, settings, scratch / "future"))
        if problems := (await ingest(future.db, settings, source)).problems:
            raise FootnoteError(" ".join(problems[:5]))
        was, will_be = await present.db.read(_passages, source), await future.db.read(_passages, source)
        documents = {passage.document for passage in was ^ will_be}
        if not (documents and questions):
            return impact
        touched = {passage.id for passage in was | will_be if passage.document in documents}
        old, new = _texts(was, documents), _texts(will_be, documents)
        await embed_missing(future.db, future.embedder)
        async with open_retriever(present.settings, present.db, present.embedder) as builder:
            await builder.refresh()
        # The indexes are built once, and then need only follow the change.
        await asyncio.to_thread(shutil.copytree, scratch / "present/indexes", scratch / "future/indexes")

        for asked in questions:
            request, query = asked.request, with_glossary(asked.request.text, settings.instructions)
            near = [
                await one.retriever.nominees(query, request.history, request.collections) for one in (present, future)
            ]
            if touched.isdisjoint(chain(*near)) and documents.isdisjoint(each.document for each in asked.cited):
                continue
            before, after = await _answer(present, asked), await _answer(future, asked)
            if not shown >= asked.drew_on | {each.collection for each in (*before, *after)}:
                continue  # the question or its answer belongs to fewer readers than this report may have
            gone = [each for each in (*before, *asked.cited) if _is_only_in(old, new, each, source)]
            gone = [each for each in gone if not holds(_quoted(after), _quoted([each]))]
            if gone and gone[0] not in before:  # a chat model answered from words that a quoted replay does not pick
                words = _reworded(gone[0], new.get(gone[0].document, ""))
                before, after = gone[:1], [gone[0].model_copy(update={"quote": words})] if words else after
            if kind := _kind(before, after, gone, any(_is_only_in(new, old, each, source) for each in after)):
                difference = Difference(
                    question=request.text,
                    count=asked.count,
                    follows=next((said.text for said in reversed(request.history) if said.role == "user"), ""),
                    before=_quoted(before),
                    after=_quoted(after),
                    documents=list(dict.fromkeys(each.document for each in (*before, *after))),
                )
                getattr(impact, kind).append(difference)
    return impact


def _kind(
    before: Sequence[Citation], after: Sequence[Citation], gone: Sequence[Citation], has_new_words: bool
) -> Literal["changed", "lost", "gained"] | None:
    if not before:
        return "gained" if after else None
    main, will_be = before[0], _quoted(after)
    if gone:
        same_place = any((each.document, each.section) == (main.document, main.section) for each in after)
        return "changed" if after and (main not in gone or same_place or _reworded(main, will_be)) else "lost"
    # Lines that are wrapped anew move the ends of an excerpt, and which lesser passages come with it.
    still_quoted = any(holds(will_be, span.text) for span in split(_quoted([main])))
    return None if still_quoted and not has_new_words else "changed"


def _is_only_in(these: Texts, those: Texts, cited: Citation, source: Source) -> bool:
    """Its words stand in one version of the source, and nowhere in the other."""
    quote, is_ours = _quoted([cited]), (cited.collection, cited.source) == (source.collection, source.name)
    elsewhere = (holds(text, quote) for text in (those.get(cited.document, ""), *those.values()))
    return is_ours and holds(these.get(cited.document, ""), quote) and not any(elsewhere)


def _reworded(cited: Citation, text: str) -> str:
    return successor(cited.quote, [Passage("", "", "", text)])


def _quoted(citations: Sequence[Citation]) -> str:
    return "\n\n".join(without_addresses(each.quote) for each in citations)


async def _answer(services: Services, asked: Asked) -> Sequence[Citation]:
    """What it quotes; nothing for a gap."""
    reply = await take_turn(services, asked.request)
    return reply.citations if reply.kind in ("answer", "known_error") else ()


@asynccontextmanager
async def _copy_of(db: Database, settings: Settings, home: Path) -> AsyncIterator[Services]:
    async with open_services(
        settings.model_copy(update={"home": home, "database_url": None, "chroma_url": None, "tools": ()})
    ) as own:
        await own.db.write(copy_snapshot, db, TABLES)
        await embed_missing(own.db, own.embedder)  # or a sync that is under way would count as part of the change
        yield replace(own, model=None, web=None)


def _passages(connection: sa.Connection, source: Source) -> set[Passage]:
    own = sa.select(*store.PASSAGE_COLUMNS).filter_by(collection=source.collection, source=source.name)
    return set(map(store.as_passage, connection.execute(own)))


def _texts(passages: set[Passage], documents: set[str]) -> Texts:
    """By document."""
    own = sorted((each.document, each.position, each.text) for each in passages if each.document in documents)
    return {document: "\n\n".join(row[2] for row in rows) for document, rows in groupby(own, lambda row: row[0])}
