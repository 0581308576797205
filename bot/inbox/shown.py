"""Words that are shown in a thread although nobody said them there: quoted messages, and other apps' posts.

Each is stored as talk under its own author, so that `forget` finds it, and is closed with the rest of the talk.
"""

from dataclasses import replace

import sqlalchemy as sa

from agent.conversations.threads import find_thread
from agent.core.request import ConversationRef
from agent.storage.tables.turns import inbox as rows
from bot.chat.events import Message
from bot.inbox import store as inbox
from bot.inbox.store import Envelope, Incoming, MessageState

MAX_QUOTES = 5

_MARK = "/shown"
IS_SHOWN = rows.c.key.contains(_MARK)


def store(connection: sa.Connection, thread_id: str | None, place: ConversationRef, message: Message) -> None:
    """The message's quotes, and the message itself if it is an app's."""
    own, *keys = _keys(inbox.message_key(message.place, message.id))
    for key, said in [*([(own, message)] if message.by_app else []), *zip(keys, message.quotes, strict=False)]:
        envelope = Envelope(place, said.author, said.id, files=said.files, direct=message.direct, by_app=said.by_app)
        inbox.store(connection, Incoming(key, thread_id, said.text, envelope, message.sent_at, MessageState.HEARD))


def add_late(connection: sa.Connection, message: Message) -> None:
    """Slack may unfurl a link to a message a moment after the question came. That counts as an edit."""
    key = inbox.message_key(message.place, message.id)
    if not inbox.state_of(connection, _keys(key)[1]):
        edited = (
            rows.update()
            .where(rows.c.key == key, rows.c.state.in_(inbox.OPEN_TO_EDITS))
            .values(revision=rows.c.revision + 1)
        )
        if row := connection.execute(edited.returning(rows.c.thread_id)).first():
            store(connection, row.thread_id, message.place, message)


def close(connection: sa.Connection, place: ConversationRef, message_id: str) -> None:
    """What a deleted message showed goes with it, and so do its copies. A turn that has read them begins again."""
    own, fetched = (_keys(inbox.message_key(place, id_)) for id_ in (message_id, f"earlier-{message_id}"))
    thread = find_thread(connection, place)
    asking = sa.select(rows.c.thread_id).where(rows.c.state.in_((MessageState.HELD, MessageState.WAITING)))
    nearby = rows.c.thread_id.in_([thread.id] if thread else []) | rows.c.thread_id.in_(asking.correlate(None))
    copies = nearby & (rows.c.envelope["message_id"].as_string() == message_id)
    heard = inbox.CLOSE.where(rows.c.state == MessageState.HEARD, rows.c.key.in_([*own, *fetched]) | copies)
    for row in connection.execute(heard.returning(rows.c.thread_id, rows.c.sent_at)).all():
        begun = rows.update().filter_by(thread_id=row.thread_id, state=MessageState.WAITING, long=False)
        begun = begun.where(rows.c.starts > 0, rows.c.sent_at >= row.sent_at)
        connection.execute(begun.values(revision=rows.c.revision + 1))


def apart(incoming: Incoming) -> tuple[tuple[Incoming, ...], Incoming]:
    """What the message itself quotes, and the message with the rest of its talk. That has nothing twice."""
    keys = _keys(incoming.key)
    quotes = tuple(said for said in incoming.talk if said.key in keys)
    talk: dict[str, Incoming] = {}
    for said in incoming.talk:
        if said.key not in keys:
            talk.setdefault(said.envelope.message_id or said.key, said)
    return quotes, replace(incoming, talk=tuple(talk.values()))


def _keys(key: str) -> list[str]:
    return [f"{key}{_MARK}{number}" for number in range(MAX_QUOTES + 1)]
