"""One turn of a conversation: nodes and edges only."""

from functools import cache
from typing import Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

from agent.answer.act import confirm
from agent.answer.confide import confide
from agent.answer.decide import decide
from agent.answer.escalate import escalate
from agent.answer.known_error import catalogue
from agent.answer.quote import quote
from agent.answer.talk import small_talk, summarise
from agent.graph.routing import classify, triage
from agent.runtime.context import TurnContext
from agent.runtime.memory import remember
from agent.runtime.state import Turn
from agent.tools.live import use_tool
from agent.tools.registry import TOOLS
from agent.tools.sources import cite_sources, show_receipt
from agent.workflows.persona.graph import persona
from agent.workflows.research.graph import research

Graph = CompiledStateGraph[Turn, TurnContext, Turn, Turn]


def after_tools(state: Turn, runtime: Runtime[TurnContext]) -> Literal["show_receipt", "decide", "quote"]:
    if state["messages"][-1].name == "cite_sources":
        return "show_receipt"
    return "decide" if runtime.context.model and not state["model_failure"] else "quote"


def after_remembering(state: Turn) -> Literal["confirm", "__end__"]:
    return "confirm" if state.get("proposal") else "__end__"


@cache
def turn_graph() -> Graph:
    """Without a checkpointer: a turn in a thread runs a copy that has one."""
    graph = StateGraph(Turn, context_schema=TurnContext)
    graph.add_node(triage)
    graph.add_node(classify)
    functions = [*(tool.function for tool in TOOLS.values()), use_tool, cite_sources]
    graph.add_node("tools", ToolNode(functions, handle_tool_errors=False))
    graph.add_node(decide)
    graph.add_node(quote)
    graph.add_node(catalogue)
    graph.add_node(show_receipt)
    graph.add_node(escalate)
    graph.add_node(confide)
    graph.add_node(small_talk)
    graph.add_node(summarise)
    graph.add_node(research)
    graph.add_node(persona)
    graph.add_node(remember)
    graph.add_node(confirm)

    graph.add_edge(START, "triage")
    graph.add_conditional_edges("tools", after_tools)
    for last in ("show_receipt", "escalate", "confide", "small_talk", "summarise", "research", "persona", "confirm"):
        graph.add_edge(last, "remember")
    graph.add_conditional_edges("remember", after_remembering)
    return graph.compile(checkpointer=False, name="turn")
