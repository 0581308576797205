"""What was written while no session was open. Discord replays nothing after a fresh connect."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import timedelta

import discord

from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from bot.chat.platform import Refused, TryAgain
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import translated
from bot.platforms.discord.posting import target

log = logging.getLogger(__name__)

LONGEST_GAP = timedelta(hours=24)
FIRST_START_GAP = timedelta(minutes=10)
MAX_CONVERSATIONS = 300
MAX_MESSAGES = 300
READS_AT_ONCE = 8
BACKOFF = Backoff(1, 30, tries=4)


async def missed(
    client: discord.Client, directory: Directory, bookmarks: Sequence[tuple[ConversationRef, str]], newest_heard: int
) -> list[tuple[discord.Message, int | None]]:
    """Messages with their guilds, oldest first, so that a catch-up cut short leaves no hole behind a bookmark."""
    now = discord.utils.utcnow()
    oldest = discord.utils.time_snowflake(now - LONGEST_GAP)
    marks = {int(target(place)): int(mark) for place, mark in bookmarks if mark.isdecimal()}
    last_up = max([newest_heard, *marks.values()]) or discord.utils.time_snowflake(now - FIRST_START_GAP)
    guilds: dict[int, int | None] = {}
    latest: dict[int, int] = {}
    for place, _ in bookmarks:  # Direct conversations and archived threads are known only from here.
        guild_id = int(place.workspace) if place.workspace else None
        if (conversation := int(target(place))) in marks and (guild_id is None or directory.serves(guild_id)):
            guilds[conversation], latest[conversation] = guild_id, marks[conversation]
    for guild in filter(lambda guild: directory.serves(guild.id), client.guilds):
        channels: list[discord.TextChannel | discord.Thread] = [*guild.text_channels, *guild.threads]
        for channel in channels:
            newest = channel.last_message_id
            has_news = newest is None or newest > max(oldest, marks.get(channel.id, last_up))
            if has_news and _may_read(channel):
                guilds[channel.id], latest[channel.id] = guild.id, newest or marks.get(channel.id, 0)
            else:
                latest.pop(channel.id, None)
    if len(latest) > MAX_CONVERSATIONS:
        log.info("Catching up on the %d most recent of %d Discord conversations.", MAX_CONVERSATIONS, len(latest))
    chosen = sorted(latest, key=latest.__getitem__, reverse=True)[:MAX_CONVERSATIONS]
    reading = asyncio.Semaphore(READS_AT_ONCE)

    async def read(conversation: int) -> list[tuple[discord.Message, int | None]]:
        async with reading:
            messages = await _since(client, conversation, max(oldest, marks.get(conversation, last_up)))
        return [(message, guilds[conversation]) for message in messages]

    pages = await asyncio.gather(*map(read, chosen))
    return sorted((found for page in pages for found in page), key=lambda found: found[0].id)


def _may_read(channel: discord.TextChannel | discord.Thread) -> bool:
    """Refused requests count towards a ban of the host's address, so none is made knowingly."""
    parent = channel.parent if isinstance(channel, discord.Thread) else channel
    return not (parent and channel.guild.me) or parent.permissions_for(channel.guild.me).read_message_history


async def _since(client: discord.Client, conversation: int, after: int) -> list[discord.Message]:
    async def read() -> list[discord.Message]:
        channel = client.get_partial_messageable(conversation)
        async with translated(f"catch up on channel {conversation}"):
            latest = channel.history(limit=MAX_MESSAGES, after=discord.Object(after), oldest_first=False)
            return [message async for message in latest]

    try:
        return await BACKOFF.retry(read)
    except Refused as error:
        log.debug("%s", error)
    except TryAgain as error:
        log.warning("%s Messages written there during the gap go unanswered.", error)
    return []
