"""The gateway socket: its events go to the receiver one at a time, in the order in which they came."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import aiohttp
import discord

from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.storage.outages import retry_during_outage
from bot.chat.events import Message, Receiver
from bot.chat.platform import Handler, Refused, TryAgain
from bot.platforms.background import BackgroundTasks
from bot.platforms.discord import commands
from bot.platforms.discord.backfill import missed
from bot.platforms.discord.checks import WITHOUT_CONTENT
from bot.platforms.discord.client import logged_in
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import REFUSED_TOKEN
from bot.platforms.discord.events import NAME, place_of, read
from bot.platforms.discord.interactions import Interactions
from bot.platforms.discord.settings import DiscordSettings

log = logging.getLogger(__name__)

LONGEST_OUTAGE = 600
"""After this many seconds without a socket, the listener gives up so that the process is restarted."""
DRAIN_SECONDS = 5
RECONNECT = Backoff(1, 60)
LOOKUP = Backoff(0.1, 30, tries=6)
AUTHENTICATION_FAILED = 4004


class DiscordListener:
    def __init__(self, settings: DiscordSettings, directory: Directory, receiver: Receiver) -> None:
        self.connected = False
        self._settings = settings
        self.routes: dict[str, Handler] = {}
        self._directory = directory
        self._receiver = receiver
        self._events: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()
        self._background = BackgroundTasks()
        self._outage = asyncio.timeout(LONGEST_OUTAGE)
        self._newest_heard = 0
        self._unserved: set[int] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["DiscordListener"]:
        async with self._background:
            self._connection = asyncio.create_task(self._connect_or_give_up())
            self._background.start(self._dispatch())
            try:
                yield self
            finally:
                with suppress(TimeoutError):  # What is left is found by the next backfill.
                    await asyncio.wait_for(self._events.join(), DRAIN_SECONDS)
                self._connection.cancel()
                await asyncio.gather(self._connection, return_exceptions=True)

    async def wait(self) -> None:
        await asyncio.shield(self._connection)

    async def _connect_or_give_up(self) -> None:
        try:
            async with self._outage:
                await self._stay_connected()
        except TimeoutError:
            cause = f"Discord's gateway has been unreachable for {LONGEST_OUTAGE:g} s."
            raise FootnoteError(f"{cause} Check the network, and DISCORD_GATEWAY_URL if it is set.") from None
        finally:
            self.connected = False

    async def _stay_connected(self) -> None:
        """discord.py resumes by itself. When it stops, the next try gets a new client: a closed one never works."""
        with_content, failures = True, 0
        while True:
            intents = discord.Intents(guilds=True, messages=True, message_content=with_content)
            try:
                async with logged_in(self._settings, intents) as client:
                    self._subscribe(client)
                    await self._register(client)
                    await client.connect()
            except discord.PrivilegedIntentsRequired:
                if with_content:
                    if self._directory.reads_content:  # Otherwise the check at start-up has said so.
                        log.warning(WITHOUT_CONTENT)
                    with_content = False
                    continue
            except discord.ConnectionClosed as error:
                if error.code == AUTHENTICATION_FAILED:
                    raise UsageError(REFUSED_TOKEN) from None
                cause = f"Discord closed the gateway for good ({error.code})."
                raise FootnoteError(f"{cause} Look that close code up, then restart.") from None
            except (TryAgain, Refused, discord.DiscordException, aiohttp.ClientError, OSError, AttributeError) as error:
                # discord.py raises AttributeError when its very first connection fails.
                log.warning("Discord's gateway cannot be reached (%s). Trying again.", type(error).__name__)
            self._set_connected(False)
            failures += 1
            await asyncio.sleep(RECONNECT.delay(failures))

    async def _register(self, client: discord.Client) -> None:
        try:
            await commands.register(client)
        except (TryAgain, Refused) as error:
            log.warning("%s The commands stay as they were until the next start.", error)

    def _set_connected(self, connected: bool) -> None:
        """The outage's clock runs only while there is no socket."""
        if connected != self.connected and not (self._outage.expired() or self._connection.done()):
            self._outage.reschedule(None if connected else asyncio.get_running_loop().time() + LONGEST_OUTAGE)
        self.connected = connected

    def _subscribe(self, client: discord.Client) -> None:
        """discord.py starts a task for each event. None of these waits before it queues, so the order holds."""
        queue = self._events.put_nowait

        @client.event
        async def on_connect() -> None:
            self._set_connected(True)
            queue(partial(self._backfill, client))

        @client.event
        async def on_resumed() -> None:
            self._set_connected(True)

        @client.event
        async def on_disconnect() -> None:
            self._set_connected(False)

        @client.event
        async def on_message(message: discord.Message) -> None:
            guild_id = message.guild.id if message.guild else getattr(message.channel, "guild_id", None)
            queue(partial(self._message, message, guild_id))

        @client.event
        async def on_raw_message_edit(event: discord.RawMessageUpdateEvent) -> None:
            if event.message.edited_at:  # A link's preview or a new thread updates a message too.
                queue(partial(self._edited, event.message, event.guild_id))

        @client.event
        async def on_raw_message_delete(event: discord.RawMessageDeleteEvent) -> None:
            queue(partial(self._deleted, client, event.channel_id, event.guild_id, event.message_id))

        @client.event
        async def on_raw_bulk_message_delete(event: discord.RawBulkMessageDeleteEvent) -> None:
            for message_id in sorted(event.message_ids):
                queue(partial(self._deleted, client, event.channel_id, event.guild_id, message_id))

        @client.event
        async def on_raw_thread_delete(event: discord.RawThreadDeleteEvent) -> None:
            if self._directory.serves(event.guild_id):
                queue(partial(self._thread_deleted, event))

        interactions = Interactions(self._directory, self._receiver)

        @client.event
        async def on_interaction(interaction: discord.Interaction) -> None:
            self._background.start(interactions.handle(interaction))

    async def _dispatch(self) -> None:
        while True:
            await _with_retries(await self._events.get())
            self._events.task_done()

    async def _backfill(self, client: discord.Client) -> None:
        """Runs ahead of the session's live events, which would otherwise move the bookmarks past the gap."""
        bookmarks = await self._receiver.last_seen("discord")
        with suppress(TimeoutError):
            async with asyncio.timeout(10):
                await client.wait_until_ready()
                while any(guild.unavailable for guild in client.guilds):
                    await client.wait_for("guild_available")
        for message, guild_id in await missed(client, self._directory, bookmarks, self._newest_heard):
            await _with_retries(partial(self._message, message, guild_id))

    async def _message(self, message: discord.Message, guild_id: int | None) -> None:
        if (found := await self._read(message, guild_id)) and found.may_concern_the_bot:
            await self._receiver.message(found)
        self._newest_heard = max(self._newest_heard, message.id)

    async def _edited(self, message: discord.Message, guild_id: int | None) -> None:
        if (found := await self._read(message, guild_id)) and not found.by_app:
            await self._receiver.edited(found.place, found.id, found.text)

    async def _read(self, message: discord.Message, guild_id: int | None) -> Message | None:
        return await read(message, self._directory, guild_id) if await self._is_served(message, guild_id) else None

    async def _deleted(self, client: discord.Client, channel_id: int, guild_id: int | None, message_id: int) -> None:
        if guild_id and not self._directory.serves(guild_id):
            return
        place = await place_of(client.get_channel(channel_id) or discord.Object(channel_id), self._directory, guild_id)
        if guild_id and not place.thread:
            place = replace(place, thread=str(message_id))
        await self._receiver.deleted(place, str(message_id))

    async def _thread_deleted(self, event: discord.RawThreadDeleteEvent) -> None:
        """A forum's post goes with no event for its first message. A channel's message outlives its thread."""
        if isinstance(await self._directory.channel(event.parent_id), discord.ForumChannel):
            place = ConversationRef(NAME, str(event.guild_id), str(event.parent_id), str(event.thread_id))
            await self._receiver.deleted(place, place.thread)

    async def _is_served(self, message: discord.Message, guild_id: int | None) -> bool:
        if message.author.id == self._directory.bot_id:
            return False
        if guild_id is None:
            return await self._directory.is_member(message.author.id)
        if not self._directory.serves(guild_id) and self._directory.listed_guilds and guild_id not in self._unserved:
            self._unserved.add(guild_id)
            log.warning("Discord server %s is ignored. To serve it, add it to DISCORD_GUILD_IDS.", guild_id)
        return self._directory.serves(guild_id)


async def _with_retries(handle: Callable[[], Awaitable[None]]) -> None:
    """Discord sends nothing twice, so an event waits for the database, and for a failed look-up a little."""
    try:
        await LOOKUP.retry(lambda: retry_during_outage(handle))
    except (TryAgain, Refused) as error:
        log.warning("A Discord event was dropped. %s", error)
    except Exception:
        log.exception("A Discord event could not be taken.")
