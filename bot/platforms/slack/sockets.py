"""Socket Mode, kept alive. A connection that ends is replaced by a wholly new client, never reused."""

import asyncio
import logging
import time
from contextlib import suppress

from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from agent.core.errors import UsageError
from agent.core.retry import Backoff
from agent.providers.proxy import proxy_for
from bot.chat.platform import Refused, TryAgain
from bot.platforms.slack.api import CLOSING_SECONDS, Api
from bot.platforms.slack.errors import SlackRefusal

log = logging.getLogger(__name__)

# The client logs a traceback, with the socket's ticket in it, at each failed attempt. `Socket` logs one line instead.
_SILENT = logging.Logger("bot.platforms.slack.sockets.sdk", logging.CRITICAL)

PING_SECONDS = 5.0
"""A socket that has been silent this long is pinged, and is dead when half as long again brings no reply."""
WATCH_SECONDS = 0.2
CONNECT_SECONDS = 10
SETTLED_SECONDS = 10
"""A connection that ends sooner than this counts as a failed attempt."""
RECONNECT = Backoff(0.5, 30)
_REMEDY = (
    "Turn on Socket Mode, and set SLACK_APP_TOKEN to an xapp- token with connections:write "
    "from the app's Basic Information page."
)


async def socket_url(api: Api, app_token: str) -> str:
    token = app_token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Refused(f"SLACK_APP_TOKEN is not a token. {_REMEDY}")
    try:
        reply = await api.call("open a socket", api.client.apps_connections_open(app_token=token))
    except SlackRefusal as refusal:
        raise Refused(f"Slack refused to open a socket ({refusal.code}). {_REMEDY}") from None
    return str(reply["url"])


class _Connection(SocketModeClient):
    """One socket's life. Left to itself, the SDK's client retries one spent URL for ever."""

    def __init__(self, app: AsyncApp, api: Api, app_token: str, url: str) -> None:
        super().__init__(app_token, logger=_SILENT, web_client=api.client, ping_interval=PING_SECONDS)
        self.wss_uri = url
        self.proxy = proxy_for(url)
        self.socket_mode_request_listeners.append(self._dispatch)
        self._app = app
        self._spent = False
        self._storing: set[asyncio.Task[None]] = set()

    @property
    def is_open(self) -> bool:
        return self.current_session is not None and not self.current_session.closed and not self.stale

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        """The SDK calls this when Slack announces a refresh, and when it finds the socket closed or stale."""
        self._spent = True

    async def ended(self) -> None:
        # The SDK has no signal for a socket that is cut without a closing frame.
        while self.is_open and not self._spent:  # noqa: ASYNC110
            await asyncio.sleep(WATCH_SECONDS)

    async def finish(self) -> None:
        """Events that are being stored get a moment to be acknowledged."""
        try:
            if self._storing:
                await asyncio.wait(self._storing, timeout=CLOSING_SECONDS)
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSING_SECONDS):
                    await self.disconnect()  # type: ignore[no-untyped-call]
            await self.close()  # type: ignore[no-untyped-call]

    async def _dispatch(self, _: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        """The SDK runs this in a task of its own for each event."""
        if task := asyncio.current_task():
            self._storing.add(task)
            task.add_done_callback(self._storing.discard)
        await send_async_response(self, request, await run_async_bolt_app(self._app, request), time.time())


class Socket:
    def __init__(self, app: AsyncApp, api: Api, app_token: str) -> None:
        self._app = app
        self._api = api
        self._token = app_token
        self._connection: _Connection | None = None
        self.tried = asyncio.Event()
        """Set once the first attempt has connected, or failed in a way that may pass."""

    @property
    def connected(self) -> bool:
        return self._connection is not None and self._connection.is_open

    async def keep(self) -> None:
        """Runs until cancelled, or until Slack refuses the token."""
        failures = 0
        try:
            while True:
                try:
                    lasted = await self._serve()
                    failures = 0 if lasted > SETTLED_SECONDS else failures + 1
                    pause = RECONNECT.delay(failures) if failures else 0
                    log.info("Slack's socket ended. Opening another.")
                except TryAgain as error:
                    failures += 1
                    pause = RECONNECT.delay(failures, error.after)
                    log.warning("%s The next attempt is in %.1f s.", error, pause)
                    self.tried.set()
                except Refused as refusal:
                    raise UsageError(str(refusal)) from None
                await asyncio.sleep(pause)
        finally:
            if self._connection:
                await self._connection.finish()

    async def _serve(self) -> float:
        """The old socket closes only once the new one is open, so that a refresh leaves no gap."""
        old, self._connection = self._connection, (new := await self._connect())
        opened = time.monotonic()
        log.info("Connected to Slack by Socket Mode.")
        self.tried.set()
        if old:
            await old.finish()
        await new.ended()
        return time.monotonic() - opened

    async def _connect(self) -> _Connection:
        connection = _Connection(self._app, self._api, self._token, await socket_url(self._api, self._token))
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await connection.connect()  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise TryAgain("Slack's socket did not open. Check that the network and any proxy allow wss://.") from None
        finally:
            if not connection.is_open:
                await connection.finish()
        return connection
