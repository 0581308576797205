"""What a turn is given."""

from dataclasses import dataclass, field, replace
from typing import Final, Literal

from agent.core.file_index import FileIndex

MAX_QUESTION_CHARS = 20_000

Access = frozenset[str] | None
"""The collections that may be read. It never has a default, so that forgetting it cannot open them all."""

ALL_COLLECTIONS: Final = None
"""The operator's access, in the terminal."""


@dataclass(frozen=True, slots=True)
class ConversationRef:
    """Where a conversation happens."""

    platform: str
    """`slack`, `discord`, `terminal` or `api`."""
    workspace: str
    """Slack's team or Discord's guild; empty for a Discord direct message and the terminal."""
    channel: str
    """For a Discord thread or forum post, its parent channel."""
    thread: str = ""
    """Slack's root `ts`, Discord's thread id or the terminal's `--thread`; empty outside a thread."""
    topic: str = field(default="", compare=False)
    """With `confidential`, it decides who the staff are. A ticket's place and a stored turn's have both; no key has."""
    confidential: bool = field(default=False, compare=False)

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.workspace}:{self.channel}:{self.thread}"

    @property
    def in_chat(self) -> bool:
        """Elsewhere no staff channel hears of a ticket, and nothing can be posted to the asker later."""
        return self.platform not in ("terminal", "api")

    @classmethod
    def from_key(cls, key: str) -> "ConversationRef":
        platform, workspace, channel, *thread = key.split(":", 3)
        return cls(platform, workspace, channel, "".join(thread))

    def about(self, topic: str, *, confidential: bool) -> "ConversationRef":
        return replace(self, topic=topic, confidential=confidential)


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """An earlier message of the conversation."""

    role: Literal["user", "assistant"]
    text: str
    author: str = ""
    """Set when it was somebody other than the asker."""


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file of a question, already read and masked."""

    name: str
    text: str = ""
    image: str | None = None
    """A screenshot, as a `data:` URL."""
    problem: str | None = None
    """Why it could not be read."""
    index: FileIndex | None = None
    """Of its text. The turn makes one if there is none."""
    owner: str = ""
    """Set when it came with another message than the question: whose `forget` erases it."""
    message: str = ""
    """That message's id on its platform. Deleting it deletes the file."""
    aside: bool = False
    """It was posted earlier in the thread. It is evidence, but unless it is pointed at, no part of the question."""


@dataclass(frozen=True, slots=True)
class Asker:
    """What the operator's tools need to know of the person who asks."""

    member: bool
    """No guest or outsider, and not in a channel shared with another organisation."""
    present: bool = True
    """They can be asked to confirm a call, unlike a row of a batch."""
    direct: bool = False
    email: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    """One message to answer."""

    id: str
    """The same on every retry. The reply, its receipts and its ticket are stored under it."""
    text: str
    thread_id: str | None = None
    """None for a question that stands alone and stores nothing."""
    place: ConversationRef = ConversationRef("terminal", "", "")
    user: str = "terminal"
    """`platform:workspace:id`."""
    asker: Asker | None = None
    """Without one, as for an API key, a replay or a simulated customer, none of the operator's tools is offered."""
    confirms: str = ""
    """The turn whose proposed tool call this answers, with its button."""
    quoted: str = ""
    """What the message points at. It says what the question is about, and never what the bot is to do."""
    gists: tuple[str, ...] = ()
    """The messages in `quoted`, when the asker's own words add nothing to them and would only blur a search."""
    history: tuple[ChatMessage, ...] = ()
    """What the thread's memory lacks: talk since the bot's last turn, or a batch row's history."""
    attachments: tuple[Attachment, ...] = ()
    collections: Access = field(kw_only=True)
    unlimited: bool = False
    """No limit or budget applies, and none is used up: the operator asks, or a run that pays for the question."""
    counted: bool = False
    """The hourly limits have let it through already, as the inbox does before it queues a message."""
    staff: bool = False
    """The asker may start workflows where those are reserved for staff."""
    private: bool = False
    """A direct message, or an answer for the asker's eyes only."""
    unprompted: bool = False
    """Nobody addressed the bot: it speaks only when sure, and opens a ticket only when asked to."""
    draft: bool = False
    """The reply goes to staff first, so it opens no ticket."""
    quote_only: bool = False
    """No model writes the answer. `take_turn` sets it when the budget for answers is spent."""
    documents_only: bool = False
    """The web is not searched, as for a simulated customer's question."""
    workflow: Literal["research", "persona"] | None = None
    """Set by a command; otherwise triage decides."""
    options: tuple[tuple[str, str], ...] = ()
    """A workflow's options, such as `("effort", "deep")`."""
    refusals: tuple[tuple[str, str], ...] = ()
    """Workflows that the caller forbids, each with the message to give."""
    received_at: float | None = None
    """When the message arrived; a later "stop" ends its workflow. Default: when its turn begins."""

    @property
    def question(self) -> str:
        return f"{self.text}\n\n{self.quoted}".strip()
