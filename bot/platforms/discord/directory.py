"""Guilds, channels and members, looked up by REST and remembered briefly."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import discord

from bot.chat.platform import Refused
from bot.platforms.discord.errors import translated
from bot.platforms.discord.settings import DiscordSettings
from bot.platforms.lookups import LookupCache

T = TypeVar("T")
GuildChannel = (
    discord.TextChannel | discord.ForumChannel | discord.VoiceChannel | discord.StageChannel | discord.CategoryChannel
)


class Directory:
    """Every failure is `TryAgain` or `Refused`."""

    def __init__(self, settings: DiscordSettings, client: discord.Client) -> None:
        assert client.user and client.application, "the client has logged in"
        self.bot_id = client.user.id
        self.application = client.application
        self.listed_guilds = settings.discord_guild_ids
        self._client = client
        self._cache = LookupCache()

    @property
    def reads_content(self) -> bool:
        flags = self.application.flags
        return flags.gateway_message_content or flags.gateway_message_content_limited

    def serves(self, guild_id: int) -> bool:
        """Anybody can add a public app to a guild of their own, so it serves only those listed."""
        return str(guild_id) in self.listed_guilds if self.listed_guilds else not self.application.bot_public

    async def served_guilds(self) -> list[int]:
        async def fetch() -> list[int]:
            guilds = self._client.fetch_guilds(limit=None, with_counts=False)
            return [guild.id async for guild in guilds if self.serves(guild.id)]

        return await self._remembered("list its servers", fetch)

    async def guild(self, guild_id: int) -> discord.Guild:
        return await self._remembered(f"see server {guild_id}", lambda: self._client.fetch_guild(guild_id))

    async def channel(self, channel_id: int | str) -> GuildChannel | discord.Thread:
        if not str(channel_id).isdecimal():
            raise Refused(f'"{channel_id}" is not a Discord channel id. Use Copy Channel ID, in developer mode.')
        channel = await self._remembered(
            f"see channel {channel_id}", lambda: self._client.fetch_channel(int(channel_id))
        )
        if isinstance(channel, discord.abc.PrivateChannel):
            raise Refused(f"Channel {channel_id} is a direct conversation. Name a channel of the server.")
        return channel

    async def channel_with_roles(self, channel_id: int | str) -> GuildChannel:
        """The channel, or a thread's parent, ready for `permissions_for`."""
        channel = await self.channel(channel_id)
        if isinstance(channel, discord.Thread):
            return await self.channel_with_roles(channel.parent_id)
        channel.guild = await self.guild(channel.guild.id)
        return channel

    async def member(self, guild_id: int, user_id: int) -> discord.Member | None:
        guild = await self.guild(guild_id)

        async def fetch() -> discord.Member | None:
            try:
                return await guild.fetch_member(user_id)
            except discord.NotFound:
                return None

        return await self._remembered(f"look up member {user_id} of {guild_id}", fetch)

    async def is_member(self, user_id: int) -> bool:
        """Of any guild that is served."""
        for guild_id in await self.served_guilds():
            if await self.member(guild_id, user_id):
                return True
        return False

    async def user(self, user_id: int) -> discord.User:
        return await self._remembered(f"look up user {user_id}", lambda: self._client.fetch_user(user_id))

    async def _remembered(self, doing: str, fetch: Callable[[], Awaitable[T]]) -> T:
        async def look_up() -> T:
            async with translated(doing):
                return await fetch()

        return await self._cache.get(doing, look_up)
