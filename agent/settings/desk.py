from agent.core.request import ConversationRef
from agent.settings.console import ConsoleSettings
from agent.settings.helpdesks import HelpDeskSettings
from agent.settings.inbox import InboxSettings
from agent.settings.support import SupportSettings


class DeskSettings(InboxSettings, SupportSettings, HelpDeskSettings, ConsoleSettings):
    """The groups that tickets, ratings, saved answers and clicks read together. It adds no setting."""

    def uses_helpdesk(self, place: ConversationRef) -> bool:
        """Only a chat has a thread for the replies to come back to."""
        return bool(self.helpdesk) and place.platform in self.default_staff_channels() and not place.confidential

    def staff_named_for(self, channel: str | None) -> tuple[str, ...]:
        """`staff`, except in a channel that only topics use, where its members count."""
        general = {*self.default_staff_channels().values(), *(one.staff_channel for one in self.channels.values())}
        is_a_topics = any(channel in topic.staff_channel for topic in self.topics)
        return () if is_a_topics and channel not in general else self.staff
