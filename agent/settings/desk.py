from agent.core.request import ConversationRef
from agent.settings.console import ConsoleSettings
from agent.settings.helpdesks import HelpDeskSettings
from agent.settings.inbox import InboxSettings
from agent.settings.support import SupportSettings


class DeskSettings(InboxSettings, SupportSettings, HelpDeskSettings, ConsoleSettings):
    """The groups that tickets, ratings, saved answers and clicks read together. It adds no setting."""

    def uses_helpdesk(self, place: ConversationRef) -> bool:
        """Only a chat has a thread for the replies to come back to."""
        return bool(self.helpdesk) and place.platform in self.default_staff_channels()
