"""Sending, finding, editing and deleting the bot's messages, and opening the threads that hold them."""

import hashlib
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

import discord

from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.text.plain import one_line
from agent.text.secrets import mask
from bot.chat.markdown import parse, plain
from bot.chat.platform import Refused, TryAgain
from bot.chat.posts import Post
from bot.platforms.discord import components
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import ErrorCode, explained, translated
from bot.platforms.discord.events import readable
from bot.platforms.discord.rendering import clip, content

log = logging.getLogger(__name__)
T = TypeVar("T")

NONCE_SECONDS = 60
"""Discord remembers a nonce for "a few minutes"; this much is relied on."""
CLOCK_SKEW_SECONDS = 5
SEARCHED_MESSAGES = 500
FORUM_POST = Backoff(0.3, 2, tries=5)
PLAIN_NAME = "Footnote"

_FORBIDDEN = (ErrorCode.MISSING_ACCESS, ErrorCode.MISSING_PERMISSION)
_NO_THREAD = (
    *_FORBIDDEN,
    ErrorCode.WRONG_CHANNEL_TYPE,
    ErrorCode.TOO_MANY_THREADS,
    ErrorCode.TOO_MANY_ANNOUNCEMENT_THREADS,
    ErrorCode.TITLE_BLOCKED,
)


class Poster:
    """The part of `Platform` that writes messages."""

    def __init__(self, client: discord.Client, directory: Directory) -> None:
        self._client = client
        self.directory = directory

    async def send(self, place: ConversationRef, part: Post, key: str) -> str:
        async with translated(f"post in channel {place.channel}"):
            if target(place) == place.channel:
                return await self._create(place.channel, part, key)
            if sent := await self._send_in_thread(place, part, key):
                return sent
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
            # Where it cannot look, the send that follows has the nonce, and names any remedy.
            with suppress(discord.Forbidden, discord.NotFound):
                if found := await within(place, search):
                    return found
                if target(place) != place.channel and await self._is_public_thread(place):
                    return await search(place.channel)
        return None

    async def edit(self, place: ConversationRef, message_id: str, part: Post) -> None:
        async def patch(channel: str) -> None:
            with components.edit(part) as parameters:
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

    async def _send_in_thread(self, place: ConversationRef, part: Post, key: str) -> str | None:
        """None where the bot may not, and so has to reply in the channel."""
        try:
            try:
                return await self._create(place.thread, part, key)
            except discord.NotFound as error:
                if error.code != ErrorCode.UNKNOWN_CHANNEL:
                    raise
            is_open = await self._open_thread(place, await self._thread_name(place))
            return await self._create(place.thread, part, key) if is_open else None
        except discord.Forbidden as error:
            if error.code not in _FORBIDDEN or not await self._is_public_thread(place):
                raise
            log.warning("%s", explained(error, f"post in a thread of channel {place.channel}"))
            return None

    async def _is_public_thread(self, place: ConversationRef) -> bool:
        """Whether its words may go to its channel instead. A forum takes no messages of its own."""
        try:
            thread, parent = await self.directory.channel(place.thread), await self.directory.channel(place.channel)
        except Refused:
            return False
        return thread.type is not discord.ChannelType.private_thread and isinstance(parent, discord.TextChannel)

    async def _open_thread(self, place: ConversationRef, name: str) -> bool:
        try:
            await self._client.http.start_thread_with_message(
                place.channel, place.thread, name=name, auto_archive_duration=1440
            )
        except discord.HTTPException as error:
            if error.code == ErrorCode.TITLE_BLOCKED and name != PLAIN_NAME:
                return await self._open_thread(place, PLAIN_NAME)
            if error.code in _NO_THREAD:
                log.warning("%s", explained(error, f"open a thread in channel {place.channel}"))
                return False
            if error.code != ErrorCode.THREAD_EXISTS:
                raise
        return True

    async def _thread_name(self, place: ConversationRef) -> str:
        try:
            root = await self._client.get_partial_messageable(int(place.channel)).fetch_message(int(place.thread))
        except discord.Forbidden:
            return PLAIN_NAME
        guild = await self.directory.guild(int(place.workspace))
        words = plain(parse(mask(readable(root, guild, self.directory.bot_id))[:400]))
        return clip(one_line(words), 80) or PLAIN_NAME


def target(place: ConversationRef) -> str:
    """The id that messages go to. A direct conversation has no threads."""
    return place.thread if place.thread and place.workspace else place.channel


async def within(place: ConversationRef, act: Callable[[str], Awaitable[T]]) -> T:
    """Act in the place's thread or, when the thread or the message is not there, in its channel.

    A forum has no messages of its own, so its refusal only confirms that the message is gone.
    """
    try:
        return await act(target(place))
    except discord.NotFound as error:
        if target(place) == place.channel:
            raise
        missing = error
    try:
        return await act(place.channel)
    except discord.HTTPException as error:
        raise (missing if error.status == 400 and missing.code == ErrorCode.UNKNOWN_MESSAGE else error) from None
