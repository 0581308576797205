"""Discord: events in, rendering, sending."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `footnote manifest` needs only the invite link, so discord.py loads on first use.
    from agent.settings import Settings
    from bot.chat.events import Receiver
    from bot.platforms.discord.listener import DiscordListener
    from bot.platforms.discord.platform import DiscordPlatform


@asynccontextmanager
async def open_platform(settings: "Settings") -> AsyncIterator["DiscordPlatform"]:
    """Discord by REST alone."""
    from bot.platforms.discord.client import logged_in
    from bot.platforms.discord.platform import DiscordPlatform

    async with logged_in(settings) as client:
        yield DiscordPlatform(settings, client)


@asynccontextmanager
async def listen(
    settings: "Settings", platform: "DiscordPlatform", receiver: "Receiver"
) -> AsyncIterator["DiscordListener"]:
    from bot.platforms.discord.listener import DiscordListener

    async with DiscordListener(settings, platform.directory, receiver).running() as listener:
        yield listener
