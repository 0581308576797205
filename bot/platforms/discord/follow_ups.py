"""Answering a command or click that has been acknowledged."""

import discord
from discord.webhook.async_ import async_context

from bot.chat.posts import Post
from bot.platforms.discord import components
from bot.platforms.discord.errors import ErrorCode


async def follow_up(webhook: discord.Webhook, part: Post, *, private: bool) -> None:
    """A reply that still shows "thinking" is edited: Discord has deprecated letting a follow-up replace it."""
    if private and await _is_thinking(webhook):
        with components.edit(part) as body:
            await async_context.get().edit_original_interaction_response(
                webhook.id,
                webhook.token or "",
                session=webhook.session,
                proxy=webhook.proxy,
                payload=body.payload,
                multipart=body.multipart,
                files=body.files,
            )
    else:
        await webhook.send(**components.message(part), ephemeral=private)


async def _is_thinking(webhook: discord.Webhook) -> bool:
    """Only Discord knows, since another process may have deferred the reply, or answered it."""
    try:
        original = await async_context.get().get_original_interaction_response(
            webhook.id, webhook.token or "", session=webhook.session, proxy=webhook.proxy
        )
    except discord.NotFound as error:
        if error.code != ErrorCode.UNKNOWN_MESSAGE:
            raise
        return False
    return bool(original.get("flags", 0) & discord.MessageFlags.loading.flag)
