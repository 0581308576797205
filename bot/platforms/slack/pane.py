"""The assistant pane's status line and suggested prompts. Both are best effort."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import partial

from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.storage.locks import KeyedLock
from bot.chat.platform import Refused, TryAgain
from bot.platforms.slack.api import Api
from bot.platforms.slack.reactions import Reactions

log = logging.getLogger(__name__)

CLEARING = Backoff(1, 60, tries=6)
"""A reply does not end the status by itself."""


class Status:
    def __init__(self, api: Api, reactions: Reactions) -> None:
        self._api = api
        self._reactions = reactions
        self._in_order = KeyedLock()

    def shown(self, place: ConversationRef, message_id: str) -> AbstractAsyncContextManager[None]:
        return self._api.background.alongside(partial(self._show, place, message_id))

    async def _show(self, place: ConversationRef, message_id: str, finished: asyncio.Event) -> None:
        async def set_to(status: str) -> None:
            method = self._api.client.agents_sessions_setStatus
            await self._api.call(
                "show a status", method(channel_id=place.channel, thread_ts=place.thread, status=status)
            )

        async with self._in_order(place.key):  # or one turn's end would clear the next one's status
            try:
                await set_to("processing")
            except TryAgain as error:  # it may have been set all the same
                log.debug("%s", error)
            except Refused:  # as in a workspace whose plan has no agents
                async with self._reactions.shown(place.channel, message_id):
                    await finished.wait()
                return
            await finished.wait()
            try:
                await CLEARING.retry(partial(set_to, "active"))
            except (Refused, TryAgain) as error:
                log.debug("%s", error)


async def suggest(api: Api, channel: str, prompts: Mapping[str, str]) -> None:
    """With no thread named, they are shown at the top of the person's messages with the bot."""
    listed = [{"title": title, "message": message} for title, message in prompts.items()]
    request = api.client.assistant_threads_setSuggestedPrompts(channel_id=channel, prompts=listed)
    await api.call("suggest prompts", request)
