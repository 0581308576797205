"""Commands, clicks and forms: each is answered or deferred within Discord's three seconds."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, cast

import discord
from discord import InteractionResponseType as Answer
from discord.http import Route

from agent.messages import say
from agent.storage.database import DatabaseUnavailable
from bot.chat.events import Click, Command, Receiver
from bot.chat.platform import Refused, TryAgain
from bot.chat.posts import Form, Post
from bot.platforms.discord import commands, payloads
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.failures import translated
from bot.platforms.discord.payloads import Payload
from bot.platforms.discord.reading import person, place_of, without_tokens
from bot.platforms.discord.rendering import split_post

log = logging.getLogger(__name__)

DEFER_AFTER = 1.8
THINKING_SECONDS = 14 * 60
"""An interaction's token lasts fifteen minutes."""
_ORIGINAL = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"


class Interactions:
    def __init__(
        self,
        client: discord.Client,
        directory: Directory,
        receiver: Receiver,
        in_background: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._client = client
        self._directory = directory
        self._receiver = receiver
        self._in_background = in_background

    async def handle(self, interaction: discord.Interaction) -> None:
        deciding = asyncio.create_task(self._decide(interaction))
        try:
            await asyncio.wait([deciding], timeout=DEFER_AFTER)
            is_late = not deciding.done()
            if is_late or deciding.result() is None:
                await self._acknowledge(interaction)
            match await deciding:
                case Form() as form if not is_late:
                    await self._answer(interaction, Answer.modal, payloads.modal(form))
                case Form():  # A form can only be the first response.
                    await self._show(interaction, _notice("press_again", interaction), is_first=False)
                case Post() as post:
                    await self._show(interaction, post, is_first=not is_late)
                case None if commands.is_private(_data(interaction)):
                    self._in_background(self._end_thinking(interaction))
        except (TryAgain, Refused) as error:
            log.warning("%s", error)

    async def _decide(self, interaction: discord.Interaction) -> Post | Form | None:
        try:
            return await self._hand_over(interaction)
        except (DatabaseUnavailable, TryAgain, Refused) as error:
            log.warning("A command or click could not be taken. %s", error)
        except Exception:
            log.exception("A command or click could not be taken.")
        return _notice("failed", interaction)

    async def _hand_over(self, interaction: discord.Interaction) -> Post | Form | None:
        directory, guild_id, data = self._directory, interaction.guild_id, _data(interaction)
        served = directory.serves(guild_id) if guild_id else await directory.is_member(interaction.user.id)
        if not served or not interaction.channel:
            return _notice("not_served", interaction)
        place = await place_of(interaction.channel, directory, guild_id)
        author = person(interaction.user, guild_id)
        sent_at = interaction.created_at.timestamp()
        response = f"{interaction.id}:{interaction.token}"
        if interaction.type is not discord.InteractionType.application_command:
            action, value = payloads.read_custom_id(data.get("custom_id", ""))
            holder = interaction.message
            message_id = str(holder.id) if holder and not holder.flags.ephemeral else ""
            click = Click(
                action, value, place, str(interaction.id), author, sent_at, message_id, _fields(data), response
            )
            return await self._receiver.click(click)
        if not (name := commands.NAMES.get(data["name"])):
            return _notice("unknown_command", interaction)
        text = without_tokens(commands.typed(data), interaction.guild, directory.bot_id, {})
        private = commands.is_private(data)
        command = Command(name, place, str(interaction.id), author, text, sent_at, response, not guild_id, private)
        return await self._receiver.command(command)

    async def _acknowledge(self, interaction: discord.Interaction) -> None:
        """Only a private command is left thinking: a worker's first follow-up takes that place."""
        if interaction.type is not discord.InteractionType.application_command:
            await self._answer(interaction, Answer.deferred_message_update, {})
        elif commands.is_private(_data(interaction)):
            flags = discord.MessageFlags(ephemeral=True).value
            await self._answer(interaction, Answer.deferred_channel_message, {"flags": flags})
        else:
            await self._show(interaction, _notice("received", interaction), is_first=True)

    async def _show(self, interaction: discord.Interaction, post: Post, *, is_first: bool) -> None:
        for index, part in enumerate(split_post(post)):
            payload = payloads.message(part, private=True)
            if is_first and index == 0:
                await self._answer(interaction, Answer.channel_message, payload, part)
            else:
                async with translated("follow up a command or click"):
                    route = _route("POST", "/webhooks/{webhook_id}/{webhook_token}", interaction)
                    await payloads.submit(self._client, route, payload, part)

    async def _answer(
        self, interaction: discord.Interaction, kind: Answer, data: Payload, part: Post | None = None
    ) -> None:
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        route = Route("POST", path, webhook_id=interaction.id, webhook_token=interaction.token)
        payload = {"type": kind.value} | ({"data": data} if data else {})
        async with translated("answer a command or click"):
            await payloads.submit(self._client, route, payload, part or Post(""))

    async def _end_thinking(self, interaction: discord.Interaction) -> None:
        await asyncio.sleep(THINKING_SECONDS)
        with suppress(TryAgain, Refused):
            async with translated("end a command"):
                original = await self._client.http.request(_route("GET", _ORIGINAL, interaction))
                if original.get("flags", 0) & discord.MessageFlags.loading.flag:
                    payload = payloads.message(_notice("overdue", interaction))
                    await self._client.http.request(_route("PATCH", _ORIGINAL, interaction), json=payload)


def _route(method: str, path: str, interaction: discord.Interaction) -> Route:
    return Route(method, path, webhook_id=interaction.application_id, webhook_token=interaction.token)


def _data(interaction: discord.Interaction) -> Payload:
    return cast(Payload, interaction.data or {})


def _fields(data: Payload) -> dict[str, str]:
    inputs = (field for row in data.get("components", []) for field in row.get("components") or [row["component"]])
    return {field["custom_id"]: field.get("value") or "" for field in inputs}


def _notice(name: str, interaction: discord.Interaction) -> Post:
    return Post(say(f"discord.{name}", interaction.locale.value.partition("-")[0]))
