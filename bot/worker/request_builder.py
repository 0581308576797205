"""From a stored message to the `Request` that a turn is given. Whatever limits a turn is decided here."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.core.request import ChatMessage, Request
from agent.core.retry import Backoff
from agent.knowledge.access import readable
from agent.limits.budgets import Standing
from agent.settings import Settings
from agent.storage.database import Database
from agent.text.plain import storable
from bot.chat.events import Message
from bot.chat.platform import Platform, Refused, TryAgain
from bot.inbox import backlog
from bot.inbox import store as inbox
from bot.inbox.cleaning import cleaned
from bot.inbox.commands import ParsedCommand, read_order
from bot.inbox.store import Envelope, Incoming, Lanes, State
from bot.worker.attachments import read_files
from bot.worker.budgeting import budget_standing, within_budget

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 10
"""A look-up that hangs must not hold up the answer."""
LOOKUP = Backoff(0.4, 2, tries=3)


def bare_request(settings: Settings, incoming: Incoming) -> Request:
    """What needs no look-up, and so cannot fail. It may read nothing."""
    envelope = incoming.envelope
    as_stored_turn = ParsedCommand(incoming.text, envelope.workflow, envelope.options)
    order = as_stored_turn if envelope.workflow or envelope.unprompted else read_order(incoming.text)
    return Request(
        id=incoming.turn_id,
        text=order.text,
        thread_id=incoming.thread_id,
        place=envelope.place,
        user=envelope.author.key,
        collections=frozenset(),
        private=envelope.private,
        unprompted=envelope.unprompted,
        draft=settings.channel(envelope.place.channel).trial and not envelope.private,
        workflow=order.workflow,
        options=order.options,
        received_at=incoming.received_at,
    )


async def build_request(
    settings: Settings, db: Database, platform: Platform, incoming: Incoming, language: str
) -> Request:
    request, envelope = bare_request(settings, incoming), incoming.envelope

    async def budget_and_history() -> tuple[Request, tuple[ChatMessage, ...]]:
        if envelope.joins:
            await db.write(_keep, incoming, await _said_before(platform, envelope))
        standing, talk = await db.read(_standing_and_talk, settings, incoming)
        return await asyncio.gather(
            within_budget(settings, db, platform, incoming, request, standing, language),
            _history(platform, incoming, talk),
        )

    (request, history), internal, attachments = await asyncio.gather(
        budget_and_history(),
        _is_internal(platform, envelope),
        read_files(platform, envelope.files, megabytes=settings.attachment_megabytes, language=language),
    )
    collections = readable(settings, request.place, internal=internal, asker=request.user if request.private else None)
    return replace(request, collections=collections, history=history, attachments=attachments)


async def _is_internal(platform: Platform, envelope: Envelope) -> bool:
    if envelope.shared:
        return False
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await platform.is_internal(envelope.place, envelope.author, direct=envelope.private)
    except TimeoutError:
        log.warning("The asker's standing could not be looked up in time, so only public collections are read.")
        return False


def _standing_and_talk(
    connection: sa.Connection, settings: Settings, incoming: Incoming
) -> tuple[Standing, list[Incoming]]:
    return budget_standing(connection, settings, incoming), backlog.talk_before(connection, incoming)


async def _history(platform: Platform, incoming: Incoming, talk: Sequence[Incoming]) -> tuple[ChatMessage, ...]:
    others = {said.envelope.author.id: said.envelope.author for said in talk}
    others.pop(incoming.envelope.author.id, None)
    names = {person.id: person.name or person.id for person in others.values()}
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            for person in others.values():
                names[person.id] = person.name or storable(await platform.display_name(person))
    except TimeoutError:
        log.info("Some names could not be looked up in time.")
    return tuple(ChatMessage("user", said.text, names.get(said.envelope.author.id, "")) for said in talk if said.text)


async def _said_before(platform: Platform, envelope: Envelope) -> list[Message]:
    async def look_up() -> list[Message]:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await platform.history(envelope.place, envelope.message_id, backlog.TALK_MESSAGES)

    try:
        return [await cleaned(message) for message in await LOOKUP.retry(look_up)]
    except (TryAgain, Refused, TimeoutError) as error:
        log.warning("What came before the mention cannot be read: %s", str(error) or "it took too long.")
        return []


def _keep(connection: sa.Connection, incoming: Incoming, earlier: Sequence[Message]) -> None:
    """Under keys of their own, since one of them may be a mention whose event has yet to arrive."""
    for message in earlier:
        key = inbox.message_key(message.place, f"earlier-{message.id}")
        envelope = Envelope(incoming.envelope.place, message.author, message.id, direct=message.direct)
        heard = Incoming(key, incoming.thread_id, message.text, envelope, message.sent_at, State.HEARD)
        inbox.store(connection, heard, Lanes())
