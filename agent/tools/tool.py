"""The shape of a tool that the chat model may choose in order to get more evidence."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from langchain_core.tools import BaseTool
from langgraph.prebuilt import InjectedState

from agent.citations.evidence import PromptEvidence
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import distinct

GraphState = Annotated[dict[str, Any], InjectedState]


def new_queries(inputs: Sequence[str], evidence: PromptEvidence, done: Collection[str]) -> list[str]:
    return distinct(inputs, besides=done)


@dataclass(frozen=True)
class Tool:
    action: str
    """What the model calls it."""
    description: str
    """For the model: when to choose it, and what its inputs are."""
    function: BaseTool
    """Takes one argument, and returns `ToolResult(...).returned()`."""
    arguments: Callable[[Sequence[str], PromptEvidence, Collection[str]], Sequence[object]] = new_queries
    """One for each call, from the model's inputs, the evidence that it saw and the queries of this turn's calls."""
    is_available: Callable[[TurnContext], bool] = lambda context: True
