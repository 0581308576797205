"""The research subgraph, and the node of the turn that runs it."""

from functools import cache
from typing import cast

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from agent.core.route import Route
from agent.core.workflow_arguments import NO_GO_AHEAD
from agent.runtime.context import TurnContext
from agent.runtime.memory import history, transcript
from agent.runtime.state import Turn
from agent.settings.workflows import EffortName
from agent.text.plain import one_line
from agent.workflows.research.judging import assess, reflect, summarise
from agent.workflows.research.planning import go_ahead, plan, write_queries
from agent.workflows.research.reading import read
from agent.workflows.research.report import report
from agent.workflows.research.searching import broaden, search, search_documents, search_web
from agent.workflows.research.state import Research
from agent.workflows.running import run_workflow

TOPIC_CHARS = 2000


@cache
def research_graph() -> CompiledStateGraph[Research, TurnContext, Research, Research]:
    """It uses the checkpointer of the turn that runs it."""
    graph = StateGraph(Research, context_schema=TurnContext)
    graph.add_node("plan", plan)
    graph.add_node("write_queries", write_queries)
    graph.add_node("go_ahead", go_ahead)
    graph.add_node("search", search)
    graph.add_node("search_documents", search_documents)
    graph.add_node("search_web", search_web)
    graph.add_node("broaden", broaden)
    graph.add_node("read", read)
    graph.add_node("summarise", summarise)
    graph.add_node("assess", assess)
    graph.add_node("reflect", reflect)
    graph.add_node("report", report)

    graph.add_edge(START, "plan")
    graph.add_edge("plan", "write_queries")
    graph.add_edge("search_documents", "broaden")
    graph.add_edge("search_web", "broaden")
    graph.add_edge("summarise", "assess")
    graph.add_edge("report", END)
    return graph.compile(name="research")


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
