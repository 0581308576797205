"""What the bot asks of a chat platform."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from agent.core.errors import FootnoteError
from agent.core.findings import Finding
from agent.core.request import ConversationRef
from agent.core.retry import Backoff, Transient
from bot.chat.events import File, Message, Person
from bot.chat.posts import Post

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response

Handler = Callable[["Request"], Awaitable["Response"]]

PAGING = Backoff(1, 120, tries=6)
"""For reading a channel's past, which nobody is waiting for."""


class TryAgain(Transient, FootnoteError):
    """A rate limit, a server error or a dropped connection. A send may have been stored all the same."""


class Refused(FootnoteError):
    """Trying again cannot help until somebody acts. The message names the remedy."""


class Gone(Refused):
    """The message to edit or reply to was deleted."""


class Platform(Protocol):
    """REST calls only, so that a worker needs no socket. Every failure is `TryAgain` or `Refused`."""

    def split(self, post: Post) -> Sequence[Post]:
        """Parts that each fit one message; always the same parts for the same post. The buttons go on the last."""

    async def send(self, place: ConversationRef, part: Post, key: str) -> str:
        """Post one part, marked with `key`, and return its id. Opens the place's thread where that is needed."""

    async def find(self, place: ConversationRef, part: Post, key: str, since: float) -> str | None:
        """The id of that part, if a send begun after `since` was stored although no reply to it arrived."""

    async def edit(self, place: ConversationRef, message_id: str, part: Post) -> None: ...

    async def delete(self, place: ConversationRef, message_id: str) -> None:
        """Remove one of the bot's own messages."""

    async def direct(self, person: Person) -> ConversationRef:
        """The bot's direct messages with that person."""

    async def respond(self, response: str, part: Post, *, private: bool) -> None:
        """Answer a command through its own channel, which works for a while even where the bot is no member."""

    def working(self, place: ConversationRef, message_id: str) -> AbstractAsyncContextManager[None]:
        """Show a reaction or typing. It never raises and never delays the work."""

    async def link(self, place: ConversationRef) -> str | None: ...

    async def locate(self, channel: str) -> ConversationRef:
        """The place of a channel that the settings name by its id."""

    async def is_secluded(self, place: ConversationRef) -> bool:
        """Whether fewer people can read this thread than its channel, as in Discord's private threads."""

    async def is_private(self, place: ConversationRef) -> bool:
        """Whether its talk is kept from staff, like a direct message's: a private thread, or a group's messages."""

    async def is_public(self, place: ConversationRef) -> bool:
        """Whether every member of the workspace can read this thread."""

    async def history(self, place: ConversationRef, before: str, limit: int) -> list[Message]:
        """What people wrote in a thread before that message: the latest `limit`, oldest first."""

    def past_threads(self, channel: ConversationRef, since: float) -> AsyncIterator[tuple[ConversationRef, str]]:
        """The threads that all its readers can read, begun since then, each with its last message's id.

        The newest come first. It waits out rate limits, by `PAGING`.
        """

    async def download(self, file: File, max_bytes: int) -> bytes: ...

    async def display_name(self, person: Person) -> str:
        """Never raises; the id when the name cannot be had."""

    async def channel_name(self, channel: str) -> str: ...

    async def email(self, person: Person) -> str:
        """Empty where the platform does not give it."""

    async def is_internal(self, place: ConversationRef, person: Person, *, direct: bool) -> bool:
        """False for a guest or outsider, for a shared channel unless `direct`, and when the look-up is refused."""

    async def is_staff(self, person: Person, staff_channel: str, staff: Sequence[str]) -> bool:
        """Named in `staff` (user or role ids) when that is set; otherwise a member or viewer of the channel."""

    async def members(self, channel: str) -> list[str]:
        """The ids of those in a channel. Empty where the platform does not list them."""

    async def check(self, staff_channels: Sequence[str], staff: Sequence[str] = ()) -> list[Finding]:
        """The token, scopes or intents, permissions, and whether each staff channel is usable and private."""


@runtime_checkable
class Forums(Protocol):
    """What a platform with forums can do besides."""

    async def forum_post(self, place: ConversationRef) -> Message | None:
        """Its title and first message. None unless the place is a forum's post."""

    async def tag_solved(self, place: ConversationRef) -> None: ...

    async def check_forum(self, channel: str) -> list[Finding]:
        """Whether its posts can be tagged. Nothing for a channel that is no forum."""


class Listener(Protocol):
    """The receiving half of a platform. It is connected while its context manager is open."""

    @property
    def connected(self) -> bool: ...

    @property
    def routes(self) -> Mapping[str, Handler]:
        """What answers a POST to each of its adapter's `ROUTES`."""

    async def wait(self) -> None:
        """Returns never; raises `FootnoteError` when the connection is lost for good."""
