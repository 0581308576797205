"""Overwriting the bot's own posts that showed what was erased."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.numbering import source_lines
from agent.conversations.stored_turns import find_turn
from agent.erasure.stripping import Erased
from agent.messages import say
from agent.support.tickets.store import with_stale_card
from bot.chat.posts import Post
from bot.desk import cards, corrections, digest, retraction, review_mode
from bot.desk.instructions import LIST_KEY
from bot.inbox import unseen
from bot.outbox import store as outbox

ERASED = "erased:"
"""Starts the key of a post that is kept only until the platform shows it."""
TRY_SECONDS = 7 * 86_400


def clear(connection: sa.Connection, gone: Erased, language: str) -> None:
    """A plain answer stays in the chat, and only its stored copy goes."""
    keys = [
        *([] if gone.thread_id else [f"{key}/question" for key in gone.messages]),
        *(answer.post for answer in gone.answers if answer.post),
        *(f"event:{number}{side}" for number in gone.events for side in ("", ":staff")),
    ]
    reviews = [f"{kind}:{answer.number}:" for answer in gone.answers for kind in ("review", "corrected")]
    lists = [LIST_KEY] if gone.whole or gone.tickets or gone.reworded_tickets else []  # they name tickets' questions
    for posted in outbox.lock_all(connection, gone.thread_id, keys, reviews + lists):
        if posted.key in gone.harmless:
            outbox.discard(connection, posted.key)
        elif gone.whole or posted.key.startswith(tuple(lists)) or _shows(posted.key, gone):
            _overwrite(connection, posted, Post(say("privacy.blank", language)))


def redraw(connection: sa.Connection, lists: set[str], language: str) -> None:
    """Cards, lists and digests name questions from other conversations."""
    for ticket in with_stale_card(connection):
        cards.redraw(connection, ticket.number, language)
    for batch in lists:
        corrections.redraw(connection, batch, language)
        unseen.redraw(connection, batch, language)
    digest.discard_all(connection)


def redraw_purged(connection: sa.Connection, trimmed: Sequence[str], language: str) -> None:
    """The replies that a purge erased, those that lost some of their nearest pages, and their tickets' cards."""
    retraction.blank_withdrawn(connection, language)
    for turn in filter(None, (find_turn(connection, turn_id) for turn_id in trimmed)):
        if (posted := outbox.get(connection, turn.id)) and posted.post.footer:
            outbox.edit(connection, turn.id, replace(posted.post, footer=source_lines(turn.reply)))
        review_mode.redraw(connection, turn, language)
    for ticket in with_stale_card(connection):
        cards.redraw(connection, ticket.number, language)


def prune(connection: sa.Connection) -> None:
    outbox.discard_finished(connection, ERASED)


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
        "corrected": {answer.number for answer in gone.answers},
    }
    return (
        rest.partition(":")[0] in map(str, numbers.get(kind, ()))
        or bool({key, rest, re.split("[/~]", key)[0]} & gone.messages)
        or bool({key, rest} & gone.replies)
        or key in (answer.post for answer in gone.answers)
    )


def _overwrite(connection: sa.Connection, posted: outbox.Outgoing, blank: Post) -> None:
    """Under a new key and in no thread, so that it outlives the conversation and nothing draws it again."""
    outbox.discard(connection, posted.key)
    if posted.shown and not posted.response:  # the answer to a command cannot be edited
        outbox.put(connection, ERASED + uuid.uuid4().hex, posted.place, blank, lifetime=TRY_SECONDS, over=posted.shown)
