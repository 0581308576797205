"""Slack's `Adapter`."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING

from agent.core.errors import UsageError
from bot.chat.events import Receiver
from bot.platforms.slack.manifest import EVENTS_PATH
from bot.platforms.slack.settings import SlackSettings

if TYPE_CHECKING:
    from bot.platforms.slack.listener import SlackListener
    from bot.platforms.slack.platform import SlackPlatform

ROUTES: tuple[str, ...] = (EVENTS_PATH,)
PRIVATE_THREADS = False


def owns_channel(channel: str) -> bool:
    return not channel.isdigit()


def check_settings(settings: SlackSettings, *, lacks_port: bool) -> None:
    if not settings.slack_bot_token and (settings.slack_app_token or settings.slack_signing_secret):
        given = "SLACK_APP_TOKEN" if settings.slack_app_token else "SLACK_SIGNING_SECRET"
        raise UsageError(f"{given} is set, but SLACK_BOT_TOKEN is not. Set it to the app's xoxb- token.")
    by_http = settings.slack_signing_secret and not settings.slack_app_token
    if by_http and lacks_port:
        raise UsageError("Slack by HTTP needs a port to listen on. Set PORT, or SLACK_APP_TOKEN for Socket Mode.")


@asynccontextmanager
async def open_platform(settings: SlackSettings) -> AsyncIterator["SlackPlatform"]:
    await asyncio.to_thread(importlib.import_module, "bot.platforms.slack.listener")
    from bot.platforms.slack.platform import signed_in

    async with signed_in(settings) as platform:
        yield platform


def listen(
    settings: SlackSettings, platform: "SlackPlatform", receiver: Receiver
) -> AbstractAsyncContextManager["SlackListener"]:
    from bot.platforms.slack.listener import listening

    return listening(settings, platform, receiver)
