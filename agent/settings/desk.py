from agent.settings.inbox import InboxSettings
from agent.settings.support import SupportSettings


class DeskSettings(InboxSettings, SupportSettings):
    """The groups that tickets, ratings, saved answers and clicks read together. It adds no setting."""
