"""From a stored message to the `Request` that a turn is given."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from agent.core.errors import FootnoteError
from agent.core.request import Asker, ChatMessage, Request
from agent.core.retry import Backoff
from agent.knowledge.access import readable
from agent.runtime.services import Services
from agent.settings import Settings
from agent.storage.database import Database
from agent.text.plain import storable
from bot.chat.events import File, Message
from bot.chat.platform import Platform, Refused, TryAgain
from bot.desk.context import in_time
from bot.inbox import backlog, shown
from bot.inbox.cleaning import cleaned
from bot.inbox.commands import ParsedCommand, parse_message
from bot.inbox.store import Envelope, Incoming
from bot.worker.attachments import read_files

log = logging.getLogger(__name__)

TALK_FILES = 3
LOOKUP_SECONDS = 10
"""A look-up that hangs must not hold up the answer."""
LOOKUP = Backoff(0.4, 2, tries=3)
STANDING = Backoff(0.5, 60, tries=6)
"""A late answer is better than treating a colleague as an outsider."""


def bare_request(settings: Settings, incoming: Incoming) -> Request:
    """What needs no look-up, and so cannot fail. It may read nothing."""
    envelope = incoming.envelope
    as_stored = ParsedCommand(incoming.text, envelope.workflow, envelope.options)
    parsed = as_stored if envelope.workflow or envelope.unprompted else parse_message(incoming.text)
    return Request(
        id=incoming.turn_id,
        text=parsed.text,
        thread_id=incoming.thread_id,
        place=envelope.place,
        user=envelope.author.key,
        collections=frozenset(),
        confirms=envelope.confirms,
        counted=True,
        private=envelope.private,
        unprompted=envelope.unprompted,
        draft=settings.channel(envelope.place.channel).trial and not envelope.private,
        workflow=parsed.workflow,
        options=parsed.options,
        received_at=incoming.received_at,
    )


async def build_request(services: Services, platform: Platform, incoming: Incoming, language: str) -> Request:
    settings = services.settings
    request, envelope = bare_request(settings, incoming), incoming.envelope
    quotes, incoming = shown.apart(incoming)
    borrowed = _borrowed_files(incoming, quotes)
    history, internal, staff, attachments = await asyncio.gather(
        _history(platform, incoming),
        _is_internal(settings, platform, envelope),
        _is_staff(settings, platform, envelope),
        read_files(services, platform, [*envelope.files, *borrowed], request.user, language),
    )
    if settings.tools:
        wanted = any(server.email_argument for server in settings.tools)
        email = await in_time(platform.email(envelope.author), "") if wanted else ""
        request = replace(request, asker=Asker(internal, direct=envelope.direct, email=email))
    collections = readable(settings, request.place, internal=internal, asker=request.user if request.private else None)
    own, others = attachments[: len(envelope.files)], attachments[len(envelope.files) :]
    marked = (
        replace(
            file,
            # An app cannot ask to be forgotten, so its files count as the asker's.
            owner=request.user if said.envelope.by_app else said.envelope.author.key,
            message=said.envelope.message_id,
            aside=said not in quotes,
        )
        for file, said in zip(others, borrowed.values(), strict=True)
    )
    quoted = "\n\n".join(quote.text for quote in quotes if quote.text)
    return replace(
        request, collections=collections, staff=staff, quoted=quoted, history=history, attachments=(*own, *marked)
    )


def _borrowed_files(incoming: Incoming, quotes: Sequence[Incoming]) -> dict[File, Incoming]:
    """Those of its quotes and the latest of the talk, each with its message."""

    def files_of(messages: Sequence[Incoming]) -> list[tuple[File, Incoming]]:
        return [(file, said) for said in messages for file in said.envelope.files]

    room = max(0, TALK_FILES - len(incoming.envelope.files))
    return dict(files_of(incoming.talk[::-1])[:room] + files_of(quotes))


async def with_earlier_talk(db: Database, platform: Platform, incoming: Incoming) -> Incoming:
    """For a thread that the bot is new to: fetch and keep what was said before the mention."""
    envelope = incoming.envelope

    async def look_up() -> list[Message]:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await platform.history(envelope.place, envelope.message_id, backlog.TALK_MESSAGES)

    try:
        earlier = [await cleaned(message) for message in await LOOKUP.retry(look_up)]
    except (TryAgain, Refused, TimeoutError) as error:
        log.warning("What came before the mention cannot be read: %s", str(error) or "it took too long.")
        return incoming
    if envelope.shared:  # a history does not say so, and the other side may not see what a link leads to
        earlier = [replace(message, quotes=()) for message in earlier]
    return await db.write(backlog.add_talk, incoming, earlier)


async def _is_internal(settings: Settings, platform: Platform, envelope: Envelope) -> bool:
    """Looked up only where it matters."""
    if envelope.shared or not (settings.tools or settings.channel(envelope.place.channel).collections is None):
        return False

    async def look_up() -> bool:
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                return await platform.is_internal(envelope.place, envelope.author, direct=envelope.private)
        except TimeoutError:
            raise TryAgain("It took too long.") from None

    try:
        return await STANDING.retry(look_up)
    except TryAgain as error:
        log.warning("The asker could not be looked up, so only public collections are read. %s", error)
        return False


async def _is_staff(settings: Settings, platform: Platform, envelope: Envelope) -> bool:
    """Looked up only where it matters."""
    channel = settings.staff_channel_for(envelope.place)
    if settings.workflows_for != "staff" or not (channel or settings.staff):
        return False
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await platform.is_staff(envelope.author, channel or "", settings.staff)
    except (FootnoteError, TimeoutError) as error:
        log.warning("The asker may start no workflow, since staff cannot be looked up: %s", str(error) or "too slow")
        return False


async def _history(platform: Platform, incoming: Incoming) -> tuple[ChatMessage, ...]:
    talk = incoming.talk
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
