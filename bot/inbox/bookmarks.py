"""How far each conversation has been read, for catching up on what was written while the bot was away."""

import time
from dataclasses import replace

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.storage.database import built_once, insert
from agent.storage.tables.turns import bookmarks
from bot.chat.events import Message

RECENT_SECONDS = 14 * 24 * 3600
RECENT_PLACES = 200


def advance(connection: sa.Connection, message: Message) -> None:
    """A channel's own message marks the channel as well as the thread beneath it."""
    channel = [replace(message.place, thread="")] if message.opens_thread and message.place.thread else []
    mark = {"message_id": message.id, "sent_at": message.sent_at}
    connection.execute(_advance(connection), [mark | {"place": place.key} for place in (message.place, *channel)])


@built_once
def _advance(connection: sa.Connection) -> sa.Executable:
    new = insert(connection, bookmarks)
    return new.on_conflict_do_update(
        index_elements=[bookmarks.c.place],
        set_={"message_id": new.excluded.message_id, "sent_at": new.excluded.sent_at},
        where=bookmarks.c.sent_at <= new.excluded.sent_at,
    )


def recent(connection: sa.Connection, platform: str) -> list[tuple[ConversationRef, str]]:
    """Newest first."""
    marks = bookmarks.select().where(bookmarks.c.place.startswith(f"{platform}:"))
    rows = connection.execute(marks.order_by(bookmarks.c.sent_at.desc()).limit(RECENT_PLACES))
    return [(ConversationRef.from_key(row.place), row.message_id) for row in rows]


def prune(connection: sa.Connection) -> None:
    connection.execute(bookmarks.delete().where(bookmarks.c.sent_at < time.time() - RECENT_SECONDS))
