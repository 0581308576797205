from typing import Literal

from pydantic import Field

from agent.settings.group import Group, Table

EffortName = Literal["quick", "normal", "deep"]
Mode = Literal["support", "shop"]


class PersonaExample(Table):
    customer: str = Field(min_length=1)
    """Who asks, in a line."""

    queries: tuple[str, ...] = Field(min_length=1)
    """What they would type."""


class WorkflowSettings(Group):
    """Research and persona"""

    research_effort: EffortName = "normal"
    """The effort of a run that names none: `quick`, `normal` or `deep`."""

    research_queries: int = Field(3, ge=1, le=10)
    """The queries of one round at normal effort. `quick` takes two at most, and `deep` twice as many."""

    research_rounds: int = Field(3, ge=1, le=10)
    """The most rounds at normal effort. `quick` takes one, and `deep` two more."""

    research_tokens: int = Field(60_000, ge=3000)
    """The chat model's tokens for one run at normal effort. `quick` gets a third, and `deep` three times as many."""

    research_seconds: float | None = Field(None, gt=0)
    """Time for one run at normal effort, scaled like its tokens. Default: ten model time-outs, or 300."""

    research_page_chars: int = Field(40_000, ge=1000)
    """A web page is cut to this many characters, and the report says so."""

    workflow_calls_at_once: int = Field(24, ge=1)
    """The most searches or model calls that one run makes at a time. Set 1 or 2 for a model that serves one call at a
    time, so that ordinary questions do not queue behind a whole round."""

    persona_queries: int = Field(5, ge=1, le=20)
    """The queries that each simulated customer writes."""

    persona_revisions: int = Field(2, ge=0, le=5)
    """How often queries that do not fit the customer are replaced."""

    persona_tool_calls: int = Field(4, ge=0, le=20)
    """The most searches for current facts in one persona run."""

    persona_examples: dict[Mode, tuple[PersonaExample, ...]] = Field(default_factory=dict)
    """Your own examples for the prompt of `support` or `shop`, each with a `customer` and their `queries`."""
