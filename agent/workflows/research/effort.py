"""What an effort allows, and how much of it is left."""

from dataclasses import dataclass

from agent.runtime.context import TurnContext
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
    source_chars: int
    """Of one source, what is read."""

    @property
    def source_tokens(self) -> int:
        """About what it costs to summarise one."""
        return self.source_chars // 4 + 500


@dataclass(frozen=True, slots=True)
class Remaining:
    tokens: float
    seconds: float


def effort_of(state: Budgeted, context: TurnContext) -> Effort:
    settings = context.services.settings
    queries, rounds, tokens = settings.research_queries, settings.research_rounds, settings.research_tokens
    seconds = settings.research_seconds or max(300, 10 * settings.model_timeout)
    chars = min(settings.evidence_chars, tokens // 3)
    words = min(1000, max(300, chars // 10))  # a model with room for little evidence has room for little else
    source = max(min(settings.evidence_chars // 3, tokens // 10), min(settings.evidence_chars, 2000))
    match state["effort"]:
        case "quick":
            return Effort(min(queries, 2), 1, tokens // 3, seconds / 3, chars, words // 2, source)
        case "normal":
            return Effort(queries, rounds, tokens, seconds, 2 * chars, words, source)
        case "deep":
            return Effort(2 * queries, rounds + 2, 3 * tokens, 3 * seconds, 4 * chars, 2 * words, source)


def left(state: Budgeted, context: TurnContext, share: float = GATHERING_SHARE) -> Remaining:
    effort, spent = effort_of(state, context), total(state["spent"], context.meter)
    return Remaining(share * effort.tokens - spent["tokens"], share * effort.seconds - spent["seconds"])
