"""The worker's side of the inbox: a message's way from waiting to done."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.storage import queue
from agent.storage.database import serialise
from agent.storage.tables.conversations import threads, turns
from agent.storage.tables.support import ticket_events, tickets
from agent.storage.tables.turns import inbox
from agent.support.tickets.store import lock_desk
from bot.chat.events import Message
from bot.inbox.store import (
    UNFINISHED,
    Envelope,
    Incoming,
    Lanes,
    State,
    filled_lanes,
    from_row,
    message_key,
    store,
    to_json,
    update,
)

SUSPECT_STARTS = 2
"""A turn that began this often and never ended may be what kills its process."""

TALK_MESSAGES = 50


def begin(connection: sa.Connection, number: int) -> Incoming | None:
    """What must be answered next for that message to be done: itself, or an earlier one of its thread.

    The start is counted here, unless the message is a suspect.
    """
    own = sa.select(inbox.c.thread_id).where(inbox.c.number == number, UNFINISHED).correlate(None).scalar_subquery()
    line = inbox.select().where(UNFINISHED, (inbox.c.number == number) | (inbox.c.thread_id == own))
    row = connection.execute(line.order_by(inbox.c.starts == 0, inbox.c.sent_at, inbox.c.number).limit(1)).first()
    if row and row.starts < SUSPECT_STARTS:
        count_start(connection, row.number)
    return with_talk(connection, from_row(row)) if row else None


def count_start(connection: sa.Connection, number: int, by: int = 1) -> None:
    update(connection, number, starts=inbox.c.starts + by)


def unfinished(connection: sa.Connection, number: int) -> Incoming | None:
    row = connection.execute(inbox.select().where(inbox.c.number == number, UNFINISHED)).first()
    return with_talk(connection, from_row(row)) if row else None


def with_talk(connection: sa.Connection, incoming: Incoming) -> Incoming:
    heard = inbox.select().where(_heard_before(incoming))
    latest = heard.order_by(inbox.c.sent_at.desc(), inbox.c.number.desc()).limit(TALK_MESSAGES)
    return replace(incoming, talk=tuple(map(from_row, reversed(connection.execute(latest).all()))))


def add_talk(connection: sa.Connection, incoming: Incoming, earlier: Sequence[Message]) -> Incoming:
    """Under keys of their own, since one of them may be a mention whose event has yet to arrive."""
    for message in earlier:
        key = message_key(message.place, f"earlier-{message.id}")
        envelope = Envelope(incoming.envelope.place, message.author, message.id, direct=message.direct)
        store(
            connection, Incoming(key, incoming.thread_id, message.text, envelope, message.sent_at, State.HEARD), Lanes()
        )
    return with_talk(connection, incoming)


def move(connection: sa.Connection, incoming: Incoming) -> None:
    """Keep a message's new thread and envelope."""
    update(connection, incoming.number, thread_id=incoming.thread_id, envelope=to_json(incoming.envelope))


def admit_workflow(connection: sa.Connection, incoming: Incoming, at_once: int) -> bool:
    """False when enough workflows are under way: the message, with its thread, has then been queued behind one.

    Only here is it known that a go-ahead, a revision or a request in plain words starts a workflow.
    """
    serialise(connection, incoming.envelope.place.key)
    serialise(connection, "workflow lanes")
    ours = (inbox.c.number == incoming.number) | (inbox.c.thread_id == (incoming.thread_id or ""))
    line = connection.execute(inbox.select().where(UNFINISHED, ours).order_by(inbox.c.number)).all()
    update(connection, incoming.number, long=True)
    filled = filled_lanes(connection, inbox.c.long & inbox.c.number.not_in([row.number for row in line]))
    if len(filled) < at_once or not line or line[0].lane in filled:
        return True
    for row in line:
        _enqueue_anew(connection, row.number, filled[0])
    update(connection, incoming.number, starts=incoming.starts)
    return False


def settle(connection: sa.Connection, incoming: Incoming) -> bool:
    """Close the question to edits. False if it was edited or deleted meanwhile, and then its turn is withdrawn."""
    same = (inbox.c.number == incoming.number) & (inbox.c.revision == incoming.revision)
    if connection.execute(inbox.update().where(same, UNFINISHED).values(state=State.ANSWERED)).rowcount:
        return True
    if connection.scalar(sa.select(inbox.c.number).where(same)) is None:  # else another worker finished it
        _withdraw(connection, incoming.turn_id)
    return False


def _withdraw(connection: sa.Connection, turn_id: str) -> None:
    """Its receipts go with it, and so does a ticket that it opened, unless staff have seen the card."""
    lock_desk(connection)
    opened = sa.select(ticket_events.c.ticket).where(ticket_events.c.key == turn_id, ticket_events.c.kind == "opened")
    connection.execute(tickets.delete().where(tickets.c.number.in_(opened), tickets.c.card_place.is_(None)))
    connection.execute(turns.delete().where(turns.c.id == turn_id))


def finish(connection: sa.Connection, incoming: Incoming, *, spoke: bool) -> bool:
    """Only the key stays, against a repeat; the turn has the text. False unless this wording was settled."""
    done = inbox.update().values(state=State.DONE, text="")
    settled = done.filter_by(number=incoming.number, revision=incoming.revision, state=State.ANSWERED)
    if not connection.execute(settled).rowcount:
        return False
    if incoming.talk:
        connection.execute(done.where(_heard_before(incoming)))
    if spoke and incoming.envelope.unprompted:
        connection.execute(threads.update().where(threads.c.id == incoming.thread_id).values(muted=False))
    return True


def jobs(connection: sa.Connection) -> set[str]:
    """The jobs that the unfinished messages count on."""
    return set(connection.scalars(sa.select(inbox.c.job).where(UNFINISHED)))


def requeue(connection: sa.Connection, lost_jobs: Collection[str]) -> int:
    """New jobs for messages that have lost theirs, as when the tables were copied to another database."""
    strays = inbox.select().where(UNFINISHED, inbox.c.job.in_(lost_jobs)).order_by(inbox.c.number).with_for_update()
    rows = connection.execute(strays).all()
    for row in rows:
        _enqueue_anew(connection, row.number, row.lane)
    return len(rows)


def depth(connection: sa.Connection) -> tuple[int, float | None]:
    """How many messages are unfinished, and when the oldest of them arrived."""
    count, oldest = connection.execute(
        sa.select(sa.func.count(), sa.func.min(inbox.c.received_at)).where(UNFINISHED)
    ).one()
    return count, oldest


def _enqueue_anew(connection: sa.Connection, number: int, lane: str) -> None:
    queue.enqueue(connection, job := queue.new_job(), lane, number)
    update(connection, number, job=job, lane=lane)


def _heard_before(incoming: Incoming) -> sa.ColumnElement[bool]:
    heard = (inbox.c.thread_id == incoming.thread_id) & (inbox.c.state == State.HEARD)
    return heard & (inbox.c.sent_at <= incoming.sent_at)
