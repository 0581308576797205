"""The process of `footnote console`: the console, the API and MCP on loopback. It takes no messages from chat."""

import asyncio
import logging
from contextlib import AsyncExitStack, nullcontext, suppress

from agent.core.errors import FootnoteError
from agent.knowledge.schedule import keep_fresh
from agent.runtime.services import Services, open_services
from agent.storage.database import DatabaseUnavailable
from agent.storage.locks import living
from agent.storage.outages import stores
from bot.api.service import Api
from bot.chat.platform import Platform
from bot.console import Console
from bot.desk import sign_in
from bot.desk.viewer import OPERATOR
from bot.inbox.backpressure import Backpressure
from bot.outbox.delivery import Delivery
from bot.server.examination import examine
from bot.server.roles import make_desk
from bot.server.web import Health, Routes
from bot.settings import BotSettings

log = logging.getLogger(__name__)

PLATFORM_SECONDS = 10
ALONE_SECONDS = 2


async def serve_console(settings: BotSettings, routes: Routes) -> None:
    async with open_services(settings, role="console") as services, AsyncExitStack() as stack:
        db, origin = services.db, f"http://127.0.0.1:{routes.port}"

        async def health() -> Health:
            try:
                await db.read(living)
            except DatabaseUnavailable:
                return Health({"database": False})
            return Health({"database": stores(db)})

        platforms = await _platforms(stack, settings)
        desk = make_desk(settings, db, platforms, Delivery(db, services.heartbeat, platforms), services.embedder)
        await services.warm_up()
        routes.api, routes.health = Api(settings, db, Backpressure(), lambda: nullcontext(services)), health
        routes.console = Console(settings, desk.context, routes.api, examine)
        routes.loaded.set()
        link = await db.write(sign_in.new_link, OPERATOR, origin)
        print(f"Sign in to the console, once, within {sign_in.LINK_MINUTES} minutes: {link}")
        if settings.console_url:
            print(f"From another machine: {await db.write(sign_in.new_link, OPERATOR, settings.console_url)}")
        print(f"The API is at {origin}/v1, described by {origin}/openapi.json. MCP is at {origin}/mcp.")
        print("Both need a key. Make one under Settings, or with: footnote keys create NAME", flush=True)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_sync_once_alone(services))
            await routes.api.serve()


async def _sync_once_alone(services: Services) -> None:
    """Syncing is left to the workers while there is one."""
    async for _ in services.db.activity.polls(ALONE_SECONDS):
        with suppress(DatabaseUnavailable):
            if {"run", "worker"}.isdisjoint((await services.db.read(living)).values()):
                await keep_fresh(services.db, services.heartbeat, services.settings, services.embedder)


async def _platforms(stack: AsyncExitStack, settings: BotSettings) -> dict[str, Platform]:
    """To look up who is staff. A wrong token must not keep the operator from the page that explains it."""
    platforms = {}
    for name, adapter in settings.adapters().items():
        try:
            async with asyncio.timeout(PLATFORM_SECONDS):
                platforms[name] = await stack.enter_async_context(adapter.open_platform(settings))
        except (FootnoteError, TimeoutError) as error:
            log.warning("Staff cannot sign in from %s. %s", name.title(), str(error) or "It did not reply.")
    return platforms
