"""A reply for staff to send or edit. It is made afresh from stored passages, so it never outlives them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from agent.citations.lines import lines_of
from agent.citations.numbering import cite, place_of
from agent.conversations.turn_store import stored_reply
from agent.conversations.withdrawals import withdrawal_of
from agent.core.evidence import Passage
from agent.core.reply import Citation
from agent.extractive.excerpts import closest
from agent.knowledge import store
from agent.knowledge.access import readable
from agent.messages import say
from agent.settings.channels import ChannelSettings
from agent.support.tickets.store import Ticket, live_tickets
from agent.support.tickets.timeline import TicketEvent, events_of

QUOTED_CHARS = 600


@dataclass(frozen=True, slots=True)
class Suggestion:
    text: str
    """Markdown that ends with its source, ready for `actions.reply`."""
    documents: frozenset[str]

    @property
    def mark(self) -> str:
        """Tells whether it is still what staff were shown."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:8]


def suggestion(connection: sa.Connection, settings: ChannelSettings | None, ticket: Ticket) -> Suggestion | None:
    """None without evidence, and once staff have replied. Whatever is to be sent needs `settings`, to check access."""
    if not ticket.evidence or ticket.state == "resolved":
        return None
    events = events_of(connection, ticket.number)
    passages = _still_readable(settings, ticket, store.get_passages(connection, ticket.evidence))
    if not passages or any(event.kind == "answered" for event in events):
        return None
    cited = _written(connection, events, passages) or cite(closest(connection, [_opening_of(passages[0])]))[1]
    if not cited:
        return None
    places = "; ".join(dict.fromkeys(place_of(one, ticket.language) for one in cited))
    words = [*dict.fromkeys(one.claim for one in cited), say("ticket.source", ticket.language, places=places)]
    return Suggestion("\n\n".join(words), frozenset(one.document for one in cited))


def with_lost_evidence(connection: sa.Connection, settings: ChannelSettings) -> dict[int, list[str]]:
    """The open tickets whose evidence was changed, erased or closed to the asker, each with what remains."""
    live = [ticket for ticket in live_tickets(connection) if ticket.evidence]
    stored = {one.id: one for one in store.get_passages(connection, [i for t in live for i in t.evidence or ()])}
    lost = {}
    for ticket in live:
        kept = _still_readable(settings, ticket, [stored[one] for one in ticket.evidence or () if one in stored])
        if (ids := [one.id for one in kept]) != ticket.evidence:
            lost[ticket.number] = ids
    return lost


def _still_readable(settings: ChannelSettings | None, ticket: Ticket, passages: Sequence[Passage]) -> list[Passage]:
    """They were found with the asker's own access, which the channel's settings may have narrowed since."""
    if settings is None or not ticket.place.in_chat:
        return list(passages)
    asker = ticket.asker if ticket.private else None
    granted = [readable(settings, ticket.place, internal=member, asker=asker) for member in (True, False)]
    return [one for one in passages if any(one.collection in each for each in granted)]


def _written(connection: sa.Connection, events: Sequence[TicketEvent], passages: Sequence[Passage]) -> list[Citation]:
    """The checked claims that the chat model wrote as it handed over."""
    reply = stored_reply(connection, events[0].key) if events else None
    if not reply or reply.mode != "written" or withdrawal_of(connection, events[0].key):
        return []
    ids = {passage.id for passage in passages}
    return list(reply.citations) if all(one.passage in ids for one in reply.citations) else []


def _opening_of(passage: Passage) -> Passage:
    if passage.origin == "staff" or len(passage.text) <= QUOTED_CHARS:
        return passage
    ends = [line.span.end for line in lines_of([passage])]
    end = max((one for one in ends if one <= QUOTED_CHARS), default=min(ends, default=0))
    return replace(passage, text=passage.text[:end])
