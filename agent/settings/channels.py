import re
from typing import Literal, Self

from pydantic import Field, model_validator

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


class Topic(Table):
    """`[[topics]]`"""

    name: str = Field(min_length=1, max_length=60)
    """Shown on its cards."""

    description: str = Field(min_length=1, max_length=1000)
    """What belongs to it, in plain words."""

    staff_channel: Names = ()
    """Where its tickets go, one on each platform. Its members are the topic's staff."""

    priority: Literal["normal", "high"] = "normal"
    """`high` marks all its tickets so."""

    ping: Names = ()
    """Who is pinged when a ticket opens: ids of users or Slack groups, or `role:ID` on Discord."""

    confidential: bool = False
    """Only its own staff channel hears of it."""

    contact: str = Field("", max_length=500)
    """Whom the asker can turn to about a confidential topic, shown as written."""

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.confidential and not self.contact.strip():
            raise ValueError(f'the confidential topic "{self.name}" needs a contact')
        for one in self.ping:
            if not re.fullmatch(r"[UWS][A-Z0-9]+|(role:)?[0-9]+", one):
                raise ValueError(f'"{one}" in ping is no id, such as U0ANA, S0TEAM, 1234 or role:1234')
        return self


class ChannelSettings(Group):
    """Channels and collections"""

    channels: dict[str, Channel] = Field(default_factory=dict)
    """Settings for single channels, by channel id."""

    collections: dict[str, Collection] = Field(default_factory=dict)
    """Settings for single collections, by name."""

    unseen_post_minutes: float = Field(60, ge=0)
    """How long a post in a listening channel may go unanswered before staff get it in a list. 0 sends no lists."""

    topics: tuple[Topic, ...] = ()
    """Kinds of request with staff of their own, as `[[topics]]` in footnote.toml."""

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        if len({topic.name for topic in self.topics}) < len(self.topics):
            raise ValueError("Two [[topics]] have the same name")
        return self

    def topic(self, name: str) -> Topic | None:
        return next((topic for topic in self.topics if topic.name == name), None)

    def is_urgent(self, place: ConversationRef) -> bool:
        return any(topic.name == place.topic and topic.priority == "high" for topic in self.topics)

    def is_on(self, platform: str, channel: str) -> bool:
        """Whether an id has that platform's form."""
        return False

    def topic_channel(self, platform: str, name: str) -> str | None:
        topic = self.topic(name)
        return next((one for one in topic.staff_channel if self.is_on(platform, one)), None) if topic else None

    def channel(self, channel_id: str) -> Channel:
        return self.channels.get(channel_id) or Channel()

    def default_staff_channels(self) -> dict[str, str | None]:
        """By platform. Each declares a setting of its own for this, so the agent alone knows of none."""
        return {}

    def staff_channel_for(self, place: ConversationRef) -> str | None:
        """The channel that gets this place's tickets. The terminal has none, and a confidential topic only its own."""
        defaults = self.default_staff_channels()
        if place.platform not in defaults:
            return None
        if (own := self.topic_channel(place.platform, place.topic)) or place.confidential:
            return own
        return self.channel(place.channel).staff_channel or defaults[place.platform] or None
