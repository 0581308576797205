"""Finding and updating tickets."""

import time
import uuid
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, fields
from typing import Any, Literal

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.identity import Actor, same_person
from agent.core.reply import Page
from agent.core.request import ConversationRef
from agent.storage.database import serialise
from agent.storage.tables.support import tickets
from agent.support.tickets.timeline import HELPDESK, TicketEvent, add_event

TicketState = Literal["open", "claimed", "resolved", "reopened"]
Reason = Literal["no_answer", "unsure", "needs_staff", "asked", "not_helped", "code", "failure"]
Priority = Literal["normal", "high"]

CARD_QUESTION_CHARS = 600
"""A longer question is cut short on its card, and posted whole beneath it."""

STEP_FOR = {"asked": "The asker asked for a person", "not_helped": "The asker said that the answer did not help"}
"""The steps that say no more than a ticket's reason."""

LIVE = tickets.c.state.in_(("open", "claimed", "reopened"))
UNCLAIMED = tickets.c.state.in_(("open", "reopened"))
HAS_CARD = tickets.c.card_place.is_not(None)
PLACE = tickets.c["place", "topic", "confidential"]


class NoSuchTicket(FootnoteError):
    def __init__(self, number: int) -> None:
        super().__init__(f"There is no ticket {number}. `footnote tickets` lists them.")


@dataclass(frozen=True, slots=True)
class Ticket:
    number: int
    thread_id: str
    place: ConversationRef
    asker: str
    asker_name: str
    private: bool
    language: str
    question: str
    summary: str
    steps: tuple[str, ...]
    nearest: tuple[Page, ...]
    reason: Reason
    priority: Priority
    state: TicketState
    owner: str | None
    owner_name: str
    created_at: float
    opened_at: float
    claimed_at: float | None
    resolved_at: float | None
    similar: list[int] | None
    """None until it has been compared with the other tickets."""
    link: str | None
    card_place: ConversationRef | None
    word_owed: Literal["any", "arrival"] | None
    """What the asker has yet to hear about the card: any news at all, or that it arrived after all."""
    desk_ref: str = ""
    """Its mark at the help desk. Empty for a ticket that does not go there."""
    desk_site: str = ""
    desk_id: str = ""
    desk_link: str = ""
    desk_version: str = ""
    desk_solved: bool = False
    """As it was last seen there."""
    desk_unsure_at: float | None = None
    """When a write began whose outcome is not known."""
    desk_problem: str = ""
    topic: str = ""
    confidential: bool = False
    evidence: list[str] | None = None
    """The ids of the passages that came closest, among those that the asker could read."""


Screen = Callable[[Ticket, TicketEvent], Awaitable[bool]]
"""Whether an event is kept from that ticket's staff."""


def place_of(row: sa.Row[*tuple[Any, ...]]) -> ConversationRef:
    """Of a row with the `PLACE` columns."""
    return ConversationRef.from_key(row.place).about(row.topic, confidential=row.confidential)


def send_to_desk(connection: sa.Connection, number: int) -> None:
    """As a new ticket there. Its mark is random, since several installations may share a desk."""
    update_ticket(connection, number, desk_ref=f"footnote-{uuid.uuid4().hex[:16]}", desk_site="", desk_id="")


def mark_reopened(connection: sa.Connection, number: int, by: Actor, *, key: str | None = None, text: str = "") -> None:
    fresh = {"owner": None, "owner_name": "", "resolved_at": None, "reminded": False, "draft_due": False}
    set_state(connection, number, "reopened", opened_at=time.time(), **fresh)
    add_event(connection, number, "reopened", by, key=key, text=text, unsent=True)


def get_ticket(connection: sa.Connection, number: int) -> Ticket:
    found = find_tickets(connection, tickets.c.number == number) if 0 < number < 2**63 else []
    if not found:
        raise NoSuchTicket(number)
    return found[0]


def latest_ticket(connection: sa.Connection, thread_id: str, like: ConversationRef) -> Ticket | None:
    """In any state, among those that are as confidential as that place."""
    return _newest(connection, tickets.c.thread_id == thread_id, _as_secret(like))


def live_ticket(connection: sa.Connection, thread_id: str, like: ConversationRef | None = None) -> Ticket | None:
    """The latest; with `like`, among those that are as confidential as that place."""
    return _newest(connection, LIVE, tickets.c.thread_id == thread_id, _as_secret(like) if like else sa.true())


def holds(connection: sa.Connection, thread_id: str) -> bool:
    """Whether staff have claimed this thread, so that the bot keeps silent unless it is mentioned."""
    ticket = live_ticket(connection, thread_id)
    return ticket is not None and ticket.state == "claimed"


def live_tickets(connection: sa.Connection, among: Collection[int] | None = None) -> list[Ticket]:
    return find_tickets(connection, LIVE, sa.true() if among is None else tickets.c.number.in_(among))


def live_ticket_at(connection: sa.Connection, place: ConversationRef) -> Ticket | None:
    return _newest(connection, LIVE, tickets.c.place == place.key)


def in_states(connection: sa.Connection, states: Collection[str]) -> list[Ticket]:
    return find_tickets(connection, tickets.c.state.in_(states))


def claimed_in_private(connection: sa.Connection, asker: str) -> list[Ticket]:
    """This person's private tickets that staff have claimed."""
    theirs = tickets.c.asker.endswith(f":{asker.split(':', 2)[-1]}", autoescape=True)
    found = find_tickets(connection, tickets.c.state == "claimed", tickets.c.private, theirs)
    return [ticket for ticket in found if same_person(ticket.asker, asker)]


def due_for_notice(connection: sa.Connection) -> list[Ticket]:
    """Open tickets whose askers have yet to hear whether the card reached staff."""
    return find_tickets(connection, LIVE, tickets.c.word_owed.is_not(None))


def due_for_reminder(connection: sa.Connection, opened_by: float) -> list[Ticket]:
    return find_tickets(connection, UNCLAIMED, HAS_CARD, tickets.c.opened_at <= opened_by, ~tickets.c.reminded)


def due_for_draft(connection: sa.Connection) -> list[Ticket]:
    return find_tickets(connection, tickets.c.draft_due, HAS_CARD, ~tickets.c.confidential)


def awaits_saving(connection: sa.Connection, number: int) -> bool:
    """It was solved at the help desk, and no card has offered its answer."""
    solved_there = (lock_ticket(connection, number).owner or "").startswith(HELPDESK)
    return solved_there and bool(find_tickets(connection, tickets.c.number == number, tickets.c.draft_due))


def with_stale_card(connection: sa.Connection) -> list[Ticket]:
    return find_tickets(connection, tickets.c.card_stale, HAS_CARD)


def due_for_card(
    connection: sa.Connection, platforms: Collection[str], staff_channel: Callable[[ConversationRef], str | None]
) -> list[int]:
    """Tickets that changed, and open ones with no card in the channel that `staff_channel` now names."""
    query = sa.select(*tickets.c["number", "card_place", "card_stale"], *PLACE).order_by(tickets.c.number)
    ours = sa.or_(sa.false(), *(tickets.c.place.startswith(f"{name}:") for name in platforms))
    return [
        row.number
        for row in connection.execute(query.where(ours, LIVE | (tickets.c.card_stale & HAS_CARD)))
        if (channel := staff_channel(place_of(row)))
        if row.card_stale or ConversationRef.from_key(row.card_place).channel != channel
    ]


def find_tickets(connection: sa.Connection, *where: sa.ColumnElement[bool], newest: int | None = None) -> list[Ticket]:
    """Oldest first."""
    columns = [tickets.c[field.name] for field in fields(Ticket)]
    rows = connection.execute(sa.select(*columns).where(*where).order_by(tickets.c.number.desc()).limit(newest))
    return [_ticket(row) for row in reversed(rows.all())]


def update_ticket(connection: sa.Connection, /, number: int, **values: object) -> None:
    connection.execute(tickets.update().where(tickets.c.number == number).values(**values))


def set_state(connection: sa.Connection, number: int, state: TicketState, **values: object) -> None:
    update_ticket(connection, number, state=state, card_stale=True, **values)


def clear_summaries(connection: sa.Connection, thread_id: str, *, since: float) -> None:
    later = tickets.update().where(tickets.c.thread_id == thread_id, tickets.c.created_at >= since)
    connection.execute(later.values(summary="", card_stale=True))


def mark_similar_stale(connection: sa.Connection, thread_id: str | None) -> None:
    """Have the cards redrawn that list one of this thread's tickets as similar."""
    listed = set(connection.scalars(sa.select(tickets.c.number).filter_by(thread_id=thread_id)))
    for other in live_tickets(connection) if listed else ():
        if listed.intersection(other.similar or ()):
            update_ticket(connection, other.number, card_stale=True)


def take_due_draft(connection: sa.Connection, ticket: Ticket) -> bool:
    """False when another worker was first, or the ticket was reopened meanwhile."""
    lock_desk(connection)
    due = tickets.update().filter_by(number=ticket.number, draft_due=True, resolved_at=ticket.resolved_at)
    return bool(connection.execute(due.values(draft_due=False)).rowcount)


def lock_ticket(connection: sa.Connection, number: int) -> Ticket:
    lock_desk(connection)
    return get_ticket(connection, number)


def lock_desk(connection: sa.Connection) -> None:
    """Changes at the desk are few and brief, so they all queue for one lock and cannot deadlock."""
    serialise(connection, "desk")


def _newest(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> Ticket | None:
    return next(iter(find_tickets(connection, *where, newest=1)), None)


def _as_secret(place: ConversationRef) -> sa.ColumnElement[bool]:
    return tickets.c.confidential & (tickets.c.topic == place.topic) if place.confidential else ~tickets.c.confidential


def _ticket(stored: sa.Row[*tuple[Any, ...]]) -> Ticket:
    row = stored._asdict()
    row["place"] = place_of(stored)
    row["card_place"] = row["card_place"] and ConversationRef.from_key(row["card_place"])
    row["steps"] = tuple(row["steps"])
    row["nearest"] = tuple(Page(**page) for page in row["nearest"])
    return Ticket(**row)
