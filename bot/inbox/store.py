"""What people wrote to the bot, stored once and worked through in each thread's order."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from agent.conversations.threads import get_thread, thread_for
from agent.core.request import ConversationRef
from agent.core.workflow_arguments import Options, Workflow
from agent.settings.turns import TurnSettings
from agent.storage import queue
from agent.storage.database import insert_new, serialise
from agent.storage.tables.turns import inbox
from bot.chat.ephemeral import ephemeral_viewer
from bot.chat.events import Click, File, Person
from bot.outbox.store import CommandResponse


class MessageState(StrEnum):
    HEARD = "heard"
    """Talk in the bot's thread that was not for the bot. Its next turn reads it."""
    HELD = "held"
    """A question over an hourly limit. It has no job yet."""
    WAITING = "waiting"
    ANSWERED = "answered"
    """The reply is settled and on its way; edits come too late."""
    DONE = "done"


OPEN_TO_EDITS = (MessageState.HELD, MessageState.WAITING, MessageState.HEARD)
UNFINISHED = inbox.c.state.in_([MessageState.WAITING, MessageState.ANSWERED])
CLOSE = inbox.update().values(state=MessageState.DONE, text="")

_STATE = sa.select(inbox.c.state).where(inbox.c.key == sa.bindparam("key"))
_LANES = sa.select(inbox.c.lane).where(UNFINISHED).group_by(inbox.c.lane).order_by(sa.func.count())
_THREADS_LANE = _LANES.where(inbox.c.thread_id == sa.bindparam("thread"))
_ASKERS_LANES = _LANES.where(~inbox.c.long, inbox.c.asker == sa.bindparam("asker"))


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
    by_app: bool = False
    unprompted: bool = False
    joins: bool = False
    """The bot is new to a thread that was already going."""
    command: bool = False
    """Nobody else has seen the question, so the bot posts it first."""
    response: str = ""
    workflow: Workflow | None = None
    options: Options = ()
    confirms: str = ""
    """The turn whose button was pressed, when that turn proposed a tool call."""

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
    state: MessageState = MessageState.WAITING
    long: bool = False
    """It starts research or a persona."""
    number: int = 0
    revision: int = 0
    starts: int = 0
    received_at: float = 0
    talk: tuple["Incoming", ...] = ()
    """What people said in the thread since the bot's last turn, oldest first. `backlog` reads it."""

    @property
    def is_ephemeral(self) -> bool:
        return ephemeral_viewer(self.envelope.place) is not None

    @property
    def response(self) -> CommandResponse | None:
        """How to reach the asker of a command where the bot may not post."""
        token = self.envelope.response
        return CommandResponse(token, private=True) if self.is_ephemeral and token else None

    @property
    def turn_id(self) -> str:
        """An edited question is another turn, so that the stored reply to its old wording is not reused."""
        return f"{self.key}~{self.revision}" if self.revision else self.key

    @property
    def earlier_turn_ids(self) -> list[str]:
        """Of the wordings that an edit or a deletion replaced."""
        return [replace(self, revision=revision).turn_id for revision in range(self.revision)]


def message_key(place: ConversationRef, message_id: str) -> str:
    return f"{place.platform}:{place.workspace}:{place.channel}:{message_id}"


def from_click(connection: sa.Connection, click: Click, thread_id: str, text: str) -> Incoming | None:
    """A message as if whoever clicked had typed `text` in that thread. None for a repeat or a forgotten thread."""
    if not (thread := get_thread(connection, thread_id)):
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


def state_of(connection: sa.Connection, key: str) -> MessageState | None:
    state = connection.scalar(_STATE, {"key": key})
    return MessageState(state) if state else None


def store(connection: sa.Connection, incoming: Incoming, lane: str | None = None) -> None:
    """Keep a message unless it is there already. With a lane, it gets a job."""
    job = lane and queue.new_job()
    number = insert_new(
        connection,
        inbox,
        key=incoming.key,
        thread_id=incoming.thread_id,
        asker=incoming.envelope.author.key,
        state=incoming.state,
        text=incoming.text,
        envelope=to_json(incoming.envelope),
        long=incoming.long,
        lane=lane,
        job=job,
        sent_at=incoming.sent_at,
        received_at=time.time(),
    )
    if number and job and lane:
        queue.enqueue(connection, job, lane, number)


def give_job(connection: sa.Connection, number: int, lane: str, **values: object) -> None:
    queue.enqueue(connection, job := queue.new_job(), lane, number)
    update(connection, number, job=job, lane=lane, **values)


def lane_for(connection: sa.Connection, settings: TurnSettings, incoming: Incoming) -> str:
    """A lane is a partition of the queue. The caller has called `serialise` for the message's place.

    A thread's unfinished messages share one. A person, or all workflows together, may fill only so many, and then
    wait in the shortest of those.
    """
    if incoming.thread_id and (lane := connection.scalar(_THREADS_LANE, {"thread": incoming.thread_id})):
        return str(lane)
    if incoming.long:
        filled, most = workflow_lanes(connection), settings.workflows_at_once
    else:
        filled = connection.scalars(_ASKERS_LANES, {"asker": incoming.envelope.author.key}).all()
        most = min(settings.turns_per_user, max(1, settings.turns_at_once - 1))  # never all of a worker
    return filled[0] if len(filled) >= most else incoming.key


def workflow_lanes(connection: sa.Connection, without: Collection[int] = ()) -> Sequence[str]:
    """The shortest first, as if those messages were not there."""
    return connection.scalars(_LANES.where(inbox.c.long, inbox.c.number.not_in(without))).all()


def update(connection: sa.Connection, number: int, **values: object) -> None:
    connection.execute(inbox.update().filter_by(number=number).values(values))


def from_row(row: sa.Row[*tuple[Any, ...]]) -> Incoming:
    return Incoming(
        key=row.key,
        thread_id=row.thread_id,
        text=row.text,
        envelope=_ENVELOPE.validate_python(row.envelope),
        sent_at=row.sent_at,
        state=MessageState(row.state),
        long=row.long,
        number=row.number,
        revision=row.revision,
        starts=row.starts,
        received_at=row.received_at,
    )


def to_json(envelope: Envelope) -> object:
    return _ENVELOPE.dump_python(envelope, mode="json", exclude_defaults=True)


def conversation(
    connection: sa.Connection, settings: TurnSettings, envelope: Envelope, now: float | None = None
) -> str:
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
