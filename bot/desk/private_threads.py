"""Threads with fewer readers than their channel. Only the platform knows which they are."""

import asyncio
from collections.abc import Iterable

from cachetools import TTLCache

from agent.core.request import ConversationRef
from bot.desk.context import DeskContext, in_time
from bot.platforms import ADAPTERS

AT_ONCE = 10

_known: TTLCache[tuple[object, str], bool] = TTLCache(20_000, 86_400)


async def private_among(context: DeskContext, places: Iterable[ConversationRef]) -> set[str]:
    """Their keys. A thread counts as private while its platform does not say."""
    slots = asyncio.Semaphore(AT_ONCE)

    async def is_private(place: ConversationRef) -> bool:
        if not (platform := context.platforms.get(place.platform)):
            return True
        if (found := _known.get((platform, place.key))) is None:
            async with slots:
                found = await in_time(platform.is_secluded(place), None)
            if found is not None:
                _known[platform, place.key] = found
        return found is not False

    possible = {one.key: one for one in places if one.thread and one.in_chat and ADAPTERS[one.platform].PRIVATE_THREADS}
    answers = await asyncio.gather(*map(is_private, possible.values()))
    return {key for key, private in zip(possible, answers, strict=True) if private}
