"""Whether the app is set up to do its job."""

from collections.abc import Sequence

import discord

from agent.core.findings import Finding
from bot.chat.platform import Refused, TryAgain
from bot.platforms.discord.directory import Directory
from bot.platforms.discord.invite import PERMISSIONS, invite_link

WITHOUT_CONTENT = (
    "The message content intent is off, so the bot cannot read follow-ups and forum posts that do not mention it, "
    "nor a thread's history. Mentions, direct messages and commands still work. "
    "Turn on Message Content Intent on the developer portal's Bot page, then restart. "
    "From 10,000 users, Discord has to review the app first."
)
SERVES_NOBODY = (
    "The Discord app is public and DISCORD_GUILD_IDS is empty, so it serves nobody. "
    "List your server's id there, or turn off Public Bot on the developer portal's Bot page."
)


async def check(directory: Directory, staff_channels: Sequence[str]) -> list[Finding]:
    findings = [Finding("Discord token", "ok", f"Logged in as {directory.application.name}.")]
    if directory.reads_content:
        findings.append(Finding("Discord intents", "ok", "The message content intent is on."))
    else:
        findings.append(Finding("Discord intents", "warning", WITHOUT_CONTENT))
    if directory.application.interactions_endpoint_url:
        detail = "Commands and clicks go to an Interactions Endpoint URL. Clear it in the developer portal."
        findings.append(Finding("Discord commands", "failed", detail))
    try:
        findings += await _guilds(directory)
    except (TryAgain, Refused) as error:
        findings.append(Finding("Discord servers", "failed", str(error)))
    for channel in staff_channels:
        subject = f"Discord staff channel {channel}"
        try:
            findings.append(await _staff_channel(directory, channel, subject))
        except (TryAgain, Refused) as error:
            findings.append(Finding(subject, "failed", str(error)))
    return findings


async def _guilds(directory: Directory) -> list[Finding]:
    if directory.application.bot_public and not directory.listed_guilds:
        return [Finding("Discord servers", "failed", SERVES_NOBODY)]
    served = await directory.served_guilds()
    invite = f"Invite it: {invite_link(str(directory.application.id))}"
    findings = [
        Finding(f"Discord server {listed}", "failed", f"The bot is not in this server of DISCORD_GUILD_IDS. {invite}")
        for listed in directory.listed_guilds
        if listed not in map(str, served)
    ]
    for guild_id in served:
        bot = await directory.member(guild_id, directory.bot_id)
        subject = f"Discord server {guild_id}"
        if missing := _missing(bot.guild_permissions if bot else discord.Permissions.none()):
            findings.append(Finding(subject, "failed", f"The bot lacks {missing}. Grant that to its role."))
        else:
            findings.append(Finding(subject, "ok", "The bot has every permission that it needs."))
    return findings or [Finding("Discord servers", "failed", f"The bot is in no server. {invite}")]


async def _staff_channel(directory: Directory, channel_id: str, subject: str) -> Finding:
    channel = await directory.channel_with_roles(channel_id)
    if not isinstance(await directory.channel(channel_id), discord.TextChannel):
        return Finding(subject, "failed", "Tickets need a text channel, not a forum, thread or category. Name one.")
    bot = await directory.member(channel.guild.id, directory.bot_id)
    if missing := _missing(channel.permissions_for(bot) if bot else discord.Permissions.none()):
        return Finding(subject, "failed", f"The bot lacks {missing} in #{channel.name}. Grant that to its role there.")
    if channel.permissions_for(channel.guild.default_role).view_channel:
        detail = f"#{channel.name} is public: everybody can read tickets and may count as staff. Make it private."
        return Finding(subject, "warning", detail)
    return Finding(subject, "ok", f"#{channel.name} is private, and the bot can post there.")


def _missing(held: discord.Permissions) -> str:
    return ", ".join(name for name, bit in PERMISSIONS.items() if not held.value & bit)
