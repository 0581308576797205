"""Private threads and group messages, which staff do not read. Only the platform knows which they are."""

import asyncio
from collections.abc import Iterable

from cachetools import TTLCache

from agent.core.request import ConversationRef
from bot.desk.context import DeskContext, in_time
from bot.platforms import with_same_readers

AT_ONCE = 10

_known: TTLCache[tuple[object, str], bool] = TTLCache(20_000, 86_400)


async def private_among(context: DeskContext, places: Iterable[ConversationRef]) -> set[str]:
    """Their keys. A place counts as private while its platform does not say."""
    slots = asyncio.Semaphore(AT_ONCE)

    async def is_private(place: ConversationRef) -> bool:
        if not (platform := context.platforms.get(place.platform)):
            return bool(place.thread)  # a channel is shown, since only the operator signs in without a token
        if (found := _known.get((platform, place.key))) is None:
            async with slots:
                found = await in_time(platform.is_private(place), None)
            if found is not None:
                _known[platform, place.key] = found
        return found is not False

    audiences = {one.key: with_same_readers(one) for one in places if one.in_chat}
    distinct = {one.key: one for one in audiences.values()}
    answers = dict(zip(distinct, await asyncio.gather(*map(is_private, distinct.values())), strict=True))
    return {key for key, audience in audiences.items() if answers[audience.key]}
