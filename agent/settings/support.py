from typing import Literal

from agent.settings.group import Group, Id, Names


class SupportSettings(Group):
    """Tickets, feedback and learning"""

    slack_staff_channel: Id | None = None
    """The id of the Slack channel that receives tickets."""

    discord_staff_channel: Id | None = None
    """The id of the Discord channel that receives tickets."""

    staff: Names = ()
    """User ids, and Discord role ids, of staff. Default: whoever is in the staff channel."""

    escalation: Literal["open", "offer"] = "open"
    """When the bot cannot help: `open` a ticket at once, or `offer` one."""
