"""Commands, clicks and forms: each is answered or deferred within Discord's three seconds."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import discord

from agent.messages import say
from agent.storage.database import DatabaseUnavailable
from bot.chat.events import Click, Command, Receiver
from bot.chat.platform import Refused, TryAgain
from bot.chat.posts import Form, Post
from bot.platforms.discord import commands, components
from bot.platforms.discord.commands import Payload
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import translated
from bot.platforms.discord.events import files_of, person, place_of, read, readable, without_tokens
from bot.platforms.discord.follow_ups import follow_up
from bot.platforms.discord.rendering import content, split_post

log = logging.getLogger(__name__)

DEFER_AFTER = 1.8
THINKING_SECONDS = 14 * 60
"""An interaction's token lasts fifteen minutes."""


class Interactions:
    def __init__(self, directory: Directory, receiver: Receiver) -> None:
        self._directory = directory
        self._receiver = receiver

    async def handle(self, interaction: discord.Interaction) -> None:
        deciding = asyncio.create_task(self._decide(interaction))
        await asyncio.wait([deciding], timeout=DEFER_AFTER)
        async with translated("answer a command or click"):
            if not deciding.done() or deciding.result() is None:
                await _acknowledge(interaction)
        outcome = await deciding
        async with translated("answer a command or click"):
            match outcome:
                case Form() if not interaction.response.is_done():
                    await interaction.response.send_modal(components.modal(outcome))
                case Form():  # A form can only be the first response.
                    await _show(interaction, _notice("press_again", interaction))
                case Post():
                    await _show(interaction, outcome)
        if outcome is None and commands.is_private(_data(interaction)):
            await _end_thinking(interaction)

    async def _decide(self, interaction: discord.Interaction) -> Post | Form | None:
        try:
            return await self._dispatch(interaction)
        except (DatabaseUnavailable, TryAgain, Refused) as error:
            log.warning("A command or click could not be taken. %s", error)
        except Exception:
            log.exception("A command or click could not be taken.")
        return _notice("failed", interaction)

    async def _dispatch(self, interaction: discord.Interaction) -> Post | Form | None:
        directory, guild_id, data = self._directory, interaction.guild_id, _data(interaction)
        served = directory.serves(guild_id) if guild_id else await directory.is_member(interaction.user.id)
        if not served or not interaction.channel:
            return _notice("not_served", interaction)
        place = await place_of(interaction.channel, directory, guild_id)
        author = person(interaction.user, guild_id)
        sent_at = interaction.created_at.timestamp()
        response = f"{interaction.id}:{interaction.token}"
        if interaction.type is not discord.InteractionType.application_command:
            action, value = components.read_custom_id(data.get("custom_id", ""))
            holder = interaction.message
            message_id = str(holder.id) if holder and not holder.flags.ephemeral else ""
            click = Click(
                action, value, place, str(interaction.id), author, sent_at, message_id, _fields(data), response
            )
            return await self._receiver.click(click)
        if chosen := commands.MESSAGE_ACTIONS.get(data["name"]):
            said = await read(_target(interaction), directory, guild_id)
            click = Click(chosen, "", place, str(interaction.id), author, sent_at, response=response, target=said)
            return await self._receiver.click(click)
        if not (name := commands.NAMES.get(data["name"])):
            return _notice("unknown_command", interaction)
        text = without_tokens(commands.typed(data), interaction.guild, directory.bot_id, {})
        private = commands.is_private(data)
        command = Command(name, place, str(interaction.id), author, text, sent_at, response, not guild_id, private)
        if "target_id" in data:
            target = _target(interaction)
            parts: list[discord.Message | discord.MessageSnapshot] = [target, *target.message_snapshots]
            text = "\n\n".join(readable(part, interaction.guild, directory.bot_id) for part in parts).strip()
            files = tuple(file for part in parts for file in files_of(part))
            command = replace(command, text=text or ", ".join(file.name for file in files), files=files)
        return await self._receiver.command(command)


async def _acknowledge(interaction: discord.Interaction) -> None:
    """Only a private command is left thinking: a worker's first answer takes that place."""
    if interaction.type is discord.InteractionType.application_command and not commands.is_private(_data(interaction)):
        await _show(interaction, _notice("received", interaction))
    else:
        await interaction.response.defer(ephemeral=True)


async def _show(interaction: discord.Interaction, post: Post) -> None:
    for part in split_post(post):
        if interaction.response.is_done():
            await follow_up(interaction.followup, part, private=True)
        else:
            await interaction.response.send_message(**components.message(part), ephemeral=True)


async def _end_thinking(interaction: discord.Interaction) -> None:
    await asyncio.sleep(THINKING_SECONDS)
    with suppress(TryAgain, Refused):
        async with translated("end a command"):
            if (await interaction.original_response()).flags.loading:
                await interaction.edit_original_response(content=content(_notice("overdue", interaction)))


def _data(interaction: discord.Interaction) -> Payload:
    return cast(Payload, interaction.data or {})


def _target(interaction: discord.Interaction) -> discord.Message:
    data = _data(interaction)
    payload = data["resolved"]["messages"][str(data["target_id"])]
    return discord.Message(state=interaction._state, channel=cast(Any, interaction.channel), data=payload)


def _fields(data: Payload) -> dict[str, str]:
    inputs = (field for row in data.get("components", []) for field in row.get("components") or [row["component"]])
    return {field["custom_id"]: field.get("value") or "" for field in inputs}


def _notice(name: str, interaction: discord.Interaction) -> Post:
    return Post(say(f"discord.{name}", interaction.locale.value.partition("-")[0]))
