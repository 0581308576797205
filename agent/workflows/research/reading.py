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

from agent.citations.evidence import fit
from agent.citations.sections import outwards, section_of
from agent.core.evidence import Passage
from agent.knowledge import store
from agent.messages import say
from agent.retrieval.overlap import likeliest
from agent.runtime.context import TurnContext
from agent.tools.searches import web_passages
from agent.workflows.research.effort import left, source_chars, source_tokens
from agent.workflows.research.state import Assignment, Hits, Remark, Research, Source, passages_of, remark
from agent.workflows.spending import reading

PER_QUERY = 2
"""Documents, and as many pages, that one query has read."""


async def read(state: Research, runtime: Runtime[TurnContext]) -> Command[Literal["summarise", "assess"]]:
    context, settings = runtime.context, runtime.context.services.settings
    found = [hits for hits in state["hits"] if hits["round"] == state["round"]]
    earlier = {passage.id for note in state["notes"] for passage in passages_of(note)}
    in_documents = [hits for hits in found if not hits["web"]]
    documents = await context.services.db.read(_read_documents, in_documents, earlier, source_chars(settings))
    pages, remarks, opened = await _read_pages(state, context, [hits for hits in found if hits["web"]])

    sources = [source for source in chain(*zip_longest(documents, pages)) if source]
    affordable = max(1, int(left(state, context).tokens // source_tokens(settings)))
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


def _read_documents(
    connection: sa.Connection, found: Sequence[Hits], read_before: set[str], chars: int
) -> list[Source]:
    chosen: dict[tuple[str, ...], tuple[Hits, list[list[Passage]]]] = {}
    for hits in found:
        unread = [Passage(**fields) for fields in hits["found"] if fields["id"] not in read_before]
        for document in list(dict.fromkeys(passage.document_key for passage in unread))[:PER_QUERY]:
            chosen.setdefault(document, (hits, []))[1].append([p for p in unread if p.document_key == document])
    sources = []
    for hits, matches in chosen.values():
        # Each query's best in turn, since the scores of different queries do not compare.
        best = list({p.id: p for p in chain(*zip_longest(*matches)) if p}.values())
        whole = store.document_passages(connection, best[0].collection, best[0].source, best[0].document)
        sources.append(_source(hits, best, [passage for passage in whole if passage.id not in read_before], chars))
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
            sources.append(_source(hits, ranked, passages, source_chars(context.services.settings)))
    return sources, remarks, [page.url for _, page in chosen]


def _source(hits: Hits, best: Sequence[Passage], document: Sequence[Passage], chars: int) -> Source:
    """The sections of the best passages, and then what stands around the very best."""
    sections = [passage for hit in best for passage in outwards(hit, section_of(hit, document), chars // 2)]
    kept = fit([*sections, *outwards(best[0], document, chars)], chars)
    return Source(query=hits["query"], round=hits["round"], passages=[asdict(passage) for passage in kept])


def _address(url: str) -> str:
    """The same for a page's anchors, and with or without a closing slash."""
    return urldefrag(url).url.partition("://")[2].removeprefix("www.").rstrip("/")
