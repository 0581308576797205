"""Overwriting the bot's own posts that showed what was erased."""

import re
import uuid
from typing import Any

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.erasure.stripping import Erased
from agent.messages import say
from agent.storage.tables.turns import outbox as rows
from agent.support.tickets.store import with_stale_card
from bot.chat.posts import Post
from bot.desk import cards, corrections
from bot.outbox import store as outbox

ERASED = "erased:"
"""Starts the key of a post that is kept only until the platform shows it."""
TRY_SECONDS = 7 * 86_400


def clear(connection: sa.Connection, gone: Erased, language: str) -> None:
    """A plain answer stays in the chat, and only its stored copy goes."""
    questions = [f"{key}/question" for key in gone.messages]
    wanted = sa.or_(
        rows.c.thread_id == gone.thread_id if gone.thread_id else rows.c.key.in_(questions),
        rows.c.key.in_([answer.post for answer in gone.answers if answer.post]),
        *(rows.c.key.startswith(f"review:{answer.number}:") for answer in gone.answers),
        rows.c.key.in_([f"event:{number}{side}" for number in gone.events for side in ("", ":staff")]),
    )
    for row in connection.execute(rows.select().where(wanted).with_for_update()).all():
        if row.key in gone.harmless:
            outbox.discard(connection, row.key)
        elif gone.whole or _shows(row.key, gone):
            _overwrite(connection, row, Post(say("privacy.blank", language)))


def redraw(connection: sa.Connection, lists: set[str], language: str) -> None:
    """Cards, lists and digests name questions from other conversations."""
    for ticket in with_stale_card(connection):
        cards.redraw(connection, ticket.number, language)
    for batch in lists:
        corrections.redraw(connection, batch, language)
    connection.execute(rows.delete().where(rows.c.key.startswith("digest:")))


def prune(connection: sa.Connection) -> None:
    connection.execute(rows.delete().where(rows.c.key.startswith(ERASED), rows.c.due_at.is_(None)))


def _shows(key: str, gone: Erased) -> bool:
    """A key is a message's own, perhaps with a prefix or a suffix, or else a kind of post and a row's number."""
    kind, _, rest = key.partition(":")
    numbers = {
        "card": gone.tickets,
        "reminder": gone.tickets | gone.reworded_tickets,
        "event": gone.events,
        "draft": gone.drafts,
        "correction": gone.changes,
        "review": {answer.number for answer in gone.answers},
    }
    return (
        rest.partition(":")[0] in map(str, numbers.get(kind, ()))
        or bool({key, rest, re.split("[/~]", key)[0]} & gone.messages)
        or bool({key, rest} & gone.replies)
        or key in (answer.post for answer in gone.answers)
    )


def _overwrite(connection: sa.Connection, row: sa.Row[*tuple[Any, ...]], blank: Post) -> None:
    """Under a new key and in no thread, so that it outlives the conversation and nothing draws it again."""
    outbox.discard(connection, row.key)
    if row.shown and not row.response:  # the answer to a command cannot be edited
        key = ERASED + uuid.uuid4().hex
        outbox.put(connection, key, ConversationRef.from_key(row.place), blank, lifetime=TRY_SECONDS)
        connection.execute(rows.update().filter_by(key=key).values(shown=row.shown))
