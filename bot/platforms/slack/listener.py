"""Receiving from Slack: by Socket Mode when there is an app token, otherwise by signed HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier

from agent.core.errors import UsageError
from bot.chat.events import Receiver
from bot.platforms.slack.app import build_app
from bot.platforms.slack.checks import NO_TRANSPORT
from bot.platforms.slack.manifest import EVENTS_PATH
from bot.platforms.slack.platform import SlackPlatform
from bot.platforms.slack.settings import SlackSettings
from bot.platforms.slack.sockets import Socket

log = logging.getLogger(__name__)


class SlackListener:
    def __init__(self, app: AsyncApp, signing_secret: str, socket: Socket | None, kept: asyncio.Future[None]) -> None:
        self._app = app
        self._verifier = SignatureVerifier(signing_secret) if signing_secret else None
        self._socket = socket
        self._kept = kept
        self.routes = {EVENTS_PATH: self.handle}

    @property
    def connected(self) -> bool:
        return not self._kept.done() and (self._socket is None or self._socket.connected)

    async def wait(self) -> None:
        await asyncio.shield(self._kept)

    async def handle(self, request: web.Request) -> web.Response:
        """Serves `/slack/events`. The signature is checked first, since Bolt parses a body before it checks."""
        if self._verifier is None:
            return web.Response(status=404, text="SLACK_SIGNING_SECRET is not set, so nothing is taken by HTTP.")
        if not self._verifier.is_valid_request(await request.read(), request.headers):
            log.warning(
                "Refused a wrong or stale signature. If Slack sent it, check SLACK_SIGNING_SECRET and the clock."
            )
            return web.Response(status=401, text="The signature is wrong or stale.")
        try:
            bolt_request = await to_bolt_request(request)
        except (ValueError, LookupError, TypeError, AttributeError):
            return web.Response(status=400, text="The body is not a Slack payload.")
        return await to_aiohttp_response(await self._app.async_dispatch(bolt_request))


@asynccontextmanager
async def listening(
    settings: SlackSettings, platform: SlackPlatform, receiver: Receiver
) -> AsyncIterator[SlackListener]:
    """A refused app token raises at once. An outage does not: `connected` is false until it has passed."""
    secret = settings.slack_signing_secret.get_secret_value().strip() if settings.slack_signing_secret else ""
    if not settings.slack_app_token and not secret:
        raise UsageError(NO_TRANSPORT)
    app = build_app(platform.api, platform.me, receiver, secret)
    token = settings.slack_app_token
    socket = Socket(app, platform.api, token.get_secret_value()) if token else None
    kept = asyncio.create_task(socket.keep()) if socket else asyncio.get_running_loop().create_future()
    try:
        if socket:
            kept.add_done_callback(lambda _: socket.tried.set())
            await socket.tried.wait()
            if kept.done():
                kept.result()
        yield SlackListener(app, secret, socket, kept)
    finally:
        kept.cancel()
        await asyncio.gather(kept, return_exceptions=True)
