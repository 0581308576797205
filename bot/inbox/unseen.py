"""Posts of listening channels that nobody has answered, and the lists that show them to staff."""

import uuid
from collections.abc import Mapping

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.core.request import ConversationRef
from agent.core.route import Route
from agent.messages import say
from agent.storage.database import insert_new
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads, turns
from agent.storage.tables.listening import unseen_posts as posts
from agent.storage.tables.turns import inbox as rows
from agent.support.tickets.store import lock_desk
from agent.text.plain import one_line
from bot.chat.posts import Post
from bot.inbox.shown import IS_SHOWN
from bot.inbox.store import UNFINISHED, Incoming
from bot.outbox import store as outbox

LIST_KEY = "unseen:"
SHOWN_CHARS = 100

_UNLISTED = posts.c.batch.is_(None)
_IN_THREAD = rows.c.thread_id == posts.c.thread_id
_SPOKE = turns.c.kind != "declined"
_IS_CHATTER = turns.c.id.startswith(posts.c.key) & (turns.c.route == Route.NOTED)
_NEEDS_NOBODY = (
    sa.exists().where(_IN_THREAD, rows.c.asker != posts.c.asker, ~IS_SHOWN)
    | sa.exists().where(turns.c.thread_id == posts.c.thread_id, _SPOKE | _IS_CHATTER)
    | sa.exists().where(threads.c.id == posts.c.thread_id, ~NOT_CONFIDENTIAL)
)
_BUSY = sa.exists().where(_IN_THREAD, UNFINISHED)


def watch(connection: sa.Connection, post: Incoming) -> None:
    text, asker = one_line(post.text, SHOWN_CHARS), post.envelope.author.key
    insert_new(connection, posts, key=post.key, thread_id=post.thread_id, asker=asker, text=text, sent_at=post.sent_at)


def reword(connection: sa.Connection, key: str, text: str) -> None:
    connection.execute(posts.update().where(posts.c.key == key, _UNLISTED).values(text=one_line(text, SHOWN_CHARS)))


def drop(connection: sa.Connection, key: str, language: str) -> None:
    """From its list too, if it is on one."""
    if connection.scalar(sa.select(posts.c.key).filter_by(key=key)):
        lock_desk(connection)
        if batch := connection.scalar(posts.delete().filter_by(key=key).returning(posts.c.batch)):
            redraw(connection, batch, language)


def due(connection: sa.Connection, before: float) -> dict[str, ConversationRef]:
    """The places of the posts that have waited since then, by key. Those that need nobody are let go."""
    lock_desk(connection)
    waited = _UNLISTED & (posts.c.sent_at <= before)
    connection.execute(posts.delete().where(waited, _NEEDS_NOBODY))
    found = connection.execute(sa.select(posts.c.key, threads.c.place).join(threads).where(waited, ~_BUSY))
    return {row.key: ConversationRef.from_key(row.place) for row in found}


def add_list(connection: sa.Connection, staff: ConversationRef, links: Mapping[str, str | None], language: str) -> None:
    """Leaves out what another worker has listed, or somebody has answered, while the links were fetched."""
    lock_desk(connection)
    batch, unlisted = uuid.uuid4().hex, posts.update().where(_UNLISTED, ~_NEEDS_NOBODY)
    for key, link in links.items():
        connection.execute(unlisted.where(posts.c.key == key).values(batch=batch, link=link))
    if post := _list(connection, batch, language):
        outbox.put(connection, LIST_KEY + batch, staff, post)


def redraw(connection: sa.Connection, batch: str, language: str) -> None:
    post = _list(connection, batch, language) or Post(say("listening.emptied", language))
    outbox.edit(connection, LIST_KEY + batch, post)


def _list(connection: sa.Connection, batch: str, language: str) -> Post | None:
    listed = connection.execute(posts.select().filter_by(batch=batch).order_by(posts.c.sent_at, posts.c.key))
    lines = [f"- {linked(row.text or say('listening.wordless', language), row.link)}" for row in listed]
    return Post("\n".join([say("listening.heading", language), *lines])) if lines else None
