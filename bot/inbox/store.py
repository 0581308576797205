"""What people wrote to the bot, stored once and worked through in each thread's order."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from agent.conversations.threads import thread_for
from agent.core.request import ConversationRef
from agent.settings import Settings
from agent.storage import queue
from agent.storage.database import insert, serialise
from agent.storage.tables.conversations import threads
from agent.storage.tables.turns import inbox
from bot.chat.ephemeral import ephemeral_viewer
from bot.chat.events import Click, File, Person
from bot.outbox.store import Response


class State(StrEnum):
    HEARD = "heard"
    """Talk in the bot's thread that was not for the bot. Its next turn reads it."""
    HELD = "held"
    """A question over an hourly limit. It has no job yet."""
    WAITING = "waiting"
    ANSWERED = "answered"
    """The reply is settled and on its way; edits come too late."""
    DONE = "done"


UNFINISHED = inbox.c.state.in_([State.WAITING, State.ANSWERED])


@dataclass(frozen=True, slots=True)
class Envelope:
    """Everything about a message but its text."""

    place: ConversationRef
    author: Person
    message_id: str = ""
    """Empty for a click."""
    files: tuple[File, ...] = ()
    direct: bool = False
    shared: bool = False
    unprompted: bool = False
    joins: bool = False
    """The bot is new to a thread that was already going."""
    command: bool = False
    """Nobody else has seen the question, so the bot posts it first."""
    response: str = ""
    workflow: Literal["research", "persona"] | None = None
    options: tuple[tuple[str, str], ...] = ()

    @property
    def private(self) -> bool:
        return self.direct or ephemeral_viewer(self.place) is not None


_ENVELOPE = TypeAdapter(Envelope)


@dataclass(frozen=True, slots=True)
class Incoming:
    key: str
    thread_id: str | None
    text: str
    envelope: Envelope
    sent_at: float
    state: State = State.WAITING
    long: bool = False
    """It starts research or a persona."""
    number: int = 0
    revision: int = 0
    starts: int = 0
    received_at: float = 0
    talk: tuple["Incoming", ...] = ()
    """What people said in the thread since the bot's last turn, oldest first. `backlog` reads it."""

    @property
    def is_aside(self) -> bool:
        return ephemeral_viewer(self.envelope.place) is not None

    @property
    def response(self) -> Response | None:
        """How to reach the asker of a command where the bot may not post."""
        return Response(self.envelope.response, private=True) if self.is_aside and self.envelope.response else None

    @property
    def turn_id(self) -> str:
        """An edited question is another turn, so that the stored reply to its old wording is not reused."""
        return f"{self.key}~{self.revision}" if self.revision else self.key


@dataclass(frozen=True, slots=True)
class Lanes:
    """How many of the queue's lanes one person, and all long workflows together, may fill."""

    per_user: int = 8
    long: int = 8


def message_key(place: ConversationRef, message_id: str) -> str:
    return f"{place.platform}:{place.workspace}:{place.channel}:{message_id}"


def from_click(connection: sa.Connection, click: Click, thread_id: str, text: str) -> Incoming | None:
    """A message as if whoever clicked had typed `text` in that thread. None for a repeat or a forgotten thread."""
    thread = connection.execute(threads.select().where(threads.c.id == thread_id)).first()
    if not thread:
        return None
    place = ConversationRef.from_key(thread.place)
    serialise(connection, place.key)
    latest = inbox.select().where(inbox.c.thread_id == thread_id).order_by(inbox.c.number.desc()).limit(1)
    earlier = next((from_row(row).envelope for row in connection.execute(latest)), None)
    envelope = Envelope(
        place,
        click.author,
        direct=earlier.direct if earlier else thread.private,
        shared=bool(earlier and earlier.shared),
        response=click.response if ephemeral_viewer(place) else "",
    )
    key = message_key(place, f"click-{click.id}")
    return None if state_of(connection, key) else Incoming(key, thread_id, text, envelope, click.sent_at)


def state_of(connection: sa.Connection, key: str) -> State | None:
    state = connection.scalar(sa.select(inbox.c.state).where(inbox.c.key == key))
    return State(state) if state else None


def store(connection: sa.Connection, incoming: Incoming, lanes: Lanes) -> bool:
    """Keep a message, with its job if it is to be answered. False when it is there already.

    The caller has called `serialise` for its place.
    """
    job, lane = (queue.new_job(), _lane(connection, incoming, lanes)) if incoming.state is State.WAITING else ("", "")
    new = insert(connection, inbox).values(
        key=incoming.key,
        thread_id=incoming.thread_id,
        asker=incoming.envelope.author.key,
        state=incoming.state,
        text=incoming.text,
        envelope=to_json(incoming.envelope),
        long=incoming.long,
        lane=lane or None,
        job=job or None,
        sent_at=incoming.sent_at,
        received_at=time.time(),
    )
    number = connection.scalar(new.on_conflict_do_nothing().returning(inbox.c.number))
    if number is not None and job:
        queue.enqueue(connection, job, lane, number)
    return number is not None


def release(connection: sa.Connection, held: Incoming, lanes: Lanes) -> None:
    job, lane = queue.new_job(), _lane(connection, held, lanes)
    update(connection, held.number, state=State.WAITING, lane=lane, job=job, received_at=time.time())
    queue.enqueue(connection, job, lane, held.number)


def _lane(connection: sa.Connection, incoming: Incoming, lanes: Lanes) -> str:
    """A thread's unfinished messages share a lane. Whoever has filled their share waits in their own shortest line."""
    own = sa.select(inbox.c.lane).where(inbox.c.thread_id == incoming.thread_id, UNFINISHED)
    if incoming.thread_id and (lane := connection.scalar(own)):
        return str(lane)
    long = incoming.long
    alike = inbox.c.long if long else ~inbox.c.long & (inbox.c.asker == incoming.envelope.author.key)
    filled = filled_lanes(connection, alike)
    return filled[0] if len(filled) >= (lanes.long if long else lanes.per_user) else incoming.key


def filled_lanes(connection: sa.Connection, by: sa.ColumnElement[bool]) -> list[str]:
    """The shortest first."""
    lines = sa.select(inbox.c.lane).where(UNFINISHED, by).group_by(inbox.c.lane).order_by(sa.func.count())
    return list(connection.scalars(lines))


def update(connection: sa.Connection, number: int, **values: object) -> None:
    connection.execute(inbox.update().where(inbox.c.number == number).values(values))


def from_row(row: sa.Row[*tuple[Any, ...]]) -> Incoming:
    return Incoming(
        key=row.key,
        thread_id=row.thread_id,
        text=row.text,
        envelope=_ENVELOPE.validate_python(row.envelope),
        sent_at=row.sent_at,
        state=State(row.state),
        long=row.long,
        number=row.number,
        revision=row.revision,
        starts=row.starts,
        received_at=row.received_at,
    )


def to_json(envelope: Envelope) -> object:
    return _ENVELOPE.dump_python(envelope, mode="json", exclude_defaults=True)


def conversation(connection: sa.Connection, settings: Settings, envelope: Envelope, now: float | None = None) -> str:
    """The stored thread of a message. Talk that has no thread on the platform starts afresh after a long silence."""
    endless = not envelope.place.thread or ephemeral_viewer(envelope.place) is not None
    return thread_for(
        connection,
        envelope.place,
        envelope.author.key,
        private=envelope.private,
        idle_seconds=settings.direct_idle_hours * 3600 if endless else None,
        now=now,
    )
