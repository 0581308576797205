"""The driver that the Slack and Discord stand-ins share, so that one test or drill runs on either.

    async with Slack() as chat:                       # or Discord()
        ...                                           # start Footnote with chat.environment
        await chat.connected()
        question = await chat.say("How do I close a month?")
        [answer] = await chat.replies(question.thread, 1)
        await chat.say("Where did you get that?", thread=question.thread, mention=False)
        seen = await chat.click(answer, "Sources")
        assert "Payroll" in (await chat.shown(seen)).text

Users, channels, threads and messages are named by the platform's own ids. A thread's id is enough to find it, and a
direct conversation's id is its channel's. Where `user` is left out, `chat.asker` acts.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field

from tests.standins.server import StandIn


@dataclass
class User:
    id: str
    name: str
    guest: bool = False
    bot: bool = False


@dataclass
class Channel:
    id: str
    name: str
    members: set[str]
    """The people in it, or who can see it."""
    private: bool = False
    shared: bool = False
    direct: bool = False
    joined: bool = True
    """The bot is in it, or can see it."""
    archived: bool = False


@dataclass(eq=False)
class Event:
    """One payload for the bot. Times are `time.monotonic()`. Discord acknowledges only interactions."""

    payload: dict
    sent_at: float | None = None
    """When the latest attempt left; None while no connection has taken it."""
    acked_at: float | None = None
    attempts: int = 0

    @property
    def ack_seconds(self):
        return None if self.acked_at is None else self.acked_at - self.sent_at


@dataclass(eq=False)
class Written:
    """A person's message."""

    id: str
    channel: str
    thread: str
    """Where its reply belongs: pass it to `replies`, and to `say` for a follow-up."""
    user: str
    text: str
    events: list[Event] = field(default_factory=list)
    at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Posted:
    """A message of the bot's, as it stands now: an edit changes this very object."""

    id: str
    channel: str
    thread: str
    """Empty outside a thread. `replies(post.id)` gives what the bot posted beneath it."""
    text: str
    """All that a reader sees, small print included, without the platform's escapes (see `raw` for those)."""
    buttons: dict[str, dict] = field(default_factory=dict)
    """By label."""
    files: dict[str, str] = field(default_factory=dict)
    """Text by file name."""
    edits: list[str] = field(default_factory=list)
    """Its earlier texts, oldest first."""
    pinged: set[str] = field(default_factory=set)
    """User and role ids, `here`, `channel` or `everyone`."""
    previews: bool = False
    """The platform would show a preview of a link in it."""
    only_for: str | None = None
    """The one user who sees it."""
    raw: dict = field(default_factory=dict)
    at: float = field(default_factory=time.monotonic)


@dataclass
class Dialog:
    title: str
    fields: dict[str, str]
    """What each field holds at first, by the field's name."""
    raw: dict = field(default_factory=dict)


@dataclass(eq=False)
class Interaction:
    """A command, a click or a sent form, and what came of it. It goes on filling after the acknowledgement."""

    user: str
    channel: str
    thread: str = ""
    event: Event | None = None
    private: list[Posted] = field(default_factory=list)
    """What that person alone saw."""
    form: Dialog | None = None


@dataclass(eq=False)
class Fault:
    status: int | None = None
    retry_after: float = 0
    stored: bool = False
    """The request takes effect before the fault strikes."""
    held: bool = False
    struck: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)

    async def reached(self):
        await self.struck.wait()

    def release(self):
        self.released.set()


class Chat(StandIn, ABC):
    """A workspace or guild with a help channel, a private staff channel, two users and one of the staff."""

    name: str
    """`slack` or `discord`."""
    workspace: str
    bot: str
    """The bot's user id."""

    def __init__(self):
        super().__init__()
        self.users: dict[str, User] = {}
        self.channels: dict[str, Channel] = {}
        self.events: list[Event] = []
        self.posted: list[Posted] = []
        """Everything that the bot posted, in order, but for what one person alone saw."""
        self.worked_on: list[str] = []
        """The messages that got a reaction (Slack), or the channels and threads that saw typing (Discord)."""
        self.refusals: list[str] = []
        """Why each refused request was refused."""
        self.denied: set[str] = set()
        self._faults = defaultdict(list)
        self.asker, self.other, self.staff = (self.add_user(name) for name in ("Asker", "Other", "Staff"))
        self.channel = self.add_channel("help")
        self.staff_channel = self.add_channel("support-team", private=True, members=[self.staff])

    # Setting the scene

    @property
    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that point Footnote here, the staff channel's included."""

    @abstractmethod
    def new_id(self, kind) -> str:
        """An id for a `user` or a `channel`. It is first called from `Chat.__init__`."""

    def add_user(self, name, *, guest=False, bot=False) -> str:
        user = User(self.new_id("user"), name, guest, bot)
        self.users[user.id] = user
        for channel in self.channels.values():
            if not channel.private:
                channel.members.add(user.id)
        return user.id

    def add_channel(self, name, *, private=False, shared=False, members=None, joined=True) -> str:
        """Everybody is a member unless `members` says otherwise. Only Slack has shared channels."""
        people = set(self.users if members is None else members)
        channel = Channel(self.new_id("channel"), name, people, private=private, shared=shared, joined=joined)
        self.channels[channel.id] = channel
        return channel.id

    @abstractmethod
    async def connected(self, count=1):
        """Waits until that many sockets are open and ready."""

    # What people do. Messages return once sent; commands, clicks and forms once acknowledged.

    @abstractmethod
    async def say(self, text, *, user=None, channel=None, thread=None, mention=True, files=None) -> Written:
        """In `thread` (a `Written.thread` or a `Posted.id`), else in `channel`. `files` is bytes by name."""

    @abstractmethod
    async def direct(self, text, *, user=None, files=None) -> Written: ...

    @abstractmethod
    async def edit(self, message: Written, text):
        """The mention stays, if it had one."""

    @abstractmethod
    async def delete(self, message: Written | Posted): ...

    @abstractmethod
    async def redeliver(self, message: Written):
        """Sends its events once more, as a retry."""

    @abstractmethod
    async def command(self, name, text="", *, user=None, channel=None, private=False) -> Interaction:
        """`name` has no slash. A root that the bot posts for it shows in `posts(channel)`."""

    @abstractmethod
    async def click(self, post: Posted, label, *, user=None) -> Interaction: ...

    @abstractmethod
    async def submit(self, opened: Interaction, **fields) -> Interaction:
        """Sends `opened.form`. Fields that are left out keep what they held."""

    # What the bot did

    def posts(self, where) -> list[Posted]:
        """The bot's messages in a thread, or those of a channel that are outside any thread."""
        return [post for post in self.posted if (post.thread or post.channel) == where]

    async def replies(self, where, count=1) -> list[Posted]:
        """All of `posts(where)`, once there are at least `count`."""
        await self.until(lambda: len(self.posts(where)) >= count)
        return self.posts(where)

    async def shown(self, interaction: Interaction, count=1) -> Posted:
        """Waits for the `count`th message that this person alone saw."""
        await self.until(lambda: len(interaction.private) >= count)
        return interaction.private[count - 1]

    async def acknowledged(self, message: Written):
        """Waits until the bot has taken each of its events. On Discord, that is until they were sent."""
        await self.until(lambda: all(event.acked_at is not None for event in message.events))

    # Faults. An operation is `send`, `edit`, `history`, `lookup` (of a user or channel), `upload` or `download`.

    def fail(self, status, *, times=1, operation="send", retry_after=0, stored=False):
        """Answers the next requests with 429 or a 5xx."""
        self._faults[operation] += [Fault(status, retry_after, stored) for _ in range(times)]

    def drop_connection(self, *, times=1, operation="send", stored=True):
        """Cuts the next requests' connections with no reply: by default after the post was stored."""
        self._faults[operation] += [Fault(stored=stored) for _ in range(times)]

    def hold(self, *, operation="send", stored=False) -> Fault:
        """Keeps the next request waiting: `await held.reached()`, then `held.release()`."""
        self._faults[operation].append(held := Fault(stored=stored, held=True))
        return held

    @abstractmethod
    async def drop_sockets(self):
        """Cuts every socket without a goodbye."""

    @abstractmethod
    async def deaden_sockets(self):
        """Every open socket stays open, but carries nothing more either way, not even a heartbeat's reply."""

    def archive(self, channel):
        """Posting there is refused until `restore`."""
        self.channels[channel].archived = True

    def restore(self, channel):
        self.channels[channel].archived = False

    def deny(self, operation):
        """Takes away the scope or permission for `send`, `history`, `upload`, `download` or `react`."""
        self.denied.add(operation)

    def allow(self, operation):
        self.denied.discard(operation)

    # For the subclasses

    @abstractmethod
    def error_response(self, status, retry_after):
        """The platform's own form of a 429 or a 5xx."""

    async def with_faults(self, operation, request, perform):
        """The response of `await perform()`, unless a fault is due. Read the request's body first."""
        if not self._faults[operation]:
            return await perform()
        fault = self._faults[operation].pop(0)
        response = await perform() if fault.stored else None
        fault.struck.set()
        self.changed()
        if fault.held:
            await fault.released.wait()
            return response if fault.stored else await perform()
        if fault.status is None and request.transport:
            request.transport.abort()
        return self.error_response(fault.status or 500, fault.retry_after)
