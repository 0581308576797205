"""What a platform tells the bot, in terms that no platform owns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from agent.core.request import ConversationRef
from bot.chat.posts import Form, Post


@dataclass(frozen=True, slots=True)
class Person:
    platform: str
    workspace: str
    id: str
    name: str = ""
    """Only when the event carried it."""

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.workspace}:{self.id}"


@dataclass(frozen=True, slots=True)
class File:
    """An attachment that has not been downloaded."""

    name: str
    url: str
    size: int
    media_type: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """Something that a person wrote, or another app. Adapters pass on none of the bot's own."""

    place: ConversationRef
    """Where the reply belongs: for a channel's own message, the thread beneath it, which may not exist yet."""
    id: str
    """Slack's `ts` or Discord's message id; with the channel, it names the message."""
    author: Person
    text: str
    """Markdown, with the platform's own markup turned into text and the bot's mention removed."""
    sent_at: float
    addressed: bool = False
    """It mentions the bot or replies to it."""
    direct: bool = False
    opens_thread: bool = False
    """It is a channel's own message or a forum post's first."""
    shared: bool = False
    """The event says that the channel is shared with another organisation."""
    files: tuple[File, ...] = ()
    quotes: tuple["Message", ...] = ()
    """The messages that it forwards or replies to, each under its own author where the platform names one."""
    by_app: bool = False
    """It is never answered, but somebody may ask about it."""

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.files or self.quotes)

    @property
    def may_concern_the_bot(self) -> bool:
        """An app's post matters only inside a thread. The one that starts a thread is fetched when it is needed."""
        return not (self.by_app and (self.opens_thread or self.direct))


@dataclass(frozen=True, slots=True)
class Command:
    """A slash command, or the "Ask Footnote" message command."""

    name: Literal["ask", "research", "footnote"]
    place: ConversationRef
    """Where it was typed. It has a thread only on Discord."""
    id: str
    """Slack's trigger id or Discord's interaction id."""
    author: Person
    text: str
    sent_at: float
    response: str
    """What `Platform.respond` needs to answer it."""
    direct: bool = False
    private: bool = False
    """For the asker's eyes only."""
    files: tuple[File, ...] = ()


@dataclass(frozen=True, slots=True)
class Click:
    """A button pressed, a form sent, or an action chosen on a message's menu."""

    action: str
    value: str
    place: ConversationRef
    id: str
    """Unique to this click."""
    author: Person
    sent_at: float
    message_id: str = ""
    """The message that holds the button, when the platform says."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """A form's values by field name."""
    response: str = ""
    """What `Platform.respond` needs to follow it up, when the platform gives that."""
    target: Message | None = None
    """The message on whose menu the action was chosen. None for one that the bot wrote or cannot read."""


class Receiver(Protocol):
    """The bot's side of an adapter. A method returns once the event is stored, so acknowledge it only afterwards."""

    async def message(self, message: Message) -> None:
        """Takes every message that the bot can see, decides whether it is for the bot, and ignores repeats."""

    async def edited(self, place: ConversationRef, message_id: str, text: str) -> None: ...

    async def deleted(self, place: ConversationRef, message_id: str) -> None: ...

    async def command(self, command: Command) -> Post | None:
        """A post is shown to that person alone, at once. After None, a worker answers."""

    async def click(self, click: Click) -> Post | Form | None:
        """A post is shown to that person alone; a form is opened for them."""

    async def suggestions(self, place: ConversationRef, person: Person) -> Mapping[str, str]:
        """Up to four messages that this person might send in private, by their labels."""

    async def last_seen(self, platform: str) -> list[tuple[ConversationRef, str]]:
        """The newest stored message id of each recent conversation, for catching up after a gap."""
