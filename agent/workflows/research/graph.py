"""The research subgraph, and the node of the turn that runs it."""

from functools import cache
from typing import cast

from langgraph.graph import END, START
from langgraph.runtime import Runtime

from agent.core.route import Route
from agent.core.workflow_arguments import NO_GO_AHEAD
from agent.runtime.context import TurnContext
from agent.runtime.memory import history, transcript
from agent.runtime.state import Turn
from agent.settings.workflows import EffortName
from agent.text.plain import one_line
from agent.workflows.research.plan import go_ahead, plan, write_queries
from agent.workflows.research.read import read, summarise
from agent.workflows.research.reflect import assess, reflect
from agent.workflows.research.report import report
from agent.workflows.research.search import broaden, search, search_documents, search_web
from agent.workflows.research.state import Research
from agent.workflows.running import Subgraph, compile_workflow, run_workflow

TOPIC_CHARS = 2000


@cache
def research_graph() -> Subgraph:
    planning = (plan, write_queries, go_ahead)
    each_round = (search, search_documents, search_web, broaden, read, summarise, assess, reflect)
    edges = {
        START: "plan",
        "plan": "write_queries",
        "search_documents": "broaden",
        "search_web": "broaden",
        "summarise": "assess",
        "report": END,
    }
    return compile_workflow("research", Research, (*planning, *each_round, report), edges)


async def research(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    context, options, said = runtime.context, state["options"], history(state["messages"])
    effort = cast(EffortName, options.get("effort", context.services.settings.research_effort))
    opening = Research(
        topic=one_line(state["question"], TOPIC_CHARS),
        conversation=transcript(said[-6:], chars=300),
        answers_given=[entry.text for entry in said if entry.role == "assistant"],
        language=state["language"],
        effort=effort,
        waits=effort == "deep" and context.request.thread_id is not None and NO_GO_AHEAD not in options.items(),
        round=0,
        no_model=None if context.services.model else "none",  # `quote_only` is about the budget for answers
    )
    update, last = await run_workflow(research_graph(), opening, context)
    kind = last.get("reply", {}).get("kind")
    if kind == "chat":
        return update | Turn(route=Route.RESEARCH_CANCELLED)
    # The thread has moved on from whatever problem it had in hand.
    return update | Turn(report=context.request.id, case=None) if kind == "report" else update
