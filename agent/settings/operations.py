from typing import Literal

from pydantic import Field

from agent.settings.group import Group


class OperationSettings(Group):
    """Limits and retention"""

    user_questions_per_hour: int = Field(100, ge=0)
    """What one person may ask in an hour, all at once if they like. Later questions wait. 0 is no limit."""

    workspace_questions_per_hour: int = Field(3000, ge=0)
    """The same for a whole workspace or server. 0 is no limit."""

    daily_tokens: int = Field(10_000_000, ge=0)
    """The chat model's tokens for answers in one day (UTC). Once they are spent, answers are quoted. 0 is no limit."""

    daily_workflow_tokens: int = Field(5_000_000, ge=0)
    """The tokens for research and persona in one day (UTC). Once they are spent, no run starts. 0 is no limit."""

    user_workflows_per_day: int = Field(20, ge=0)
    """The research and persona runs of one person in one day (UTC). 0 is no limit."""

    workflows_for: Literal["everyone", "staff"] = "everyone"
    """Who may start research and persona runs in chat: `everyone` or `staff`."""

    retention_days: float = Field(0, ge=0)
    """A conversation that has been idle for this long is erased, whole. 0 keeps conversations for ever."""
