"""Help desks: what one provides, and the registry. A desk's module loads at first use."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.core.errors import UsageError
from agent.settings import Settings
from agent.support.tickets.store import Ticket
from agent.support.tickets.timeline import TicketEvent

HELPDESKS = {
    "zendesk": "agent.support.helpdesks.zendesk",
    "jira": "agent.support.helpdesks.jira",
    "webhook": "agent.support.helpdesks.webhook",
}
"""Each module's `HELPDESK` makes a `HelpDesk` from the settings."""


@dataclass(frozen=True, slots=True)
class Filed:
    id: str
    link: str
    """The agents' page. Empty at a desk from which no replies come back."""


@dataclass(frozen=True, slots=True)
class Note:
    """Plain text for the desk."""

    event: TicketEvent
    mark: str
    """Its first line there, by which it is recognised."""
    text: str
    public: bool


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    author_id: str
    author: str
    text: str
    """Markdown."""
    for_asker: bool
    """It is certainly public, and no customer wrote it."""
    files: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Remote:
    """A ticket as it stands there. Its state is read before its comments, so that no last reply is missed."""

    solved: bool
    comments: Sequence[Comment] = ()
    version: str = ""
    """Changes whenever the ticket does. Empty when that cannot be told."""
    closed: bool = False
    """It takes no more comments."""
    awaits_asker: bool = False


class HelpDesk(Protocol):
    """A call raises `ApiError` when it fails, and never repeats a write by itself."""

    title: str
    site: str
    """Where its ids are valid."""
    settle_seconds: float
    """How long a write whose outcome is unknown may take to show."""

    async def __aenter__(self) -> None: ...

    async def __aexit__(self, *_: object) -> None: ...

    async def check(self) -> str:
        """For `doctor`: try the credentials and the settings, and say what was found."""

    async def find(self, ticket: Ticket) -> Filed | None:
        """What an earlier `create` made, by the ticket's `desk_ref`."""

    async def create(self, ticket: Ticket, subject: str, text: str) -> Filed: ...

    async def versions(self, tickets: Sequence[Ticket]) -> Mapping[str, str]:
        """Of at most 100 tickets, by `desk_id`."""

    async def read(self, ticket: Ticket) -> Remote: ...

    async def comment(self, ticket: Ticket, remote: Remote, note: Note) -> None: ...

    async def set_solved(self, ticket: Ticket, solved: bool) -> None: ...


def make_helpdesk(settings: Settings) -> HelpDesk:
    if (name := (settings.helpdesk or "").strip().lower()) not in HELPDESKS:
        raise UsageError(f"FOOTNOTE_HELPDESK is {settings.helpdesk!r}. Set it to one of: {', '.join(HELPDESKS)}.")
    desk: HelpDesk = importlib.import_module(HELPDESKS[name]).HELPDESK(settings)
    return desk
