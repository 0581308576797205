"""The tool calls of the turn in hand: issuing one, and reading what they found."""

import uuid
from dataclasses import asdict, dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, ToolMessage

from agent.context import TurnContext
from agent.evidence import Found, Passage
from agent.memory import divide
from agent.state import Turn

Tool = Literal["get_context", "web_search", "cite_sources"]


@dataclass(frozen=True, slots=True)
class Search:
    tool: str
    query: str
    found: Found
    report: str
    """One line for the turn's steps."""

    def result(self) -> tuple[str, dict[str, Any]]:
        """As a tool returns it: content and artifact."""
        passages = [asdict(passage) for passage in self.found.passages]
        return self.report, {"query": self.query, "confidence": self.found.confidence, "passages": passages}


def calling(tool: Tool, argument: str) -> Turn:
    """The update that makes the `tools` node run a tool."""
    name = "claim" if tool == "cite_sources" else "query"
    call = {"name": tool, "args": {name: argument}, "id": f"call_{uuid.uuid4().hex[:12]}"}
    return Turn(messages=[AIMessage("", tool_calls=[call])])


def searches(state: Turn) -> list[Search]:
    return [
        Search(
            message.name or "",
            message.artifact["query"],
            Found(tuple(Passage(**fields) for fields in message.artifact["passages"]), message.artifact["confidence"]),
            message.text,
        )
        for message in divide(state["messages"])[1]
        if isinstance(message, ToolMessage) and message.name != "cite_sources"
    ]


def can_call(state: Turn, context: TurnContext) -> bool:
    """Whether the turn's budget allows one more tool call."""
    return len(searches(state)) < context.services.settings.turn_tool_calls and context.seconds_left > 0
