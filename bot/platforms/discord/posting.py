"""Sending, finding, editing and deleting the bot's messages, and opening the threads that hold them."""

import hashlib
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import discord
from discord.http import handle_message_parameters

from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.text.plain import one_line
from agent.text.secrets import mask
from bot.chat.markdown import parse, plain
from bot.chat.platform import TryAgain
from bot.chat.posts import Post
from bot.platforms.discord import components
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import ErrorCode, translated
from bot.platforms.discord.events import readable
from bot.platforms.discord.rendering import clip, content

log = logging.getLogger(__name__)
T = TypeVar("T")

NONCE_SECONDS = 60
"""Discord remembers a nonce for "a few minutes"; this much is relied on."""
CLOCK_SKEW_SECONDS = 5
SEARCHED_MESSAGES = 500
FORUM_POST = Backoff(0.3, 2, tries=5)


class Poster:
    """The part of `Platform` that writes messages."""

    def __init__(self, client: discord.Client, directory: Directory) -> None:
        self._client = client
        self.directory = directory

    async def send(self, place: ConversationRef, part: Post, key: str) -> str:
        async with translated(f"post in channel {place.channel}"):
            try:
                return await self._create(target(place), part, key)
            except discord.NotFound as error:
                if error.code != ErrorCode.UNKNOWN_CHANNEL or target(place) == place.channel:
                    raise
            if await self._open_thread(place):
                return await self._create(place.thread, part, key)
            root = discord.MessageReference(
                message_id=int(place.thread), channel_id=int(place.channel), fail_if_not_exists=False
            )
            return await self._create(place.channel, part, key, reference=root)

    async def find(self, place: ConversationRef, part: Post, key: str, since: float) -> str | None:
        """History carries no nonce, so a part is known by its words and time.

        While the nonce still guards against a miss, no allowance for clocks may admit an earlier, identical post.
        """
        is_recent = time.time() - since < NONCE_SECONDS
        after = datetime.fromtimestamp(since - (0 if is_recent else CLOCK_SKEW_SECONDS), UTC)
        first = discord.Object(discord.utils.time_snowflake(after) - 1)
        words = content(part)

        async def search(channel: str) -> str | None:
            history = self._client.get_partial_messageable(int(channel)).history(limit=SEARCHED_MESSAGES, after=first)
            async for message in history:
                answers = str(message.reference.message_id) if message.reference else ""
                belongs = channel == target(place) or answers == place.thread
                if belongs and message.author.id == self.directory.bot_id and message.content == words:
                    return str(message.id)
            return None

        async with translated(f"read channel {place.channel}"):
            try:
                return await within(place, search)
            except (discord.Forbidden, discord.NotFound):
                return None  # The send that follows has the nonce, and names any remedy.

    async def edit(self, place: ConversationRef, message_id: str, part: Post) -> None:
        async def patch(channel: str) -> None:
            # `PartialMessage.edit` cannot say that previews stay off.
            message = components.message(part)
            flags = discord.MessageFlags(suppress_embeds=message.pop("suppress_embeds"))
            with handle_message_parameters(**message, flags=flags) as parameters:
                await self._client.http.edit_message(channel, message_id, params=parameters)

        async with translated(f"edit its message in channel {place.channel}"):
            await self._change(place, patch)

    async def delete(self, place: ConversationRef, message_id: str) -> None:
        async with translated(f"delete its message in channel {place.channel}"):
            await self._change(place, lambda channel: self._client.http.delete_message(channel, message_id))

    async def _change(self, place: ConversationRef, change: Callable[[str], Awaitable[None]]) -> None:
        try:
            await within(place, change)
        except discord.HTTPException as error:
            if error.code != ErrorCode.THREAD_ARCHIVED:
                raise
            await self._client.http.edit_channel(target(place), archived=False)
            await change(target(place))

    async def _create(self, channel: str, part: Post, key: str, **more: Any) -> str:
        conversation = self._client.get_partial_messageable(int(channel))
        nonce = hashlib.sha256(key.encode()).hexdigest()[:25]

        async def create() -> str:
            try:
                return str((await conversation.send(**components.message(part), nonce=nonce, **more)).id)
            except discord.HTTPException as error:
                if error.code == ErrorCode.POST_NOT_READY:
                    raise TryAgain("The forum post's own first message is still uploading.") from error
                raise

        return await FORUM_POST.retry(create)

    async def _open_thread(self, place: ConversationRef) -> bool:
        """False where the bot may not, and so has to reply in the channel."""
        name = await self._thread_name(place)
        try:
            await self._client.http.start_thread_with_message(
                place.channel, place.thread, name=name, auto_archive_duration=1440
            )
        except discord.HTTPException as error:
            if error.code in (ErrorCode.MISSING_PERMISSION, ErrorCode.WRONG_CHANNEL_TYPE):
                log.warning("No thread can be opened in channel %s. Allow Create Public Threads there.", place.channel)
                return False
            if error.code != ErrorCode.THREAD_EXISTS:
                raise
        return True

    async def _thread_name(self, place: ConversationRef) -> str:
        try:
            root = await self._client.get_partial_messageable(int(place.channel)).fetch_message(int(place.thread))
        except discord.Forbidden:
            return "Footnote"
        guild = await self.directory.guild(int(place.workspace))
        words = plain(parse(mask(readable(root, guild, self.directory.bot_id))[:400]))
        return clip(one_line(words), 80) or "Footnote"


def target(place: ConversationRef) -> str:
    """The id that messages go to. A direct conversation has no threads."""
    return place.thread if place.thread and place.workspace else place.channel


async def within(place: ConversationRef, act: Callable[[str], Awaitable[T]]) -> T:
    """Act in the place's thread or, when that was never opened, in its channel."""
    try:
        return await act(target(place))
    except discord.NotFound as error:
        if error.code != ErrorCode.UNKNOWN_CHANNEL or target(place) == place.channel:
            raise
    return await act(place.channel)
