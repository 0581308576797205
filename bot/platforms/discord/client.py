"""A logged-in discord.py client."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from agent.core.errors import UsageError
from agent.providers.proxy import proxy_for
from bot.chat.platform import TryAgain
from bot.platforms.discord.errors import REFUSED_TOKEN, translated
from bot.platforms.discord.settings import DiscordSettings

API_URL = "https://discord.com/api/v10"
GATEWAY_URL = "wss://gateway.discord.gg/"
SILENCE_SECONDS = 60.0
"""A socket that carries nothing for this long is dead. Discord asks for a heartbeat about every 41 s."""


@asynccontextmanager
async def logged_in(settings: DiscordSettings, intents: discord.Intents | None = None) -> AsyncIterator[discord.Client]:
    if not settings.discord_bot_token:
        raise UsageError("DISCORD_BOT_TOKEN is not set. Copy it from the Bot page of Discord's developer portal.")
    token = settings.discord_bot_token.get_secret_value().strip().removeprefix("Bot ")
    if not (token.isascii() and token.isprintable()):
        raise UsageError(REFUSED_TOKEN)
    _configure_library(settings)
    client = discord.Client(
        intents=intents or discord.Intents(guilds=True),
        allowed_mentions=discord.AllowedMentions.none(),
        proxy=proxy_for(Route.BASE),
        max_messages=None,
        max_ratelimit_timeout=30,
        heartbeat_timeout=SILENCE_SECONDS,
        guild_ready_timeout=0.25,
    )
    async with client:
        try:
            async with translated("log in"):
                await client.login(token)
        except discord.LoginFailure:
            raise UsageError(REFUSED_TOKEN) from None
        except (TypeError, KeyError):
            raise TryAgain(f"{Route.BASE} did not answer as Discord does. Check DISCORD_API_URL.") from None
        yield client
    await asyncio.sleep(0)  # Lets aiohttp close its sockets.


def _configure_library(settings: DiscordSettings) -> None:
    """discord.py keeps all of these for the whole process."""
    api = yarl.URL((settings.discord_api_url or API_URL).rstrip("/"))
    # A token meant for another endpoint must not reach Discord's own gateway.
    beside_api = api.with_scheme("wss" if api.scheme == "https" else "ws").with_path("/gateway")
    gateway = GATEWAY_URL if api.host == "discord.com" else beside_api
    Route.BASE = str(api)
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.discord_gateway_url or gateway)
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    logging.getLogger("discord").setLevel(logging.WARNING)  # Its debug lines hold message text.
