"""The tool calls of the turn in hand: issuing them, and reading what they found."""

import uuid
from dataclasses import dataclass, fields
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool

from agent.core.evidence import Passage, SearchResult
from agent.runtime.context import TurnContext
from agent.runtime.memory import divide
from agent.runtime.state import Turn


@dataclass(frozen=True, slots=True)
class ToolResult:
    tool: str
    query: str
    found: SearchResult
    step: str
    """One line for the turn's steps."""

    def returned(self) -> tuple[str, dict[str, Any]]:
        """As a tool returns it: content and artifact."""
        names = [field.name for field in fields(Passage)]  # `asdict` copies deeply, at ten times the cost
        passages = [{name: getattr(passage, name) for name in names} for passage in self.found.passages]
        return self.step, {"query": self.query, "confidence": self.found.confidence, "passages": passages}


def calling(tool: BaseTool, *arguments: object) -> Turn:
    """The update that makes the `tools` node run a tool, once for each argument and side by side."""
    name = next(iter(tool.args))
    calls = [{"name": tool.name, "args": {name: one}, "id": f"call_{uuid.uuid4().hex[:12]}"} for one in arguments]
    return Turn(messages=[AIMessage("", tool_calls=calls)])


def rounds(state: Turn) -> list[list[ToolResult]]:
    """The results so far, those that were asked for together in one list."""
    found: list[list[ToolResult]] = []
    for message in divide(state["messages"])[1]:
        if isinstance(message, AIMessage):
            found.append([])
        elif isinstance(message, ToolMessage) and message.name != "cite_sources":
            passages = tuple(Passage(**values) for values in message.artifact["passages"])
            result = SearchResult(passages, message.artifact["confidence"])
            found[-1].append(ToolResult(message.name or "", message.artifact["query"], result, message.text))
    return list(filter(None, found))


def results(state: Turn) -> list[ToolResult]:
    return [result for together in rounds(state) for result in together]


def best_confidence(state: Turn) -> float | None:
    """Of the turn's searches, if it made any."""
    return max((round(result.found.confidence, 3) for result in results(state)), default=None)


def with_results(state: Turn) -> Turn:
    """The update that adds the results' steps to the turn's."""
    return Turn(steps=list(dict.fromkeys([*state["steps"], *(result.step for result in results(state))])))


def calls_left(state: Turn, context: TurnContext) -> int:
    """How many more tool calls the turn's budget allows."""
    return max(0, context.services.settings.turn_tool_calls - len(results(state))) if context.seconds_left > 0 else 0
