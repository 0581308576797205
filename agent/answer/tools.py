"""`get_context` and `web_search`. Code issues the obvious calls; the model may ask for more."""

import asyncio
from typing import Annotated, Any, cast

from langchain_core.tools import tool
from langgraph.prebuilt import InjectedState
from langgraph.runtime import get_runtime

from agent.answer.attachments import attached_files, with_attachments
from agent.answer.neighbours import without_other_codes
from agent.answer.privacy import web_query
from agent.answer.retrieval import search_documents, search_web
from agent.answer.searches import Search, searches
from agent.context import TurnContext
from agent.diagnosis.incident import telling_lines
from agent.evidence import Found
from agent.memory import history
from agent.research.follow_up import with_report
from agent.state import Turn, case_of
from agent.text.plain import one_line


@tool(response_format="content_and_artifact")
async def get_context(query: str, state: Annotated[dict[str, Any], InjectedState]) -> tuple[str, dict[str, Any]]:
    """Search the team's documents, and the files attached in this thread."""
    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    case = case_of(turn)
    files = await attached_files(context)
    first = not searches(turn)
    # A rewritten query, and one that restates its case, already hold what the thread would add.
    said = history(turn["messages"]) if first and not case["retried"] else ()
    found = await search_documents(context, query, history=said, exclude=case["passages"] if case["retried"] else ())
    found = await with_attachments(context, without_other_codes(turn["question"], found), query, files)
    found = await with_report(context, turn, query, found)
    report = _report("the documents" if first else f'the documents for "{one_line(query, 80)}"', found, context)
    return Search("get_context", query, found, report).result()


@tool(response_format="content_and_artifact")
async def web_search(query: str, state: Annotated[dict[str, Any], InjectedState]) -> tuple[str, dict[str, Any]]:
    """Search the public web."""
    from agent.providers.web import WebFailure

    context, turn = get_runtime(TurnContext).context, cast(Turn, state)
    said = history(turn["messages"])
    private = [
        *(entry.text for entry in said if entry.role == "assistant"),
        *(file.text for file in await attached_files(context)),
        *(p.text for search in searches(turn) for p in search.found.passages if p.origin != "web"),
    ]
    question = telling_lines(turn["question"])
    own_words = telling_lines(case_of(turn)["question"] if context.request.text else "")
    safe = await asyncio.to_thread(web_query, query, own_words=own_words, private=private)
    if not context.web or not safe:
        return Search("web_search", "", Found(), "Did not search the web: the query would reveal a document").result()
    try:
        async with asyncio.timeout(context.seconds_left):
            found = await search_web(context, context.web, safe, question=query if turn["rewritten"] else question)
    except (WebFailure, TimeoutError) as failure:
        context.meter.record("search", where="web", query=safe, failed=str(failure) or "out of time")
        return Search("web_search", safe, Found(), f"Web search failed: {str(failure) or 'out of time'}").result()
    found = without_other_codes(turn["question"], found)
    return Search("web_search", safe, found, _report(f'the web for "{one_line(safe, 80)}"', found, context)).result()


def _report(where: str, found: Found, context: TurnContext) -> str:
    if not found.passages or found.confidence < context.threshold:
        return f"Searched {where}: nothing that answers it"
    count = sum(passage.score >= found.passages[0].score / 2 for passage in found.passages)
    return f"Searched {where}: {count} relevant passage{'s' * (count != 1)}"
