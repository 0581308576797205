"""The worker's side of the inbox: a message's way from waiting to done."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.conversations.attachments import delete_files
from agent.conversations.threads import set_muted
from agent.conversations.turn_store import delete_turn
from agent.storage.database import serialise
from agent.storage.tables.turns import inbox as rows
from agent.support.tickets.opening import delete_unseen
from bot.chat.events import Message
from bot.inbox import shown
from bot.inbox import store as inbox
from bot.inbox.store import UNFINISHED, Envelope, Incoming, MessageState

SUSPECT_STARTS = 2
"""A turn that began this often and never ended may be what kills its process."""

TALK_MESSAGES = 50

_OWN = rows.c.number == sa.bindparam("which")
_ITS_THREAD = sa.select(rows.c.thread_id).where(_OWN, UNFINISHED).correlate(None).scalar_subquery()
_NEXT = (
    rows.select()
    .where(UNFINISHED, _OWN | (rows.c.thread_id == _ITS_THREAD))
    .order_by(rows.c.starts == 0, rows.c.sent_at, rows.c.number)
    .limit(1)
)
_COUNT_START = rows.update().where(_OWN).values(starts=rows.c.starts + sa.bindparam("by"))
_HEARD = (
    rows.c.state == MessageState.HEARD,
    rows.c.thread_id == sa.bindparam("thread"),
    rows.c.sent_at <= sa.bindparam("until"),
)
_TALK = rows.select().where(*_HEARD).order_by(rows.c.sent_at.desc(), rows.c.number.desc()).limit(TALK_MESSAGES)
_UNEDITED = _OWN & (rows.c.revision == sa.bindparam("wording"))
_SETTLE = rows.update().where(_UNEDITED, UNFINISHED).values(state=MessageState.ANSWERED)
_FINISH = inbox.CLOSE.where(_UNEDITED, rows.c.state == MessageState.ANSWERED)


def begin(connection: sa.Connection, number: int) -> Incoming | None:
    """What must be answered next for that message to be done: itself, or an earlier one of its thread.

    The start is counted here, unless the message is a suspect.
    """
    row = connection.execute(_NEXT, {"which": number}).first()
    if row and row.starts < SUSPECT_STARTS:
        count_start(connection, row.number)
    return with_talk(connection, inbox.from_row(row)) if row else None


def count_start(connection: sa.Connection, number: int, by: int = 1) -> None:
    connection.execute(_COUNT_START, {"which": number, "by": by})


def unfinished(connection: sa.Connection, number: int) -> Incoming | None:
    row = connection.execute(rows.select().where(rows.c.number == number, UNFINISHED)).first()
    return with_talk(connection, inbox.from_row(row)) if row else None


def with_talk(connection: sa.Connection, incoming: Incoming) -> Incoming:
    latest = connection.execute(_TALK, {"thread": incoming.thread_id, "until": incoming.sent_at}).all()
    return replace(incoming, talk=tuple(map(inbox.from_row, reversed(latest))))


def add_talk(connection: sa.Connection, incoming: Incoming, earlier: Sequence[Message]) -> Incoming:
    """Under keys of their own, since one of them may be a mention whose event has yet to arrive."""
    place = incoming.envelope.place
    for message in earlier:
        key = inbox.message_key(message.place, f"earlier-{message.id}")
        envelope = Envelope(place, message.author, message.id, files=message.files, direct=message.direct)
        heard = Incoming(key, incoming.thread_id, message.text, envelope, message.sent_at, MessageState.HEARD)
        if not message.by_app:
            inbox.store(connection, heard)
        shown.store(connection, incoming.thread_id, place, message)
    return with_talk(connection, incoming)


def move(connection: sa.Connection, incoming: Incoming) -> Incoming:
    """Keep a message's new thread and envelope."""
    inbox.update(connection, incoming.number, thread_id=incoming.thread_id, envelope=inbox.to_json(incoming.envelope))
    return with_talk(connection, incoming)


def admit_workflow(connection: sa.Connection, incoming: Incoming, at_once: int) -> bool:
    """False when enough workflows are under way: the message, with its thread, has then been queued behind one.

    Only here is it known that a go-ahead, a revision or a request in plain words starts a workflow.
    """
    serialise(connection, incoming.envelope.place.key)
    serialise(connection, "workflow lanes")
    ours = (rows.c.number == incoming.number) | (rows.c.thread_id == (incoming.thread_id or ""))
    line = connection.execute(rows.select().where(UNFINISHED, ours).order_by(rows.c.number)).all()
    inbox.update(connection, incoming.number, long=True)
    filled = inbox.workflow_lanes(connection, without=[row.number for row in line])
    if len(filled) < at_once or not line or line[0].lane in filled:
        return True
    for row in line:
        inbox.give_job(connection, row.number, filled[0])
    inbox.update(connection, incoming.number, starts=incoming.starts)
    return False


def settle(connection: sa.Connection, incoming: Incoming) -> bool:
    """Close the question to edits. False if it was edited or deleted meanwhile, and then its turn is deleted."""
    same = {"which": incoming.number, "wording": incoming.revision}
    if connection.execute(_SETTLE, same).rowcount:
        return True
    if connection.scalar(sa.select(rows.c.number).where(_UNEDITED), same) is None:  # else another worker finished it
        _delete_turns(connection, incoming.thread_id, [incoming.turn_id])
    return False


def take_back(connection: sa.Connection, number: int) -> Incoming | None:
    """Delete whatever a message's earlier wordings left. Gives the message, if it had any."""
    row = connection.execute(rows.select().where(rows.c.number == number, rows.c.revision > 0)).first()
    if incoming := inbox.from_row(row) if row else None:
        _delete_turns(connection, incoming.thread_id, incoming.earlier_turn_ids)
    return incoming


def _delete_turns(connection: sa.Connection, thread_id: str | None, turn_ids: Sequence[str]) -> None:
    for turn_id in turn_ids:
        delete_unseen(connection, turn_id)
        delete_turn(connection, turn_id)
    delete_files(connection, thread_id, turn_ids)


def finish(connection: sa.Connection, incoming: Incoming, *, spoke: bool) -> bool:
    """Only the key stays, against a repeat; the turn has the text. False unless this wording was settled."""
    if not connection.execute(_FINISH, {"which": incoming.number, "wording": incoming.revision}).rowcount:
        return False
    if incoming.talk:
        connection.execute(inbox.CLOSE.where(*_HEARD), {"thread": incoming.thread_id, "until": incoming.sent_at})
    if spoke and incoming.envelope.unprompted and incoming.thread_id:
        set_muted(connection, incoming.thread_id, False)
    return True


def jobs(connection: sa.Connection) -> set[str]:
    """The jobs that the unfinished messages count on."""
    return set(connection.scalars(sa.select(rows.c.job).where(UNFINISHED)))


def requeue(connection: sa.Connection, lost_jobs: Collection[str]) -> None:
    """New jobs for messages that have lost theirs, as when the tables were copied to another database."""
    strays = rows.select().where(UNFINISHED, rows.c.job.in_(lost_jobs)).order_by(rows.c.number).with_for_update()
    for row in connection.execute(strays).all():
        inbox.give_job(connection, row.number, row.lane)


def depth(connection: sa.Connection) -> tuple[int, float | None]:
    """How many messages are unfinished, and when the oldest of them arrived."""
    query = sa.select(sa.func.count(), sa.func.min(rows.c.received_at)).where(UNFINISHED)
    count, oldest = connection.execute(query).one()
    return count, oldest
