"""The reaction that shows that the bot is at work on a message."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from agent.core.retry import Backoff
from bot.chat.platform import Refused, TryAgain
from bot.platforms.slack.api import Api

log = logging.getLogger(__name__)

WORKING = "eyes"
REMOVAL = Backoff(1, 120, tries=10)


class Reactions:
    """Slack lets 50 be added in a minute but only 20 removed, so none is added while a removal has to wait."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._overdue: set[tuple[str, str]] = set()

    def shown(self, channel: str, message_id: str) -> AbstractAsyncContextManager[None]:
        if self._overdue:
            return nullcontext()
        return self._api.background.alongside(partial(self._show, channel, message_id))

    async def _show(self, channel: str, message_id: str, finished: asyncio.Event) -> None:
        """It removes the reaction even when adding failed: a worker that died may have left it there."""

        async def react(method: Callable[..., Awaitable[AsyncSlackResponse]]) -> None:
            await self._api.call("react", method(channel=channel, timestamp=message_id, name=WORKING))

        async def remove() -> None:
            try:
                await react(self._api.client.reactions_remove)
            except TryAgain:
                self._overdue.add((channel, message_id))
                raise

        try:
            await react(self._api.client.reactions_add)
        except (Refused, TryAgain) as error:
            log.debug("%s", error)
        await finished.wait()
        try:
            await REMOVAL.retry(remove)
        except (Refused, TryAgain) as error:
            log.debug("%s", error)
        finally:
            self._overdue.discard((channel, message_id))
