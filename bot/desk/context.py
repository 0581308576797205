"""What every part of the desk needs: the database, the platforms, the staff channels and who counts as staff."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.messages import say
from agent.providers.embeddings import Embedder
from agent.settings.desk import DeskSettings
from agent.storage.database import Database
from agent.support.actions import Refusal
from agent.text.plain import storable
from bot.chat.events import Click, Person
from bot.chat.platform import Platform, Refused, TryAgain
from bot.chat.posts import Post
from bot.inbox.store import Incoming
from bot.outbox.delivery import Delivery

log = logging.getLogger(__name__)

T = TypeVar("T")

MISSING_CHANNEL = Backoff(1, 300)

LOOKUP_SECONDS = 2.0
CLICK_SECONDS = 2.4
"""For all of a click's look-ups together. It must be acknowledged within three."""
click_deadline = ContextVar("click_deadline", default=math.inf)


@dataclass(frozen=True)
class DeskContext:
    settings: DeskSettings
    db: Database
    platforms: Mapping[str, Platform]
    delivery: Delivery
    embedder: Embedder
    queue_turn: Callable[[sa.Connection, Incoming], Post | None]
    """Within the limits on questions. Gives a notice when the turn must wait."""
    _located: dict[str, ConversationRef] = field(default_factory=dict)
    _missing: dict[str, tuple[int, float]] = field(default_factory=dict)

    def say(self, key: str, /, **values: object) -> str:
        """In staff's language."""
        return say(key, self.settings.language, **values)

    async def staff_place(self, place: ConversationRef) -> ConversationRef | None:
        """The staff channel for this place. None when it has none, or that channel cannot be found just now."""
        channel = self.settings.staff_channel_for(place)
        return await self.locate(place.platform, channel) if channel else None

    async def locate(self, platform_name: str, channel: str) -> ConversationRef | None:
        if (platform := self.platforms.get(platform_name)) is None:
            return None
        failures, retry_at = self._missing.get(channel, (0, 0.0))
        if channel not in self._located and time.monotonic() >= retry_at:
            try:
                self._located[channel] = await platform.locate(channel)
            except (Refused, TryAgain) as error:
                if not failures:
                    log.warning("The staff channel %s cannot be used, so its posts are kept: %s", channel, error)
                self._missing[channel] = (failures + 1, time.monotonic() + MISSING_CHANNEL.delay(failures + 1))
        return self._located.get(channel)

    async def link(self, place: ConversationRef) -> str | None:
        try:
            return await self.platforms[place.platform].link(place)
        except (Refused, TryAgain):
            return None

    async def name_of(self, person: Person) -> str:
        name = await self.platforms[person.platform].display_name(person)
        return storable(person.name if name == person.id and person.name else name)

    async def is_staff(self, person: Person, place: ConversationRef) -> bool:
        """Whether they are staff for conversations in that place."""
        channel = self.settings.staff_channel_for(place)
        named = self.settings.staff_named_for(channel)
        if person.platform != place.platform or not (channel or (named and not place.confidential)):
            return False
        return await self.platforms[place.platform].is_staff(person, channel or "", named)

    async def staff_member(self, click: Click, place: ConversationRef) -> Actor:
        """Whoever clicked, provided that they are staff."""
        try:
            async with asyncio.timeout(_seconds_left()):
                allowed, name = await asyncio.gather(self.is_staff(click.author, place), self.name_of(click.author))
        except (FootnoteError, TimeoutError) as error:
            log.warning("A click was refused, since staff could not be looked up: %s", str(error) or "it took too long")
            raise Refusal("desk.staff_unknown") from None
        if not allowed:
            raise Refusal("desk.staff_only")
        return Actor(click.author.key, name)


async def in_time(lookup: Awaitable[T], otherwise: T) -> T:
    """For a look-up that a click can do without."""
    try:
        return await asyncio.wait_for(lookup, _seconds_left())
    except (FootnoteError, TimeoutError):
        return otherwise


def _seconds_left() -> float:
    return min(LOOKUP_SECONDS, click_deadline.get() - time.monotonic())


def person_of(key: str) -> Person:
    return Person(*key.split(":", 2))
