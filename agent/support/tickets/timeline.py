"""What happened on a ticket, and what was said on it."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.storage.database import insert
from agent.storage.tables.support import ticket_events, tickets
from agent.text.plain import storable

EventKind = Literal["opened", "added", "claimed", "resolved", "reopened", "answered", "responded", "said"]
"""`answered` is staff's reply through the bot and `responded` the asker's; `said` was written in the thread itself."""
ASKING_KINDS = ("opened", "added", "reopened")
"""The events that may bring the ticket a question."""
HELPDESK = "helpdesk:"
"""Starts the key of whoever acted at the help desk."""


@dataclass(frozen=True, slots=True)
class TicketEvent:
    id: int
    key: str
    ticket: int
    thread_id: str
    kind: EventKind
    person: str
    name: str
    text: str
    unsent: bool
    created_at: float
    desk_due: bool


def add_event(
    connection: sa.Connection,
    ticket: int,
    kind: EventKind,
    by: Actor,
    *,
    key: str | None = None,
    text: str = "",
    unsent: bool = False,
    for_desk: bool = True,
) -> None:
    """An event with a key that is already stored is a repeat, and changes nothing."""
    has_desk = sa.exists().where(tickets.c.number == ticket, tickets.c.desk_ref != "")
    row = insert(connection, ticket_events).values(
        key=key or uuid.uuid4().hex,
        ticket=ticket,
        thread_id=sa.select(tickets.c.thread_id).where(tickets.c.number == ticket).scalar_subquery(),
        kind=kind,
        person=by.key,
        name=storable(by.name),
        text=storable(text),
        unsent=unsent,
        desk_due=has_desk if for_desk and kind != "claimed" and not by.key.startswith(HELPDESK) else False,
        created_at=time.time(),
    )
    connection.execute(row.on_conflict_do_nothing())


def find_event(connection: sa.Connection, key: str) -> TicketEvent | None:
    return next(iter(_events(connection, ticket_events.c.key == key)), None)


def events_of(connection: sa.Connection, ticket: int) -> list[TicketEvent]:
    return _events(connection, ticket_events.c.ticket == ticket)


def unsent_events(connection: sa.Connection) -> list[TicketEvent]:
    return _events(connection, ticket_events.c.unsent)


def mark_sent(connection: sa.Connection, event: TicketEvent) -> None:
    connection.execute(ticket_events.update().where(ticket_events.c.id == event.id).values(unsent=False))


def due_for_desk(connection: sa.Connection, ticket: int) -> list[TicketEvent]:
    return _events(connection, (ticket_events.c.ticket == ticket) & ticket_events.c.desk_due)


def set_due_for_desk(connection: sa.Connection, events: Sequence[TicketEvent], due: bool) -> None:
    connection.execute(ticket_events.update().where(ticket_events.c.id.in_(e.id for e in events)).values(desk_due=due))


def skip_claim_notices(connection: sa.Connection, ticket: int) -> None:
    connection.execute(ticket_events.update().filter_by(ticket=ticket, kind="claimed").values(unsent=False))


def strike(connection: sa.Connection, key: str) -> None:
    """Take a message off the ordinary ticket on which it was noted."""
    ordinary = sa.select(tickets.c.number).where(tickets.c.number == ticket_events.c.ticket, ~tickets.c.confidential)
    is_talk = ticket_events.c.kind.in_(("said", "responded"))
    connection.execute(ticket_events.delete().where(ticket_events.c.key == key, is_talk, ordinary.exists()))


def reword(connection: sa.Connection, key: str, text: str) -> None:
    """Follow an edit of a message in the thread; an empty text stands for its deletion."""
    said = ticket_events.c.key.in_((key, f"{key}:said")) & (ticket_events.c.kind == "said")
    connection.execute(ticket_events.update().where(said).values(text=storable(text)))


def _events(connection: sa.Connection, where: sa.ColumnElement[bool]) -> list[TicketEvent]:
    rows = connection.execute(sa.select(ticket_events).where(where).order_by(ticket_events.c.id))
    return [TicketEvent(**row) for row in rows.mappings()]
