"""Reading the best of what a round found, and nothing twice."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, zip_longest
from typing import Literal
from urllib.parse import urldefrag

import sqlalchemy as sa
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from agent.answer.retrieval import web_passages
from agent.context import TurnContext
from agent.evidence import Passage
from agent.knowledge import store
from agent.messages import say
from agent.research.effort import left
from agent.research.state import Assignment, Hits, Remark, Research, Source, document_of, passages_of, remark
from agent.text.terms import terms
from agent.workflows.spending import reading

PER_QUERY = 2
"""Documents, and as many pages, that one query has read."""
SOURCE_CHARS = 2400
"""Of one source, what the model is shown."""
SOURCE_TOKENS = 1100
"""About what it costs to summarise one."""


async def read(state: Research, runtime: Runtime[TurnContext]) -> Command[Literal["summarise", "assess"]]:
    context = runtime.context
    found = [hits for hits in state["hits"] if hits["round"] == state["round"]]
    earlier = {passage.id for note in state["notes"] for passage in passages_of(note)}
    in_documents = [hits for hits in found if not hits["web"]]
    documents = await context.services.db.read(_read_documents, in_documents, earlier)
    pages, remarks, opened = await _read_pages(state, context, [hits for hits in found if hits["web"]])

    sources = [source for source in chain(*zip_longest(documents, pages)) if source]
    affordable = max(1, int(left(state, context).tokens // SOURCE_TOKENS))
    if not state["no_model"] and len(sources) > affordable:
        sources, remarks = sources[:affordable], [*remarks, remark("budget")]
    update = Research(remarks=remarks, opened=opened, spent=reading(context.meter))
    if not sources:
        return Command(goto="assess", update=update)
    await context.progress(say("research.reading", state["language"], round=state["round"], count=len(sources)))
    shared = Assignment(
        question=state["question"], no_model=state["no_model"], effort=state["effort"], spent=state["spent"]
    )
    return Command(goto=[Send("summarise", shared | Assignment(source=source)) for source in sources], update=update)


def _read_documents(connection: sa.Connection, found: Sequence[Hits], read_before: set[str]) -> list[Source]:
    chosen: dict[tuple[str, ...], tuple[Hits, list[list[Passage]]]] = {}
    for hits in found:
        unread = [Passage(**fields) for fields in hits["found"] if fields["id"] not in read_before]
        for document in list(dict.fromkeys(map(document_of, unread)))[:PER_QUERY]:
            chosen.setdefault(document, (hits, []))[1].append([p for p in unread if document_of(p) == document])
    sources = []
    for hits, matches in chosen.values():
        # Each query's best in turn, since the scores of different queries do not compare.
        best, *others = {p.id: p for p in chain(*zip_longest(*matches)) if p}.values()
        whole = store.document_passages(connection, best.collection, best.source, best.document)
        unread = [passage for passage in whole if passage.id not in read_before]
        # The passage that matches often states a problem whose fix comes next, or details what came just before.
        sequel = [p for p in unread if 0 < p.position - best.position <= 2]
        prequel = [p for p in unread if p.position == best.position - 1 and p.section == best.section]
        sources.append(_source(hits, [best, *others[:1], *prequel, *sequel[:1], *others[1:], *sequel[1:]]))
    return sources


async def _read_pages(
    state: Research, context: TurnContext, found: Sequence[Hits]
) -> tuple[list[Source], list[Remark], list[str]]:
    """The sources, what went wrong, and the addresses that were opened."""
    if not context.web:
        return [], [], []
    from agent.providers.web import WebFailure, WebPage

    seen = {_address(url) for url in state["opened"]}
    chosen: list[tuple[Hits, WebPage]] = []
    for hits in found:
        unread = {key: page for page in hits["found"] if (key := _address(page["url"])) not in seen}
        for key in list(unread)[:PER_QUERY]:
            seen.add(key)
            chosen.append((hits, WebPage(**unread[key])))
    try:
        async with asyncio.timeout(left(state, context).seconds):
            whole = {_address(page.url): page.text for page in await context.web.read([p.url for _, p in chosen])}
    except (WebFailure, TimeoutError):
        whole = {}

    sources, remarks, limit = [], [], context.services.settings.research_page_chars
    for hits, page in chosen:
        text = whole.get(_address(page.url))
        context.meter.record("read", url=page.url, characters=len(text or ""))
        if text is None or len(text) > limit:
            remarks.append(remark("page_cut" if text else "page_failed", page.title or page.url, f"{limit:,}"))
        passages = await web_passages([replace(page, text=(text or page.text)[:limit])])
        if passages:
            ranked = await asyncio.to_thread(likeliest, f"{hits['query']} {state['question']}", passages)
            sources.append(_source(hits, ranked))
    return sources, remarks, [page.url for _, page in chosen]


def likeliest(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """By the words that they share with the question. A word counts for less the more of them hold it."""
    wanted = set(terms(question))
    shared = {passage.id: wanted & set(terms(f"{passage.section} {passage.text}")) for passage in passages}
    weights = {term: 1 / (1 + sum(term in held for held in shared.values())) ** 0.5 for term in wanted}
    return sorted(passages, key=lambda passage: -sum(weights[term] for term in sorted(shared[passage.id])))


def _source(hits: Hits, best_first: Sequence[Passage]) -> Source:
    kept: dict[str, Passage] = {}
    for passage in best_first:
        if not kept or sum(len(each.text) for each in (*kept.values(), passage)) <= SOURCE_CHARS:
            kept.setdefault(passage.id, passage)
    in_order = sorted(kept.values(), key=lambda passage: passage.position)
    return Source(query=hits["query"], round=hits["round"], passages=[asdict(passage) for passage in in_order])


def _address(url: str) -> str:
    """The same for a page's anchors, and with or without a closing slash."""
    return urldefrag(url).url.partition("://")[2].removeprefix("www.").rstrip("/")
