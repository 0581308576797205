"""`/healthz`, `/metrics` and the platforms' routes. It imports little, so that `PORT` is bound at once."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from agent.core.errors import UsageError
from bot.observability import metrics
from bot.platforms import ADAPTERS

log = logging.getLogger(__name__)

STARTING_WAIT_SECONDS = 2.5


@dataclass(frozen=True, slots=True)
class Health:
    parts: dict[str, bool]
    """What this process needs to do its work."""
    workers: int | None = None
    """For a gateway: how many are alive. It stores questions with none, so restarting it would not help."""


class Routes:
    """It answers from the first moment. The rest of the process plugs into it once that has loaded."""

    def __init__(self) -> None:
        self.port: int | None = None
        self.health: Callable[[], Awaitable[Health]] | None = None
        self.handlers: dict[str, Handler] = {}
        self.loaded = asyncio.Event()

    async def healthz(self, _: web.Request) -> web.Response:
        if self.health is None:
            return web.json_response({"status": "starting"}, status=503)
        health = await self.health()
        well = all(health.parts.values())
        body: dict[str, object] = {"status": "failing" if not well else "degraded" if health.workers == 0 else "ok"}
        body |= {part: "ok" if up else "down" for part, up in health.parts.items()}
        if health.workers is not None:
            body["worker"] = "ok" if health.workers else "down"
        return web.json_response(body, status=200 if well else 503)

    async def metrics(self, _: web.Request) -> web.Response:
        if self.health:
            for part, up in (await self.health()).parts.items():
                metrics.UP.labels(part).set(up)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def events(self, platform: str, path: str, request: web.Request) -> web.StreamResponse:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.loaded.wait(), STARTING_WAIT_SECONDS)
        if handler := self.handlers.get(path):
            return await handler(request)
        if self.loaded.is_set():
            return web.Response(status=404, text=f"This process takes no events from {platform.title()}.")
        return web.Response(status=503, text="Footnote is starting.")  # the platform tries again


@asynccontextmanager
async def open_routes(host: str, port: int | None) -> AsyncIterator[Routes]:
    """With no port, nothing is served."""
    routes = Routes()
    if port is None:
        yield routes
        return
    app = web.Application()
    app.router.add_get("/healthz", routes.healthz)
    app.router.add_get("/metrics", routes.metrics)
    for name, adapter in ADAPTERS.items():
        for path in adapter.ROUTES:
            app.router.add_post(path, partial(routes.events, name, path))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise UsageError(f"Port {port} of {host} cannot be used ({reason}). Set another PORT.") from None
        routes.port = runner.addresses[0][1]
        log.info("Serving HTTP on port %d.", routes.port)
        yield routes
    finally:
        await runner.cleanup()
