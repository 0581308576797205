"""Which stored conversation a place belongs to."""

import time
import uuid
from typing import Any

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.storage.database import insert_new, serialise
from agent.storage.tables.conversations import threads

NEVER_JOINED = -1.0
"""The `created_at` of a thread that the bot only keeps something from."""

_JOINED = threads.select().where(threads.c.created_at != NEVER_JOINED)
_LATEST = _JOINED.filter_by(place=sa.bindparam("place")).order_by(threads.c.created_at.desc()).limit(1)
_UPDATE = threads.update().filter_by(id=sa.bindparam("which"))


def terminal_place(name: str) -> ConversationRef:
    return ConversationRef("terminal", "", "", name)


def find_thread(connection: sa.Connection, place: ConversationRef) -> sa.Row[*tuple[Any, ...]] | None:
    """The place's latest conversation."""
    return connection.execute(_LATEST, {"place": place.key}).first()


def thread_for(
    connection: sa.Connection,
    place: ConversationRef,
    asker: str,
    *,
    private: bool,
    idle_seconds: float | None = None,
    now: float | None = None,
) -> str:
    """The place's `thread_id`. A new conversation begins when the last has been idle for `idle_seconds`."""
    now = time.time() if now is None else now
    serialise(connection, place.key)
    thread = find_thread(connection, place)
    if thread and (idle_seconds is None or now - thread.active_at < idle_seconds):
        _update(connection, thread.id, active_at=max(now, thread.active_at))
        return str(thread.id)
    thread_id = f"{place.key}#{uuid.uuid4().hex[:8]}" if thread else place.key
    insert_new(
        connection, threads, id=thread_id, place=place.key, asker=asker, private=private, created_at=now, active_at=now
    )
    return thread_id


def thread_to_file_under(connection: sa.Connection, place: ConversationRef, asker: str, *, private: bool) -> str:
    """A `thread_id` by which what is kept from this place can be erased. The bot does not join the talk by it."""
    if thread := find_thread(connection, place):
        return str(thread.id)
    thread_id = f"{place.key}#kept"
    insert_new(
        connection,
        threads,
        id=thread_id,
        place=place.key,
        asker=asker,
        private=private,
        created_at=NEVER_JOINED,
        active_at=time.time(),
    )
    return thread_id


def resolve_thread(connection: sa.Connection, name: str) -> str | None:
    """The conversation that an operator means: by its `--thread` name, its whole id, or the platform's thread id."""
    for match in (
        threads.c.place == terminal_place(name).key,
        threads.c.id == name,
        threads.c.place.endswith(f":{name}", autoescape=True),
    ):
        latest = sa.select(threads.c.id).where(match).order_by(threads.c.created_at.desc())
        if name and (found := connection.scalar(latest)):
            return str(found)
    return None


def count_threads(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(threads)) or 0


def get_thread(connection: sa.Connection, thread_id: str) -> sa.Row[*tuple[Any, ...]] | None:
    return connection.execute(threads.select().filter_by(id=thread_id)).first()


def set_muted(connection: sa.Connection, thread_id: str, muted: bool) -> None:
    _update(connection, thread_id, muted=muted)


def mark_confidential(connection: sa.Connection, thread_id: str, topic: str) -> None:
    _update(connection, thread_id, confidential_topic=topic)


def confidential_topic(connection: sa.Connection, thread_id: str | None) -> str:
    """Empty for an ordinary conversation."""
    return connection.scalar(sa.select(threads.c.confidential_topic).filter_by(id=thread_id)) or ""


def request_stop(connection: sa.Connection, thread_id: str) -> None:
    _update(connection, thread_id, stop_at=time.time())


def stop_requested(connection: sa.Connection, thread_id: str, since: float) -> bool:
    stop_at = connection.scalar(sa.select(threads.c.stop_at).where(threads.c.id == thread_id))
    return stop_at is not None and stop_at >= since


def _update(connection: sa.Connection, thread_id: str, **values: object) -> None:
    connection.execute(_UPDATE, {"which": thread_id} | values)
