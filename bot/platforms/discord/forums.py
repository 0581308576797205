"""A forum's posts, and the tag that marks one as solved."""

from contextlib import suppress
from typing import Any

import discord

from agent.core.findings import Finding
from agent.core.request import ConversationRef
from bot.chat.events import Message, Person
from bot.chat.platform import Gone, Refused, TryAgain
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.errors import translated
from bot.platforms.discord.events import NAME, read

MOST_TAGS = 5


async def opening(directory: Directory, place: ConversationRef) -> Message | None:
    if not (place.thread and isinstance(await directory.channel(place.channel), discord.ForumChannel)):
        return None
    post, first = await directory.channel(place.thread), None
    assert isinstance(post, discord.Thread)
    with suppress(Gone):  # a post outlives its first message
        async with translated("read a post"):
            first = await read(await post.fetch_message(post.id), directory, post.guild.id)
    owner = Person(NAME, place.workspace, str(post.owner_id))
    return first or Message(place, place.thread, owner, post.name, sent_at=0, opens_thread=True)


async def tag(client: discord.Client, place: ConversationRef, name: str) -> None:
    """The forum and the post are fetched afresh, since a tag may just have been made or applied."""
    async with translated("tag a post"):
        forum = await client.fetch_channel(int(place.channel))
        assert isinstance(forum, discord.ForumChannel)
        solved = str(_solved_tag(forum, name).id)
        post: Any = await client.http.get_channel(place.thread)  # a Thread hides its tags without a cached forum
        if solved in (applied := post.get("applied_tags") or []):
            return
        if len(applied) >= MOST_TAGS:
            raise Refused(f"The post has {MOST_TAGS} tags, the most that Discord allows. Remove one.")
        try:
            await client.http.edit_channel(place.thread, applied_tags=[*applied, solved], archived=False)
        except discord.Forbidden:
            raise Refused(_lacks_permission(forum)) from None


async def check(directory: Directory, channel: str, name: str) -> list[Finding]:
    """Only a warning, since the forum is answered all the same."""
    subject = f"Discord channel {channel}"
    try:
        if not isinstance(forum := await directory.channel_with_roles(channel), discord.ForumChannel):
            return []
        bot = await directory.member(forum.guild.id, directory.bot_id)
    except (Refused, TryAgain) as error:
        return [Finding(subject, "warning", str(error))]
    problems = [] if bot and forum.permissions_for(bot).manage_threads else [_lacks_permission(forum)]
    try:
        _solved_tag(forum, name)
    except Refused as error:
        problems.append(str(error))
    if problems:
        return [Finding(subject, "warning", " ".join(["Posts cannot be tagged as solved.", *problems]))]
    return [Finding(subject, "ok", f"Posts in #{forum.name} can be tagged as solved.")]


def _solved_tag(forum: discord.ForumChannel, name: str) -> discord.ForumTag:
    if found := discord.utils.find(lambda one: one.name.casefold() == name.casefold(), forum.available_tags):
        return found
    raise Refused(f'#{forum.name} has no tag named "{name}". An admin can add it under Edit Channel.')


def _lacks_permission(forum: discord.ForumChannel) -> str:
    return f"The bot lacks Manage Posts (Manage Threads) in #{forum.name}. An admin can grant that to its role there."
