"""The connection to Slack's Web API. It never repeats a request: only the caller knows whether that is safe."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from agent.providers.proxy import proxy_for
from bot.chat.platform import TryAgain
from bot.platforms.background import BackgroundTasks
from bot.platforms.slack.errors import failure

# Below this level the SDKs log whole payloads, and so what people wrote.
SDK_LOG = logging.getLogger("bot.platforms.slack.sdk")
SDK_LOG.setLevel(logging.ERROR)

TIMEOUT_SECONDS = 30
CLOSING_SECONDS = 2
MAX_PAGES = 50

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class BotUser:
    """Whose token it is."""

    team: str
    enterprise: str | None
    user: str
    bot: str
    url: str
    has_pane: bool = False
    """The app is declared as an agent, so each direct message starts a thread."""


class Api:
    def __init__(self, session: aiohttp.ClientSession, background: BackgroundTasks, token: str, url: str) -> None:
        self.session = session
        self.client = AsyncWebClient(token, base_url=url, session=session, retry_handlers=[], logger=SDK_LOG)
        self.client.proxy = proxy_for(url)  # The SDK would take HTTPS_PROXY even to loopback.
        self.background = background

    async def call(self, doing: str, request: Awaitable[AsyncSlackResponse]) -> AsyncSlackResponse:
        """Raises only `TryAgain` and `Refused`. `doing` completes "Slack refused to …"."""
        with reaching(doing):
            try:
                return await request
            except SlackApiError as error:
                reply = error.response
                if not isinstance(reply, AsyncSlackResponse):
                    raise failure(doing, 502, {}, {}) from None
                body = reply.data if isinstance(reply.data, dict) else {}
                raise failure(doing, reply.status_code, body, reply.headers) from None

    async def pages(
        self, doing: str, method: Callable[..., Awaitable[AsyncSlackResponse]], field: str, **arguments: object
    ) -> list[Any]:
        items: list[Any] = []
        cursor = None
        for _ in range(MAX_PAGES):
            reply = await self.call(doing, method(cursor=cursor, limit=999, **arguments))
            items += reply.get(field) or []
            if not (cursor := (reply.get("response_metadata") or {}).get("next_cursor")):
                break
        return items


@asynccontextmanager
async def open_api(token: str, url: str) -> AsyncIterator[Api]:
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)) as session,
        BackgroundTasks(grace=CLOSING_SECONDS) as background,
    ):
        yield Api(session, background, token, url)


@contextmanager
def reaching(doing: str) -> Iterator[None]:
    """The error's own text is left out, since it may hold a URL that works as a credential."""
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        cause = f"Slack could not be reached to {doing} ({type(error).__name__})."
        raise TryAgain(f"{cause} Check the network, any proxy, and SLACK_API_URL if it is set.") from None
