from typing import Literal, Self

from pydantic import Field, model_validator

from agent.settings.group import Group, Names


class SupportSettings(Group):
    """Tickets, feedback and learning"""

    staff: Names = ()
    """The user ids of staff, or their role ids where a platform has roles. Default: whoever is in the staff channel."""

    escalation: Literal["open", "offer"] = "open"
    """When the bot cannot help: `open` a ticket at once, or `offer` one."""

    ticket_reminder_minutes: float = Field(60, ge=0)
    """How long a ticket may wait unclaimed before staff are reminded of it. 0 sends no reminders."""

    threshold_floor: float = Field(0.25, ge=0, le=1)
    """Ratings never lower the answer threshold below this."""

    threshold_ceiling: float = Field(0.75, ge=0, le=1)
    """Ratings never raise the answer threshold above this."""

    threshold_raters: int = Field(5, ge=2)
    """The least number of different people whose ratings it takes to move the answer threshold one step."""

    staff_answer_review_days: float = Field(180, ge=0)
    """The age at which a saved staff answer comes back for review. 0 asks for no reviews."""

    changed_evidence_days: float = Field(30, ge=0)
    """After a sync, staff get a list of the answers this recent whose evidence changed. 0 sends no lists."""

    weekly_digest: bool = True
    """Each Monday (UTC), post the past week's insights in each staff channel."""

    @model_validator(mode="after")
    def _bounds_are_in_order(self) -> Self:
        if self.threshold_floor > self.threshold_ceiling:
            raise ValueError("FOOTNOTE_THRESHOLD_FLOOR is above FOOTNOTE_THRESHOLD_CEILING")
        return self
