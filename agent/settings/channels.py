from pydantic import Field

from agent.core.request import ConversationRef
from agent.settings.group import Group, Id, Names, Table

MAX_INSTRUCTIONS_CHARS = 8000


class Channel(Table):
    """`[channels.ID]`"""

    collections: Names | None = None
    """The collections that this channel reads. Default: `default`."""

    web: bool = True
    """Whether questions here may go to web search."""

    staff_channel: Id | None = None
    """Where this channel's tickets go, instead of the platform's staff channel."""

    instructions: str = Field("", max_length=MAX_INSTRUCTIONS_CHARS)
    """More instructions for this channel, read after the installation's."""

    listen: bool = False
    """Answer new questions here without a mention, when there is a full answer."""

    trial: bool = False
    """Send drafts to staff, who send, edit or discard them."""


class Collection(Table):
    """`[collections.NAME]`"""

    public: bool = False
    """Readable by guests, outsiders and channels shared with another organisation."""


class ChannelSettings(Group):
    """Channels and collections"""

    channels: dict[str, Channel] = Field(default_factory=dict)
    """Settings for single channels, by channel id."""

    collections: dict[str, Collection] = Field(default_factory=dict)
    """Settings for single collections, by name."""

    def channel(self, channel_id: str) -> Channel:
        return self.channels.get(channel_id) or Channel()

    def default_staff_channels(self) -> dict[str, str | None]:
        """By platform. Each declares a setting of its own for this, so the agent alone knows of none."""
        return {}

    def staff_channel_for(self, place: ConversationRef) -> str | None:
        """The channel that gets this place's tickets. The terminal has none."""
        defaults = self.default_staff_channels()
        if place.platform not in defaults:
            return None
        return self.channel(place.channel).staff_channel or defaults[place.platform] or None
