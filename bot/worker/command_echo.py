"""Showing a command's question, which nobody else has seen, so that the answer has something to stand beneath."""

from dataclasses import replace

import sqlalchemy as sa

from agent.messages import say
from agent.settings.inbox import InboxSettings
from agent.storage.database import Database
from agent.text.markdown import quoted
from agent.text.plain import escape, storable
from bot.chat.ephemeral import ephemeral_place
from bot.chat.platform import Platform
from bot.chat.posts import Post
from bot.inbox import backlog
from bot.inbox.store import Incoming, conversation
from bot.outbox import store as outbox
from bot.outbox.delivery import PATIENCE, Delivery

SHOWN_CHARS = 1500


async def post_question(
    settings: InboxSettings, db: Database, delivery: Delivery, platform: Platform, incoming: Incoming, language: str
) -> Incoming:
    """The message as it now stands: in the thread beneath its question, or ephemeral where the bot may not post."""
    envelope, key = incoming.envelope, f"{incoming.key}/question"
    name = envelope.author.name or storable(await platform.display_name(envelope.author))
    shown = incoming.text if len(incoming.text) <= SHOWN_CHARS else incoming.text[:SHOWN_CHARS] + "…"
    opening = say(f"chat.asked_{envelope.workflow or 'ask'}", language, name=escape(name))
    post = Post(f"{opening}\n\n{quoted(shown)}")
    await delivery.send(key, envelope.place, post, thread_id=incoming.thread_id, lifetime=0, patience=PATIENCE)
    return await db.write(_move_to_thread, settings, incoming, key)


def _move_to_thread(connection: sa.Connection, settings: InboxSettings, incoming: Incoming, key: str) -> Incoming:
    question, envelope = outbox.get(connection, key), replace(incoming.envelope, command=False)
    if question and question.shown:
        root = question.message_ids[0]
        place = envelope.place if incoming.thread_id else replace(envelope.place, thread=root)
        envelope = replace(envelope, place=place, message_id=root, response="")
    else:
        outbox.discard(connection, key)
        envelope = replace(envelope, place=ephemeral_place(envelope.place, envelope.author), joins=False)
    thread_id = conversation(connection, settings, envelope)
    outbox.attach(connection, key, thread_id)
    return backlog.move(connection, replace(incoming, thread_id=thread_id, envelope=envelope))
