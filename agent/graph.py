"""One turn of a conversation: nodes and edges only."""

from functools import cache
from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

from agent.answer.compose import compose
from agent.answer.correct import grade, look_further
from agent.answer.finish import quote
from agent.answer.handover import escalate, give_way
from agent.answer.talk import small_talk, summarise
from agent.answer.tools import get_context, web_search
from agent.citations.tools import cite_sources, show_receipt
from agent.context import TurnContext
from agent.diagnosis.catalogue_answer import catalogue
from agent.memory import remember
from agent.persona.graph import persona
from agent.research.graph import research
from agent.routing import triage
from agent.state import Turn

Graph = CompiledStateGraph[Turn, TurnContext, Turn, Turn]


def after_tools(state: Turn) -> Literal["show_receipt", "grade"]:
    return "show_receipt" if state["messages"][-1].name == "cite_sources" else "grade"


@cache
def turn_graph() -> Graph:
    """Without a checkpointer: a turn in a thread runs a copy that has one."""
    graph = StateGraph(Turn, context_schema=TurnContext)
    graph.add_node(triage)
    graph.add_node("tools", ToolNode([get_context, web_search, cite_sources], handle_tool_errors=False))
    graph.add_node(grade)
    graph.add_node(look_further)
    graph.add_node(compose)
    graph.add_node(quote)
    graph.add_node(catalogue)
    graph.add_node(show_receipt)
    graph.add_node(give_way)
    graph.add_node(escalate)
    graph.add_node(small_talk)
    graph.add_node(summarise)
    graph.add_node(research)
    graph.add_node(persona)
    graph.add_node(remember)

    graph.add_edge(START, "triage")
    graph.add_conditional_edges("tools", after_tools)
    for last in ("show_receipt", "escalate", "small_talk", "summarise", "research", "persona"):
        graph.add_edge(last, "remember")
    graph.add_edge("remember", END)
    return graph.compile(checkpointer=False, name="turn")
