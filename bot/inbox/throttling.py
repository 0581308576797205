"""A question over an hourly limit is held, outside the queue, and joins it when the limit allows."""

import time
from dataclasses import replace
from typing import Literal

import sqlalchemy as sa

from agent.limits.questions import Limit, count_question, is_notice_due, size
from agent.messages import say
from agent.settings.inbox import InboxSettings
from agent.storage.database import Database, serialise
from agent.storage.tables.turns import inbox as rows
from agent.text.language import detect
from bot.chat.posts import Post
from bot.inbox import overheard
from bot.inbox import store as inbox
from bot.inbox.store import Incoming, MessageState
from bot.outbox import store as outbox

Obstacle = Limit | Literal["behind"]
"""An hourly limit, or the asker's earlier questions that are held for one."""

_HELD = rows.c.state == MessageState.HELD
_HAS_HELD = sa.select(sa.exists().where(_HELD, rows.c.asker == sa.bindparam("asker")))
_OLDEST = sa.select(sa.func.min(rows.c.number)).where(_HELD).group_by(rows.c.asker).correlate(None)
_HEADS = rows.select().where(rows.c.number.in_(_OLDEST)).order_by(rows.c.number)


def store_message(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> None:
    """However many of a person's messages are held, they get one notice."""
    envelope = incoming.envelope
    if incoming.state is not MessageState.WAITING:
        inbox.store(connection, incoming)
    elif obstacle := _queue_or_hold(connection, settings, incoming):
        speaks = not envelope.unprompted and (envelope.private or not settings.channel(envelope.place.channel).trial)
        if speaks and obstacle != "behind" and is_notice_due(connection, envelope.author.key, time.time()):
            notice, key = _notice(settings, incoming, obstacle), f"{incoming.key}/held"
            outbox.put(connection, key, envelope.place, notice, thread_id=incoming.thread_id, lifetime=60)


def store_command(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> Post | None:
    """The notice, if it is held. A command or a click leaves no trace in the channel, so each one needs its own."""
    if inbox.state_of(connection, incoming.key):
        return None
    obstacle = _queue_or_hold(connection, settings, incoming)
    return _notice(settings, incoming, obstacle) if obstacle else None


def drop(connection: sa.Connection, thread_id: str, person: str) -> None:
    connection.execute(inbox.CLOSE.where(_HELD, rows.c.thread_id == thread_id, rows.c.asker == person))


async def release_due(db: Database, settings: InboxSettings) -> None:
    """Queue what the limits now allow: each person's oldest in turn, so that nobody's backlog holds up another's."""
    stuck = set[str]()
    while heads := [one for one in await db.read(_oldest_of_each) if one.envelope.author.key not in stuck]:
        full = set[tuple[str, str]]()
        for incoming in heads:
            workspace = (incoming.envelope.place.platform, incoming.envelope.place.workspace)
            limit = "workspace" if workspace in full else await db.write(_release, settings, incoming)
            if limit:
                stuck.add(incoming.envelope.author.key)
            if limit == "workspace":
                full.add(workspace)


def _queue_or_hold(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> Obstacle | None:
    """Nobody waits for an answer that they did not ask for, so such a message is only listened to."""
    envelope = incoming.envelope
    is_behind = not envelope.unprompted and connection.scalar(_HAS_HELD, {"asker": envelope.author.key})
    obstacle: Obstacle | None = "behind" if is_behind else _count(connection, settings, incoming)
    if obstacle and envelope.unprompted:
        overheard.store(connection, incoming)
    elif obstacle:
        inbox.store(connection, replace(incoming, state=MessageState.HELD))
    else:
        inbox.store(connection, incoming, inbox.lane_for(connection, settings, incoming))
    return obstacle


def _notice(settings: InboxSettings, incoming: Incoming, obstacle: Obstacle) -> Post:
    per_hour = 0 if obstacle == "behind" else size(settings, obstacle)
    language = detect(incoming.text[:1000], default=settings.language)
    return Post(say(f"limits.{obstacle}", language, limit=f"{per_hour:,}"))


def _release(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> Limit | None:
    serialise(connection, incoming.envelope.place.key)  # before the counters, as when a message comes in
    still_held = sa.select(rows.c.number).where(rows.c.number == incoming.number, _HELD).with_for_update()
    if connection.scalar(still_held) is None:
        return None
    if limit := _count(connection, settings, incoming):
        return limit
    lane = inbox.lane_for(connection, settings, incoming)
    inbox.give_job(connection, incoming.number, lane, state=MessageState.WAITING, received_at=time.time())
    return None


def _count(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> Limit | None:
    envelope = incoming.envelope
    return count_question(
        connection, settings, envelope.author.key, envelope.place, time.time(), unprompted=envelope.unprompted
    )


def _oldest_of_each(connection: sa.Connection) -> list[Incoming]:
    return [inbox.from_row(row) for row in connection.execute(_HEADS)]
