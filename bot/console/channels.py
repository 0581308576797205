"""The chat channels that a viewer serves, by name."""

import asyncio
from collections.abc import Iterable

import sqlalchemy as sa
from cachetools import TTLCache

from agent.core.request import ConversationRef
from agent.storage.tables.conversations import threads
from bot.console.visit import Visit
from bot.desk.context import in_time
from bot.platforms import ADAPTERS

RECENT_THREADS = 5000

_names: TTLCache[tuple[object, str], str] = TTLCache(4096, 600)


async def known_channels(visit: Visit) -> dict[ConversationRef, str]:
    """Those with settings of their own or a recent conversation. An admin, who sets what each reads, gets them all."""
    recent = sa.select(threads.c.place).where(~threads.c.private).order_by(threads.c.active_at.desc())
    keys = await visit.db.read(lambda connection: connection.scalars(recent.limit(RECENT_THREADS)).all())
    places = {
        channel: ConversationRef(name, "", channel)
        for channel in visit.console.settings.channels
        for name, adapter in ADAPTERS.items()
        if adapter.owns_channel(channel)
    }
    places |= {
        place.channel: ConversationRef(place.platform, place.workspace, place.channel)
        for place in map(ConversationRef.from_key, keys)
        if place.in_chat
    }
    own = [place for place in places.values() if visit.viewer.admin or visit.viewer.reads(place)]
    names = await channel_names(visit, own)
    return dict(sorted(((place, names[place.channel]) for place in own), key=lambda pair: pair[1]))


async def channel_names(visit: Visit, places: Iterable[ConversationRef]) -> dict[str, str]:
    """By channel id. The id itself, where the platform does not say in time."""

    async def name(channel: str, place: ConversationRef) -> str:
        if not place.in_chat:
            return "the API" if place.platform == "api" else "the terminal"
        if not (platform := visit.console.desk.platforms.get(place.platform)):
            return f"#{channel}"
        if (found := _names.get((platform, channel))) is None:
            found = _names[platform, channel] = await in_time(platform.channel_name(channel), channel)
        return f"#{found}"

    distinct = {place.channel: place for place in places}
    return dict(zip(distinct, await asyncio.gather(*(name(*pair) for pair in distinct.items())), strict=True))
