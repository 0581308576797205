"""Searching the web, with a query that gives no document away."""

import asyncio
from functools import partial
from typing import Any, cast

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agent.core.evidence import SearchResult
from agent.runtime.context import TurnContext
from agent.runtime.file_pool import TooHeavy
from agent.runtime.memory import history
from agent.runtime.state import Turn, case_of
from agent.text.logs import error_lines
from agent.text.plain import one_line
from agent.tools.attachments import attached_files
from agent.tools.calls import ToolResult
from agent.tools.code_filter import without_other_codes
from agent.tools.gather import gather
from agent.tools.searches import search_step, search_web
from agent.tools.tool import GraphState, Tool
from agent.tools.web_query import web_query


@tool(response_format="content_and_artifact")
async def web_search(query: str, state: GraphState) -> tuple[str, dict[str, Any]]:
    """Search the public web."""
    from agent.providers.web import WebFailure

    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    private = [
        context.instructions,
        *(entry.text for entry in history(turn["messages"]) if entry.role == "assistant"),
        *(passage.text for passage in await gather(turn, context) if passage.origin != "web"),
    ]
    own_words = error_lines(case_of(turn)["question"] if context.request.question else "")
    files = [text for file in await attached_files(context) for text in file.texts()]
    make_safe = partial(web_query, query, own_words=own_words, private=[*private, *files])
    run = partial(context.services.files.pool.run, context.request.user) if files else asyncio.to_thread
    try:
        safe = await run(make_safe)
    except TooHeavy:  # what cannot be checked is not sent
        safe = ""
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
    return ToolResult("web_search", query, found, search_step(f'the web for "{one_line(safe, 80)}"', found)).returned()


WEB_SEARCH = Tool(
    "web_search",
    "the documents lack it, and it is public knowledge. inputs: one query, with nothing private.",
    web_search,
    is_available=lambda context: context.web is not None,
)
