"""Discord by REST."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import discord

from agent.core.findings import Finding
from agent.core.request import ConversationRef
from bot.chat.events import File, Message, Person
from bot.chat.platform import PAGING, Refused, TryAgain
from bot.chat.posts import Post
from bot.platforms.discord import forums
from bot.platforms.discord.checks import check
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import ErrorCode, translated
from bot.platforms.discord.events import NAME, place_of, read
from bot.platforms.discord.files import download
from bot.platforms.discord.follow_ups import follow_up
from bot.platforms.discord.posting import Poster, target, within
from bot.platforms.discord.rendering import split_post
from bot.platforms.discord.settings import DiscordSettings

T = TypeVar("T")

TYPING_SECONDS = 8
"""Typing shows for ten."""
ACKNOWLEDGED_WITHIN = 10


class DiscordPlatform(Poster):
    def __init__(self, settings: DiscordSettings, client: discord.Client) -> None:
        super().__init__(client, Directory(settings, client))
        self._solved_tag = settings.discord_solved_tag

    def split(self, post: Post) -> Sequence[Post]:
        return split_post(post)

    async def direct(self, person: Person) -> ConversationRef:
        async with translated("open a direct conversation"):
            channel = await self._client.http.start_private_message(person.id)
        return ConversationRef(NAME, "", str(channel["id"]))

    async def respond(self, response: str, part: Post, *, private: bool) -> None:
        interaction_id, _, token = response.partition(":")
        webhook = discord.Webhook.partial(self.directory.application.id, token, client=self._client)
        # A partial webhook takes no proxy from its client, and only an application's may send privately.
        webhook.type, webhook.proxy = discord.WebhookType.application, self._client.http.proxy
        async with translated("answer a command"):
            try:
                await follow_up(webhook, part, private=private)
            except discord.NotFound as error:
                age = time.time() - discord.utils.snowflake_time(int(interaction_id)).timestamp()
                if error.code == ErrorCode.UNKNOWN_WEBHOOK and age < ACKNOWLEDGED_WITHIN:
                    raise TryAgain("The gateway has not acknowledged that command yet.") from error
                raise

    @asynccontextmanager
    async def working(self, place: ConversationRef, message_id: str) -> AsyncIterator[None]:
        typing = asyncio.create_task(self._keep_typing(place))
        try:
            yield
        finally:
            typing.cancel()

    async def link(self, place: ConversationRef) -> str | None:
        return f"https://discord.com/channels/{place.workspace}/{target(place)}" if place.workspace else None

    async def locate(self, channel: str) -> ConversationRef:
        found = await self.directory.channel(channel)
        return await place_of(found, self.directory, found.guild.id)

    async def is_secluded(self, place: ConversationRef) -> bool:
        if target(place) == place.channel:
            return False
        try:
            return (await self.directory.channel(place.thread)).type is discord.ChannelType.private_thread
        except Refused:  # A message that the bot left alone has no thread. A private thread grows from no message.
            with suppress(Refused):
                async with translated(f"read channel {place.channel}"):
                    await self._client.http.get_message(place.channel, place.thread)
                return False
            return True  # When in doubt, the smaller audience.

    async def is_private(self, place: ConversationRef) -> bool:
        return await self.is_secluded(place)

    async def is_public(self, place: ConversationRef) -> bool:
        channel = await self.directory.channel_with_roles(place.channel)
        return channel.permissions_for(channel.guild.default_role).view_channel and not await self.is_secluded(place)

    async def history(self, place: ConversationRef, before: str, limit: int) -> list[Message]:
        guild_id = int(place.workspace) if place.workspace else None
        found: list[discord.Message] = []
        async with translated(f"read channel {place.channel}"):
            with suppress(discord.NotFound):
                thread = self._client.get_partial_messageable(int(target(place)))
                end = discord.Object(int(before)) if before.isdecimal() else None
                found = [message async for message in thread.history(limit=max(limit, 100), before=end)]
            if target(place) not in (place.channel, before, *(str(message.id) for message in found)):
                # The message that a thread grew from stays in the channel. A forum has no messages of its own.
                with suppress(discord.NotFound, discord.Forbidden):
                    channel = await self.directory.channel(place.channel)
                    if isinstance(channel, discord.TextChannel):
                        found.append(await channel.fetch_message(int(place.thread)))
        messages = [await read(message, self.directory, guild_id) for message in found]
        return [message for message in messages if message][:limit][::-1]

    async def past_threads(self, channel: ConversationRef, since: float) -> AsyncIterator[tuple[ConversationRef, str]]:
        async def get(request: Callable[[], Awaitable[T]]) -> T:
            async with translated(f"list the threads of channel {channel.channel}"):
                return await request()

        http, before = self._client.http, None
        page: Any = await PAGING.retry(partial(get, partial(http.get_active_threads, channel.workspace)))
        while True:
            for thread in sorted(page["threads"], key=lambda thread: -int(thread["id"])):
                is_open = thread["type"] != discord.ChannelType.private_thread.value
                is_recent = discord.utils.snowflake_time(int(thread["id"])).timestamp() >= since
                if thread["parent_id"] == channel.channel and is_open and is_recent:
                    yield replace(channel, thread=thread["id"]), thread.get("last_message_id") or ""
            if "has_more" in page:  # after the active threads, the archived ones come in pages
                if not (page["has_more"] and page["threads"]):
                    return
                before = page["threads"][-1]["thread_metadata"]["archive_timestamp"]
                if datetime.fromisoformat(before).timestamp() < since:
                    return
            archived = partial(http.get_public_archived_threads, channel.channel, before, 100)
            page = await PAGING.retry(partial(get, archived))

    async def download(self, file: File, max_bytes: int) -> bytes:
        return await download(file, max_bytes)

    async def display_name(self, person: Person) -> str:
        with suppress(TryAgain, Refused, ValueError):
            member = await self.directory.member(int(person.workspace), int(person.id)) if person.workspace else None
            return (member or await self.directory.user(int(person.id))).display_name
        return person.name or person.id

    async def channel_name(self, channel: str) -> str:
        return (await self.directory.channel(channel)).name

    async def email(self, person: Person) -> str:
        return ""

    async def is_internal(self, place: ConversationRef, person: Person, *, direct: bool) -> bool:
        if place.workspace:
            return self.directory.serves(int(place.workspace))
        try:
            return await self.directory.is_member(int(person.id))
        except Refused:
            return False

    async def is_staff(self, person: Person, staff_channel: str, staff: Sequence[str]) -> bool:
        if person.id in staff:
            return True
        # The list is shared with Slack, whose ids are not numbers.
        if named := {int(entry) for entry in staff if entry.isdecimal()}:
            guild_id = int(person.workspace or (await self.directory.channel(staff_channel)).guild.id)
            member = await self.directory.member(guild_id, int(person.id))
            return bool(member and named & {role.id for role in member.roles})
        if staff or not staff_channel:
            return False
        channel = await self.directory.channel_with_roles(staff_channel)
        member = await self.directory.member(channel.guild.id, int(person.id))
        return bool(member and channel.permissions_for(member).view_channel)

    async def members(self, channel: str) -> list[str]:
        """Listing them takes a privileged intent."""
        return []

    async def check(self, staff_channels: Sequence[str], staff: Sequence[str] = ()) -> list[Finding]:
        return await check(self.directory, staff_channels)

    async def forum_post(self, place: ConversationRef) -> Message | None:
        return await forums.opening(self.directory, place)

    async def tag_solved(self, place: ConversationRef) -> None:
        await forums.tag(self._client, place, self._solved_tag)

    async def check_forum(self, channel: str) -> list[Finding]:
        return await forums.check(self.directory, channel, self._solved_tag)

    async def _keep_typing(self, place: ConversationRef) -> None:
        with suppress(TryAgain, Refused):
            while True:
                async with translated("show that it is typing"):
                    await within(place, self._client.http.send_typing)
                await asyncio.sleep(TYPING_SECONDS)
