"""`get_context`, `read_page` and `web_search`. Code issues the first search; the model may ask for more."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, cast

from langchain_core.tools import tool
from langgraph.prebuilt import InjectedState
from langgraph.runtime import get_runtime

from agent.citations.sections import outwards
from agent.core.evidence import Passage, SearchResult
from agent.knowledge import store
from agent.knowledge.chunking.chunker import chunk_text
from agent.runtime.context import TurnContext
from agent.runtime.memory import history
from agent.runtime.state import Turn, case_of
from agent.text.logs import error_lines
from agent.text.plain import one_line
from agent.tools.attachments import attached_files
from agent.tools.calls import ToolResult, results
from agent.tools.code_filter import without_other_codes
from agent.tools.gather import gather
from agent.tools.searches import search_documents, search_web, web_passages
from agent.tools.web_query import web_query

State = Annotated[dict[str, Any], InjectedState]


@tool(response_format="content_and_artifact")
async def get_context(query: str, state: State) -> tuple[str, dict[str, Any]]:
    """Search the team's documents."""
    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    first, retrying = not results(turn), turn["route"] == "not_helped"
    # The model's query, and one that restates its case, already hold what the thread would add.
    said = history(turn["messages"]) if first and not retrying else ()
    tried = case_of(turn)["passages"] if retrying else []
    found = await search_documents(context, query, history=said, exclude=tried)
    given = {passage.text for passage in await context.services.db.read(store.get_passages, tried)} if tried else set()
    if copies := [passage.id for passage in found.passages if passage.text in given]:
        found = await search_documents(context, query, exclude=[*tried, *copies])
    found = without_other_codes(turn["question"], found)
    where = "the documents" if first else f'the documents for "{one_line(query, 80)}"'
    return ToolResult("get_context", query, found, _step(where, found)).returned()


@tool(response_format="content_and_artifact")
async def read_page(passage: dict[str, Any], state: State) -> tuple[str, dict[str, Any]]:
    """Read the whole page that holds a passage which was found before."""
    context, hit = get_runtime(TurnContext).context, Passage(**passage)
    page = await _page(context, hit) or [hit]
    centre = next((each for each in page if each.id == hit.id), page[0])
    found = SearchResult(tuple(outwards(centre, page, context.services.settings.evidence_chars)))
    found = without_other_codes(state["question"], found)
    step = f'Read the page "{one_line(hit.title or hit.document, 80)}"'
    return ToolResult("read_page", hit.document, found, step).returned()


@tool(response_format="content_and_artifact")
async def web_search(query: str, state: State) -> tuple[str, dict[str, Any]]:
    """Search the public web."""
    from agent.providers.web import WebFailure

    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    private = [
        context.instructions,
        *(entry.text for entry in history(turn["messages"]) if entry.role == "assistant"),
        *(file.text for file in await attached_files(context)),
        *(passage.text for passage in await gather(turn, context) if passage.origin != "web"),
    ]
    own_words = error_lines(case_of(turn)["question"] if context.request.text else "")
    safe = await asyncio.to_thread(web_query, query, own_words=own_words, private=private)
    if not context.web or not safe:
        step = "Did not search the web: the query would reveal a document"
        return ToolResult("web_search", query, SearchResult(), step).returned()
    try:
        async with asyncio.timeout(context.seconds_left):
            found = await search_web(context, context.web, safe, question=query)
    except (WebFailure, TimeoutError) as failure:
        cause = str(failure) or "out of time"
        context.meter.record("search", where="web", query=safe, failed=cause)
        return ToolResult("web_search", query, SearchResult(), f"Web search failed: {cause}").returned()
    found = without_other_codes(turn["question"], found)
    return ToolResult("web_search", query, found, _step(f'the web for "{one_line(safe, 80)}"', found)).returned()


async def _page(context: TurnContext, hit: Passage) -> list[Passage]:
    if hit.origin == "attachment":
        files = [file for file in await attached_files(context) if file.name == hit.document]
        return chunk_text(hit.document, hit.title, files[0].text, origin="attachment") if files else []
    if hit.origin != "web":
        return await context.services.db.read(store.document_passages, hit.collection, hit.source, hit.document)
    from agent.providers.web import WebFailure

    with suppress(WebFailure, TimeoutError):
        async with asyncio.timeout(context.seconds_left):
            pages = await context.web.read([hit.document]) if context.web else []
        limit = context.services.settings.research_page_chars
        return await web_passages([replace(p, url=hit.document, title=hit.title, text=p.text[:limit]) for p in pages])
    return []


def _step(where: str, found: SearchResult) -> str:
    count = sum(passage.score >= found.passages[0].score * 0.8 for passage in found.passages)
    return f"Searched {where}: {count} close passage{'s' * (count != 1)}"
