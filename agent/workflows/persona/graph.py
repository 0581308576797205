"""The persona subgraph, and the node of the turn that runs it."""

from functools import cache
from typing import cast

from langgraph.graph import END, START
from langgraph.runtime import Runtime

from agent.core.reply import Reply
from agent.messages import say
from agent.providers.failures import ModelFailure
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, replying
from agent.text.plain import one_line
from agent.workflows.persona.present import present
from agent.workflows.persona.state import Panel, Persona
from agent.workflows.persona.try_out import put_question, try_out
from agent.workflows.persona.write_character import consult, extract, read_description, write_character
from agent.workflows.persona.write_queries import check, revise, write_queries
from agent.workflows.running import Subgraph, compile_workflow, run_workflow

DESCRIPTION_CHARS = 1500


@cache
def persona_graph() -> Subgraph:
    each_customer = (write_character, extract, write_queries, check, revise)
    nodes = (read_description, consult, *each_customer, try_out, put_question, present)
    edges = {
        START: "read_description",
        "write_character": "extract",
        "extract": "write_queries",
        "write_queries": "check",
        "revise": "check",
        "put_question": "present",
        "present": END,
    }
    return compile_workflow("persona", Persona, nodes, edges)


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
