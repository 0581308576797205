"""Receiving from Slack: by Socket Mode when there is an app token, otherwise by signed HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from slack_bolt.adapter.starlette.async_handler import to_async_bolt_request, to_starlette_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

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

    async def handle(self, request: Request) -> Response:
        """Serves `/slack/events`. The signature is checked first, since Bolt parses a body before it checks."""
        if self._verifier is None:
            return PlainTextResponse("SLACK_SIGNING_SECRET is not set, so nothing is taken by HTTP.", 404)
        if not self._verifier.is_valid_request(body := await request.body(), request.headers):
            log.warning(
                "Refused a wrong or stale signature. If Slack sent it, check SLACK_SIGNING_SECRET and the clock."
            )
            return PlainTextResponse("The signature is wrong or stale.", 401)
        try:
            bolt_request = to_async_bolt_request(request, body)
        except (ValueError, LookupError, TypeError, AttributeError):
            return PlainTextResponse("The body is not a Slack payload.", 400)
        return to_starlette_response(await self._app.async_dispatch(bolt_request))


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
