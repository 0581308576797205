"""The process of `footnote console`: the API and MCP on loopback, with no chat platform."""

from contextlib import nullcontext

from agent.knowledge import store
from agent.runtime.services import open_services
from agent.storage.database import DatabaseUnavailable
from agent.storage.locks import living
from agent.storage.outages import stores
from bot.api.service import Api
from bot.inbox.backpressure import Backpressure
from bot.server import startup
from bot.server.web import Health, Routes
from bot.settings import BotSettings


async def serve_console(settings: BotSettings, routes: Routes) -> None:
    async with open_services(settings, role="console") as services:

        async def health() -> Health:
            try:
                await services.db.read(living)
            except DatabaseUnavailable:
                return Health({"database": False})
            return Health({"database": stores(services.db)})

        await services.warm_up()
        routes.api, routes.health = Api(settings, services.db, Backpressure(), lambda: nullcontext(services)), health
        routes.loaded.set()
        if not await services.db.read(store.passage_counts):
            startup.warn(startup.unread_channels(settings, {}))
        origin = f"http://127.0.0.1:{routes.port}"
        print(f"The API is at {origin}/v1, described by {origin}/openapi.json. MCP is at {origin}/mcp.")
        print("Both need a key. Make one with: footnote keys create NAME", flush=True)
        await routes.api.serve()
