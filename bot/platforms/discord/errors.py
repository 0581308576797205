"""Discord's errors, as "try again" or as a refusal with its remedy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum

import aiohttp
import discord

from agent.core.retry import retry_after
from bot.chat.platform import Gone, Refused, TryAgain

REQUEST_SECONDS = 45
REFUSED_TOKEN = (
    "Discord refused DISCORD_BOT_TOKEN. Reset the token on the developer portal's Bot page and set it again."
)


class ErrorCode(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_WEBHOOK = 10015
    POST_NOT_READY = 40058
    MISSING_ACCESS = 50001
    DIRECT_MESSAGES_CLOSED = 50007
    MISSING_PERMISSION = 50013
    WRONG_CHANNEL_TYPE = 50024
    THREAD_ARCHIVED = 50083
    NO_SHARED_GUILD = 50278
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005
    TOO_MANY_THREADS = 160006
    TOO_MANY_ANNOUNCEMENT_THREADS = 160007
    TITLE_BLOCKED = 200001


_ALLOW = (
    "In that channel's own permissions, give the bot's role View Channel, Send Messages, Create Public Threads, "
    "Send Messages in Threads, Read Message History and Attach Files."
)
_REMEDIES: dict[int, str] = {
    ErrorCode.UNKNOWN_CHANNEL: "If a setting names that channel, give it the id of one that exists.",
    ErrorCode.MISSING_ACCESS: _ALLOW,
    ErrorCode.MISSING_PERMISSION: _ALLOW,
    ErrorCode.DIRECT_MESSAGES_CLOSED: "That person has to allow direct messages from the server.",
    ErrorCode.NO_SHARED_GUILD: "That person has to join the server again.",
    ErrorCode.THREAD_LOCKED: "Unlock the thread, or give the bot's role Manage Threads.",
    ErrorCode.TOO_MANY_THREADS: "Archive some of the server's threads.",
    ErrorCode.TOO_MANY_ANNOUNCEMENT_THREADS: "Archive some of the server's announcement threads.",
    ErrorCode.TITLE_BLOCKED: "Exempt the bot's role from that AutoMod rule.",
}


@asynccontextmanager
async def translated(doing: str) -> AsyncIterator[None]:
    """`doing` completes "Discord would not let the bot…"."""
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            yield
    except discord.RateLimited as error:
        raise TryAgain(f"Discord's rate limit would not let the bot {doing}.", error.retry_after) from error
    except discord.HTTPException as error:
        raise explained(error, doing) from error
    except (aiohttp.ClientError, OSError) as error:
        cause = f"Discord could not be reached to {doing} ({type(error).__name__})."
        raise TryAgain(f"{cause} Check the network, and DISCORD_API_URL if it is set.") from error


def explained(error: discord.HTTPException, doing: str) -> TryAgain | Refused:
    reason = " ".join(error.text.split())[:200]
    cause = f"Discord would not let the bot {doing} ({error.code or error.status}: {reason})."
    if error.status >= 500 or error.status == 429:
        return TryAgain(f"{cause} Try again shortly.", retry_after(error.response.headers))
    if error.status == 401 and not error.code:
        return Refused(REFUSED_TOKEN)
    if error.code == ErrorCode.UNKNOWN_MESSAGE:
        return Gone(f"{cause} It was deleted.")
    return Refused(f"{cause} {_REMEDIES.get(error.code, 'Run `footnote doctor`.')}")
