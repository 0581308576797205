"""`run` with no platform's token: a chat in the terminal."""

import asyncio
import sys
from collections.abc import Sequence

from agent.knowledge.schedule import keep_fresh
from agent.runtime.services import open_services
from agent.settings import Settings
from bot.cli.terminal.conversation import chat
from bot.server.documents import embed_shown, ingest_at_start


async def chat_here(settings: Settings, docs: Sequence[str]) -> None:
    async with open_services(settings, upgrade=True) as services:
        await ingest_at_start(services.db, services.heartbeat, services.settings, docs)
        await embed_shown(services.db, services.embedder)
        print("Neither SLACK_BOT_TOKEN nor DISCORD_BOT_TOKEN is set, so the chat is here.", file=sys.stderr)
        refreshing = asyncio.create_task(keep_fresh(services.db, services.heartbeat, settings, services.embedder))
        try:
            await chat(services)
        finally:
            refreshing.cancel()
            await asyncio.wait([refreshing])
