"""Discord's `Adapter`."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING

from bot.chat.events import Receiver
from bot.platforms.discord.settings import DiscordSettings

if TYPE_CHECKING:
    from bot.platforms.discord.listener import DiscordListener
    from bot.platforms.discord.platform import DiscordPlatform

ROUTES: tuple[str, ...] = ()
PRIVATE_THREADS = True


def owns_channel(channel: str) -> bool:
    return channel.isdigit()


def check_settings(settings: DiscordSettings, *, lacks_port: bool) -> None:
    """The bot token is all that Discord needs."""


@asynccontextmanager
async def open_platform(settings: DiscordSettings) -> AsyncIterator["DiscordPlatform"]:
    await asyncio.to_thread(importlib.import_module, "bot.platforms.discord.platform")
    from bot.platforms.discord.client import logged_in
    from bot.platforms.discord.platform import DiscordPlatform

    async with logged_in(settings) as client:
        yield DiscordPlatform(settings, client)


def listen(
    settings: DiscordSettings, platform: "DiscordPlatform", receiver: Receiver
) -> AbstractAsyncContextManager["DiscordListener"]:
    from bot.platforms.discord.listener import DiscordListener

    return DiscordListener(settings, platform.directory, receiver).running()
