"""From Discord's messages to the platform-neutral value."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import discord

from agent.core.request import ConversationRef
from bot.chat.events import File, Message, Person
from bot.chat.platform import Refused
from bot.platforms.discord.content import is_by_app, shown
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import translated

NAME = "discord"

_WRITTEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)
_CODE_OR_TOKEN = re.compile(
    r"```.*?```|`[^`\n]+`|<(?P<kind>@&|@!?|#|t:|a?:\w+:|/[\w -]+:)(?P<id>\d{1,20})(?::\w)?>(?P<after>[,:]? ?)",
    re.DOTALL,
)


async def read(message: discord.Message, directory: Directory, guild_id: int | None) -> Message | None:
    """None for its own posts, for Discord's notices, and for text that is hidden without the message content intent."""
    found = await _read_alone(message, directory, guild_id)
    earlier = await _replied_to(message) if found and not found.by_app else None
    if found and earlier and (quote := await _read_alone(earlier, directory, guild_id)):
        return replace(found, quotes=(replace(quote, quotes=()), *quote.quotes))
    return found


async def _read_alone(message: discord.Message, directory: Directory, guild_id: int | None) -> Message | None:
    if message.author.id == directory.bot_id or message.type not in _WRITTEN:
        return None
    guild = await guild_of(message, directory, guild_id)
    place = await place_of(message.channel, directory, guild_id)
    author, by_app = person(message.author, guild_id), is_by_app(message)
    addressed = _mentions_bot(message, guild, directory.bot_id) or bool(guild and _answers(message, directory.bot_id))
    text = readable(message, guild, directory.bot_id)
    # Discord does not say who wrote a forwarded message, so it counts as the forwarder's.
    forwarded = tuple(
        Message(place, "", author, readable(copy, guild, directory.bot_id), sent_at=0, files=files_of(copy))
        for copy in message.message_snapshots
    )
    if not (text or message.attachments or forwarded or addressed):
        return None
    if place.thread == str(message.id):
        text = await _with_title(text, message, directory)
    elif guild and not place.thread:
        place = ConversationRef(NAME, place.workspace, place.channel, str(message.id))
    return Message(
        place=place,
        id=str(message.id),
        author=author,
        text=text,
        sent_at=message.created_at.timestamp(),
        addressed=addressed and not by_app,
        direct=guild is None,
        opens_thread=place.thread == str(message.id),
        files=files_of(message),
        quotes=forwarded,
        by_app=by_app,
    )


async def _replied_to(message: discord.Message) -> discord.Message | None:
    """Discord nearly always sends it along with the reply."""
    reference = message.reference
    if message.type is not discord.MessageType.reply or not (reference and reference.message_id):
        return None
    if reference.resolved is None:
        with suppress(Refused):
            async with translated("read the message that was replied to"):
                return await message.channel.fetch_message(reference.message_id)
    return reference.resolved if isinstance(reference.resolved, discord.Message) else None


def files_of(message: discord.Message | discord.MessageSnapshot) -> tuple[File, ...]:
    return tuple(File(file.filename, file.url, file.size, file.content_type or "") for file in message.attachments)


def person(user: discord.User | discord.Member, guild_id: int | None) -> Person:
    return Person(NAME, str(guild_id or ""), str(user.id), user.display_name)


async def guild_of(message: discord.Message, directory: Directory, guild_id: int | None) -> discord.Guild | None:
    if guild_id is None:
        return None
    return message.guild if message.guild and message.guild.roles else await directory.guild(guild_id)


async def place_of(channel: discord.abc.Snowflake, directory: Directory, guild_id: int | None) -> ConversationRef:
    if guild_id is None:
        return ConversationRef(NAME, "", str(channel.id))
    if not isinstance(channel, discord.Thread | discord.abc.GuildChannel):
        channel = await directory.channel(channel.id)  # Archived threads are not sent at connect.
    if isinstance(channel, discord.Thread):
        return ConversationRef(NAME, str(guild_id), str(channel.parent_id), str(channel.id))
    return ConversationRef(NAME, str(guild_id), str(channel.id))


def readable(message: discord.Message | discord.MessageSnapshot, guild: discord.Guild | None, bot_id: int) -> str:
    """What it shows, with names in place of Discord's tokens. Code is left alone."""
    mentioned = message.mentions if isinstance(message, discord.Message) else ()
    return without_tokens(shown(message), guild, bot_id, {user.id: user.display_name for user in mentioned})


def without_tokens(text: str, guild: discord.Guild | None, bot_id: int, names: dict[int, str]) -> str:
    own = {bot_id, guild.self_role.id} if guild and guild.self_role else {bot_id}

    def named(token: re.Match[str]) -> str:
        if not token["kind"]:
            return token[0]
        if token["kind"].startswith("@") and int(token["id"]) in own:
            return ""
        return _name(token["kind"], int(token["id"]), guild, names) + token["after"]

    return _CODE_OR_TOKEN.sub(named, text).strip()


def _name(kind: str, number: int, guild: discord.Guild | None, names: dict[int, str]) -> str:
    match kind:
        case "@" | "@!":
            return "@" + names.get(number, "someone")
        case "@&":
            return "@" + (role.name if guild and (role := guild.get_role(number)) else "role")
        case "#":
            return "#" + (channel.name if guild and (channel := guild.get_channel_or_thread(number)) else "channel")
        case "t:":
            return f"{datetime.fromtimestamp(number, UTC):%Y-%m-%d %H:%M} UTC" if number < 2**35 else str(number)
        case _:
            return kind.removesuffix(":") if kind.startswith("/") else kind.removeprefix("a")


def _mentions_bot(message: discord.Message, guild: discord.Guild | None, bot_id: int) -> bool:
    """Autocomplete often picks the bot's same-named role. Other roles and @everyone do not count."""
    role = guild.self_role if guild else None
    if role and (role.id in message.raw_role_mentions or role in message.role_mentions):
        return True
    return bot_id in message.raw_mentions


def _answers(message: discord.Message, bot_id: int) -> bool:
    earlier = message.reference.resolved if message.reference else None
    if isinstance(earlier, discord.Message) and earlier.author.id == bot_id:
        return True
    return any(user.id == bot_id for user in message.mentions)


async def _with_title(text: str, message: discord.Message, directory: Directory) -> str:
    """Only a forum post's first message lies inside the thread whose id it has."""
    post = message.channel if isinstance(message.channel, discord.Thread) else await directory.channel(message.id)
    return text if text.startswith(post.name) else f"{post.name}\n\n{text}".strip()
