"""Searching the team's documents. Code issues the first search; the model may ask for more."""

from typing import Any, cast

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agent.core.route import Route
from agent.knowledge import store
from agent.runtime.context import TurnContext
from agent.runtime.memory import history, live_data
from agent.runtime.state import Turn, case_of
from agent.text.plain import one_line
from agent.tools.calls import ToolResult, results
from agent.tools.code_filter import without_other_codes
from agent.tools.searches import search_documents, search_step
from agent.tools.tool import GraphState, Tool


@tool(response_format="content_and_artifact")
async def get_context(query: str, state: GraphState) -> tuple[str, dict[str, Any]]:
    """Search the team's documents."""
    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    first, retrying = not results(turn), turn["route"] == Route.NOT_HELPED
    # The model's query, and one that restates its case, already hold what the thread would add.
    said = history(turn["messages"]) if first and not retrying else ()
    tried = case_of(turn)["passages"] if retrying else []
    found = await search_documents(context, query, history=said, exclude=tried)
    given = {passage.text for passage in await context.services.db.read(store.get_passages, tried)} if tried else set()
    if copies := [passage.id for passage in found.passages if passage.text in given]:
        found = await search_documents(context, query, exclude=[*tried, *copies])
    found = without_other_codes(turn["question"], found)
    is_guarded = live_data(turn) == "private"  # the query may repeat it, and steps go on tickets
    where = "the documents" if first or is_guarded else f'the documents for "{one_line(query, 80)}"'
    return ToolResult("get_context", query, found, search_step(where, found)).returned()


SEARCH = Tool(
    "search",
    "the evidence misses the subject, and other words may find it. inputs: up to three queries in the documents' own "
    "language and terms, one for each open part.",
    get_context,
)
