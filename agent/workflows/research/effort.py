"""What an effort allows, and how much of it is left."""

from dataclasses import dataclass

from agent.runtime.context import TurnContext
from agent.settings import Settings
from agent.settings.workflows import EffortName
from agent.workflows.research.state import Budgeted
from agent.workflows.spending import total

GATHERING_SHARE = 0.7
"""Of the tokens and the seconds. The rest is kept for the report."""


@dataclass(frozen=True, slots=True)
class Effort:
    queries: int
    rounds: int
    tokens: int
    seconds: float
    report_chars: int
    """The evidence that the report's writer is shown."""
    words: int
    """The most that the report should have."""


@dataclass(frozen=True, slots=True)
class Left:
    tokens: float
    seconds: float


def effort_of(name: EffortName, settings: Settings) -> Effort:
    queries, rounds, tokens = settings.research_queries, settings.research_rounds, settings.research_tokens
    seconds = settings.research_seconds or max(300, 10 * settings.model_timeout)
    chars = min(settings.evidence_chars, tokens // 3)
    words = min(1000, max(300, chars // 10))  # a model with room for little evidence has room for little else
    match name:
        case "quick":
            return Effort(min(queries, 2), 1, tokens // 3, seconds / 3, chars, words // 2)
        case "normal":
            return Effort(queries, rounds, tokens, seconds, 2 * chars, words)
        case "deep":
            return Effort(2 * queries, rounds + 2, 3 * tokens, 3 * seconds, 4 * chars, 2 * words)


def source_chars(settings: Settings) -> int:
    """Of one source, what is read."""
    return max(min(settings.evidence_chars // 3, settings.research_tokens // 10), min(settings.evidence_chars, 2000))


def source_tokens(settings: Settings) -> int:
    """About what it costs to summarise one."""
    return source_chars(settings) // 4 + 500


def left(state: Budgeted, context: TurnContext, share: float = GATHERING_SHARE) -> Left:
    effort, spent = effort_of(state["effort"], context.services.settings), total(state["spent"], context.meter)
    return Left(share * effort.tokens - spent["tokens"], share * effort.seconds - spent["seconds"])
