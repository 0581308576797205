"""Downloading a question's files."""

from urllib.parse import urlsplit

import aiohttp
from discord.http import Route

from agent.core.retry import retry_after
from agent.providers.proxy import proxy_for
from bot.chat.events import File
from bot.chat.platform import Refused, TryAgain
from bot.platforms.discord.errors import translated
from bot.platforms.downloads import read_at_most

FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")


async def download(file: File, max_bytes: int) -> bytes:
    """The links are signed, so the token is never sent."""
    if urlsplit(file.url).hostname not in (*FILE_HOSTS, urlsplit(Route.BASE).hostname):
        raise Refused(f"{file.name} is not stored on Discord. Attach the file itself.")
    async with (
        translated(f"download {file.name}"),
        aiohttp.ClientSession() as session,
        session.get(file.url, proxy=proxy_for(file.url), allow_redirects=False) as response,
    ):
        if response.status >= 500 or response.status == 429:
            cause = f"Discord could not serve {file.name} ({response.status})."
            raise TryAgain(f"{cause} Try again shortly.", retry_after(response.headers))
        if response.status != 200:
            raise Refused(f"Discord no longer serves {file.name} ({response.status}). Attach it again.")
        return await read_at_most(response, max_bytes)
