"""Searching the documents and the web on behalf of a turn, within what its channel may see."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from agent.core.evidence import Passage, SearchResult
from agent.core.request import ChatMessage
from agent.knowledge.chunking.chunker import chunk_text
from agent.retrieval.glossary import with_glossary
from agent.runtime.context import TurnContext
from agent.support.saved_answers.recognition import with_saved_answers

if TYPE_CHECKING:
    from agent.providers.web import WebPage, WebSearch

HITS = 24
"""About as many as fill a prompt."""
TRACED = 8


async def search_documents(
    context: TurnContext, query: str, *, history: Sequence[ChatMessage] = (), exclude: Collection[str] = ()
) -> SearchResult:
    services, collections, version = context.services, context.request.collections, context.documents_version
    glossed = with_glossary(query, context.instructions)
    found = await services.retriever.search(
        glossed, history=history, collections=collections, exclude=exclude, limit=HITS, version=version
    )
    found = await with_saved_answers(
        services.db,
        services.saved_questions,
        services.entailment,
        query,
        found,
        collections=collections,
        version=version,
        exclude=exclude,
    )
    trace_search(context, "documents", query, found)
    return found


async def search_web(context: TurnContext, web: "WebSearch", query: str, *, question: str) -> SearchResult:
    """Snippets for a query that has passed `web_query`, graded against the question. Raises `WebFailure`."""
    passages = await web_passages(await web.search(query))
    found = await context.services.retriever.rank(question, passages) if passages else SearchResult()
    trace_search(context, "web", query, found)
    return found


async def web_passages(pages: Sequence["WebPage"]) -> list[Passage]:
    def chunk() -> list[Passage]:
        return [
            replace(passage, url=page.url, source="web")
            for page in pages
            for passage in chunk_text(page.url, page.title or page.url, page.text, origin="web", url=page.url)
        ]

    return await asyncio.to_thread(chunk)


def trace_search(context: TurnContext, where: str, query: str, found: SearchResult) -> None:
    passages = [
        {"id": passage.id, "document": passage.document, "section": passage.section, "score": round(passage.score, 3)}
        for passage in found.passages[:TRACED]
    ]
    context.meter.record(
        "search", where=where, query=query[:500], confidence=round(found.confidence, 3), passages=passages
    )


def search_step(where: str, found: SearchResult) -> str:
    count = sum(passage.score >= found.passages[0].score * 0.8 for passage in found.passages)
    return f"Searched {where}: {count} close passage{'s' * (count != 1)}"
