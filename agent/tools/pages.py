"""Reading a page whole, be it a document, an attachment or a web page."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agent.citations.evidence import PromptEvidence
from agent.citations.sections import outwards
from agent.core.evidence import Passage, SearchResult
from agent.knowledge import store
from agent.runtime.context import TurnContext
from agent.text.plain import one_line
from agent.tools.attachments import attached_files
from agent.tools.calls import ToolResult
from agent.tools.code_filter import without_other_codes
from agent.tools.searches import web_passages
from agent.tools.tool import GraphState, Tool

ATTACHMENT_REACH = 100
"""Passages on either side of a hit. It is more than the evidence has room for."""


@tool(response_format="content_and_artifact")
async def read_page(passage: dict[str, Any], state: GraphState) -> tuple[str, dict[str, Any]]:
    """Read the whole page that holds a passage which was found before."""
    context, hit = get_runtime(TurnContext).context, Passage(**passage)
    page = await _page(context, hit) or [hit]
    centre = next((each for each in page if each.id == hit.id), page[0])
    found = SearchResult(tuple(outwards(centre, page, context.services.settings.evidence_chars)))
    found = without_other_codes(state["question"], found)
    step = f'Read the page "{one_line(hit.title or hit.document, 80)}"'
    return ToolResult("read_page", hit.document, found, step).returned()


async def _page(context: TurnContext, hit: Passage) -> list[Passage]:
    if hit.origin == "attachment":
        parts = (file.around(hit.position, ATTACHMENT_REACH) for file in await attached_files(context))
        return next((page for page in parts if any(passage.id == hit.id for passage in page)), [])
    if hit.origin != "web":
        return await context.services.db.read(store.document_passages, hit.collection, hit.source, hit.document)
    from agent.providers.web import WebFailure

    with suppress(WebFailure, TimeoutError):
        async with asyncio.timeout(context.seconds_left):
            pages = await context.web.read([hit.document]) if context.web else []
        limit = context.services.settings.research_page_chars
        return await web_passages([replace(p, url=hit.document, title=hit.title, text=p.text[:limit]) for p in pages])
    return []


def _named_pages(handles: Sequence[str], evidence: PromptEvidence, read: Collection[str]) -> list[dict[str, Any]]:
    return [asdict(page) for handle, page in evidence.pages.items() if handle in handles and page.document not in read]


READ_PAGE = Tool(
    "read_page",
    "a page looks right, but the part that you need is not shown. inputs: its handle, such as P2.",
    read_page,
    arguments=_named_pages,
)
