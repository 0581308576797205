"""The persona subgraph, and the node of the turn that runs it."""

from functools import cache
from typing import cast

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from agent.core.reply import Reply
from agent.messages import say
from agent.providers.failures import ModelFailure
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, replying
from agent.text.plain import one_line
from agent.workflows.persona.character import consult, extract, read_description, write_character
from agent.workflows.persona.layout import present
from agent.workflows.persona.queries import check, revise, write_queries
from agent.workflows.persona.state import Panel, Persona
from agent.workflows.persona.testing import put_question, try_out
from agent.workflows.running import run_workflow

DESCRIPTION_CHARS = 1500


@cache
def persona_graph() -> CompiledStateGraph[Persona, TurnContext, Persona, Persona]:
    """It uses the checkpointer of the turn that runs it."""
    graph = StateGraph(Persona, context_schema=TurnContext)
    graph.add_node("read_description", read_description)
    graph.add_node("consult", consult)
    graph.add_node("write_character", write_character)
    graph.add_node("extract", extract)
    graph.add_node("write_queries", write_queries)
    graph.add_node("check", check)
    graph.add_node("revise", revise)
    graph.add_node("try_out", try_out)
    graph.add_node("put_question", put_question)
    graph.add_node("present", present)

    graph.add_edge(START, "read_description")
    graph.add_edge("write_character", "extract")
    graph.add_edge("extract", "write_queries")
    graph.add_edge("write_queries", "check")
    graph.add_edge("revise", "check")
    graph.add_edge("put_question", "present")
    graph.add_edge("present", END)
    return graph.compile(name="persona")


async def persona(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    context, text = runtime.context, one_line(state["question"], DESCRIPTION_CHARS)
    earlier = cast(Panel | None, state.get("panel")) if state["revising"] else None
    options = {"language": state["language"]} | (earlier["options"] if earlier else {}) | state["options"]
    opening = Persona(
        description=earlier["description"] if earlier else text,
        change=text if earlier else "",
        before=earlier["customers"] if earlier else [],
        mode="shop" if options.get("mode") == "shop" else "support",
        language=options["language"],
        count=len(earlier["customers"]) if earlier else int(options.get("count", 1)),
        tool_calls=0,
        facts=[],
        used=[],
        customers=[],
    )
    try:
        update, last = await run_workflow(persona_graph(), opening, context)
    except ModelFailure as failure:
        why = say(f"answer.model_{failure.reason}", state["language"])
        reply = Reply(kind="declined", level=2, text=say("persona.failed", state["language"], why=why))
        return replying(reply) | Turn(request_id=context.request.id)
    if not last.get("reply"):
        return update
    panel = Panel(description=opening["description"], options=options, customers=last["customers"])
    return update | Turn(panel=dict(panel), case=None, language=options["language"])
