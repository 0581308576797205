"""A question over an hourly limit is held, outside the queue, and joins it when the limit allows."""

import time
from dataclasses import replace

import sqlalchemy as sa

from agent.limits.questions import Limit, count_question, is_notice_due, size
from agent.messages import say
from agent.settings import Settings
from agent.storage.database import Database, serialise
from agent.storage.tables.turns import inbox as rows
from agent.text.language import detect
from bot.chat.posts import Post
from bot.inbox import store as inbox
from bot.inbox.store import Incoming, Lanes, State
from bot.outbox import store as outbox

_HELD = rows.c.state == State.HELD


def store_message(connection: sa.Connection, settings: Settings, incoming: Incoming) -> None:
    """However many of a person's messages are held, they get one notice."""
    envelope, now = incoming.envelope, time.time()
    if incoming.state is not State.WAITING:
        inbox.store(connection, incoming, _lanes(settings))
    elif envelope.unprompted:  # nobody asked the bot, so nobody waits for it
        over = count_question(connection, settings, envelope.author.key, envelope.place, now, unprompted=True)
        inbox.store(connection, replace(incoming, state=State.HEARD) if over else incoming, _lanes(settings))
    else:
        was_waiting = _is_waiting(connection, incoming)
        notice = _store(connection, settings, incoming, behind_others=was_waiting)
        speaks = envelope.private or not settings.channel(envelope.place.channel).trial
        if notice and speaks and not was_waiting and is_notice_due(connection, envelope.author.key, now):
            key = f"{incoming.key}/held"
            outbox.put(connection, key, envelope.place, notice, thread_id=incoming.thread_id, lifetime=60)


def store_command(connection: sa.Connection, settings: Settings, incoming: Incoming) -> Post | None:
    """The notice, if it is held. A command or a click leaves no trace in the channel, so each one needs its own."""
    if inbox.state_of(connection, incoming.key):
        return None
    return _store(connection, settings, incoming, behind_others=_is_waiting(connection, incoming))


def drop(connection: sa.Connection, thread_id: str, person: str) -> None:
    theirs = rows.update().where(_HELD, rows.c.thread_id == thread_id, rows.c.asker == person)
    connection.execute(theirs.values(state=State.DONE, text=""))


async def release_due(db: Database, settings: Settings) -> None:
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


def _store(connection: sa.Connection, settings: Settings, incoming: Incoming, *, behind_others: bool) -> Post | None:
    limit = "behind" if behind_others else _count(connection, settings, incoming)
    inbox.store(connection, replace(incoming, state=State.HELD) if limit else incoming, _lanes(settings))
    if limit is None:
        return None
    per_hour = 0 if limit == "behind" else size(settings, limit)
    language = detect(incoming.text[:1000], default=settings.language)
    return Post(say(f"limits.{limit}", language, limit=f"{per_hour:,}"))


def _release(connection: sa.Connection, settings: Settings, incoming: Incoming) -> Limit | None:
    serialise(connection, incoming.envelope.place.key)  # before the counters, as when a message comes in
    still_held = sa.select(rows.c.number).where(rows.c.number == incoming.number, _HELD).with_for_update()
    if connection.scalar(still_held) is None:
        return None
    if limit := _count(connection, settings, incoming):
        return limit
    inbox.release(connection, incoming, _lanes(settings))
    return None


def _count(connection: sa.Connection, settings: Settings, incoming: Incoming) -> Limit | None:
    return count_question(connection, settings, incoming.envelope.author.key, incoming.envelope.place, time.time())


def _is_waiting(connection: sa.Connection, incoming: Incoming) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_HELD, rows.c.asker == incoming.envelope.author.key))))


def _oldest_of_each(connection: sa.Connection) -> list[Incoming]:
    oldest = sa.select(sa.func.min(rows.c.number)).where(_HELD).group_by(rows.c.asker).correlate(None)
    found = connection.execute(rows.select().where(rows.c.number.in_(oldest)).order_by(rows.c.number))
    return [inbox.from_row(row) for row in found]


def _lanes(settings: Settings) -> Lanes:
    return Lanes(settings.turns_per_user, settings.workflows_at_once)
