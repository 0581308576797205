from pydantic import Field

from agent.settings.group import Group


class TurnSettings(Group):
    """Workers and threads"""

    turns_at_once: int = Field(256, ge=1)
    """The most turns that one worker runs at a time. Most of them only wait for the model."""

    turns_per_user: int = Field(8, ge=1)
    """The most threads in which one person is answered at a time, short of filling a worker. The rest wait in line."""

    workflows_at_once: int = Field(8, ge=1)
    """The most research and persona runs at a time, over all workers. Others wait in line."""

    direct_idle_hours: float = Field(6, gt=0)
    """Direct messages outside a thread continue one conversation until it has been idle for this long."""

    attachment_megabytes: float = Field(10, gt=0)
    """The largest attachment that is read. A larger one is refused by name."""
