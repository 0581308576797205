"""`/healthz`, `/metrics`, the platforms' routes, the API and the console. It imports little, to bind `PORT` soon."""

import asyncio
import importlib
import json
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from agent.core.errors import UsageError
from bot import __version__
from bot.api.http import add_api
from bot.api.refusal import Refusal
from bot.chat.platform import Handler
from bot.console import Console
from bot.observability import metrics
from bot.platforms import ADAPTERS

if TYPE_CHECKING:
    from bot.api.service import Api

log = logging.getLogger(__name__)

STARTING_WAIT_SECONDS = 2.5
BACKLOG = 1024
MAX_EVENT_BYTES = 2**20
KEEP_ALIVE_SECONDS = 3630
"""Longer than a proxy keeps an idle connection, or it would send a request into one that is closing."""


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
        self.api: Api | None = None
        self.console: Console | None = None
        self.loaded = asyncio.Event()

    async def healthz(self, _: Request) -> Response:
        if self.health is None:
            return _json({"status": "starting"}, 503)
        health = await self.health()
        well = all(health.parts.values())
        body: dict[str, object] = {"status": "failing" if not well else "degraded" if health.workers == 0 else "ok"}
        body |= {part: "ok" if up else "down" for part, up in health.parts.items()}
        if health.workers is not None:
            body["worker"] = "ok" if health.workers else "down"
        return _json(body, 200 if well else 503)

    async def metrics(self, _: Request) -> Response:
        if self.health:
            for part, up in (await self.health()).parts.items():
                metrics.UP.labels(part).set(up)
        return Response(generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def events(self, platform: str, path: str, request: Request) -> Response:
        await self._wait_a_moment()
        if handler := self.handlers.get(path):
            return await handler(request)
        if self.loaded.is_set():
            return PlainTextResponse(f"This process takes no events from {platform.title()}.", 404)
        return PlainTextResponse("Footnote is starting.", 503)  # the platform tries again

    async def the_api(self) -> "Api":
        await self._wait_a_moment()
        if self.api:
            return self.api
        if self.loaded.is_set():
            raise Refusal(404, "A worker does not serve the API. Call the gateway.")
        raise Refusal(503, "Footnote is starting.", retry_after=5)

    async def pages(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._wait_a_moment()
        if self.console:
            Request(scope).state.console = self.console
            app = (await asyncio.to_thread(importlib.import_module, "bot.console.app")).app
        elif self.loaded.is_set():
            app = PlainTextResponse("A worker does not serve the console. Open it on the gateway.", 404)
        else:
            app = PlainTextResponse("Footnote is starting.", 503, {"Refresh": "3"})
        await app(scope, receive, send)

    async def _wait_a_moment(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.loaded.wait(), STARTING_WAIT_SECONDS)


@asynccontextmanager
async def open_routes(host: str, port: int | None, remedy: str = "Set another PORT.") -> AsyncIterator[Routes]:
    """With no port, nothing is served."""
    routes = Routes()
    if port is None:
        yield routes
        return
    try:  # bound here, since uvicorn would exit on a failure
        bound = await asyncio.get_running_loop().create_server(asyncio.Protocol, host, port, start_serving=False)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UsageError(f"Port {port} of {host} cannot be used ({reason}). {remedy}") from None
    sockets = [one.dup() for one in bound.sockets]
    bound.close()
    for one in sockets:
        one.listen(BACKLOG)
    config = uvicorn.Config(
        _application(routes),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve(sockets))
    routes.port = sockets[0].getsockname()[1]
    log.info("Serving HTTP on port %d.", routes.port)
    try:
        yield routes
    finally:
        server.should_exit = True
        await serving


def _json(body: object, status: int) -> Response:
    """With the spacing that a monitor may match on."""
    return Response(json.dumps(body), status, media_type="application/json; charset=utf-8")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process has handlers of its own


def _application(routes: Routes) -> FastAPI:
    # The pages that FastAPI would add load their scripts from another site.
    app = FastAPI(title="Footnote", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.add_route("/healthz", routes.healthz)
    app.add_route("/metrics", routes.metrics)
    for name, adapter in ADAPTERS.items():
        for path in adapter.ROUTES:
            events = partial(routes.events, name, path)
            app.routes.append(Route(path, events, methods=["POST"], max_body_size=MAX_EVENT_BYTES))
    add_api(app, routes.the_api)
    for path in ("/", "/console"):
        app.add_route(path, lambda _: RedirectResponse("/console/"), include_in_schema=False)
    app.mount("/console", routes.pages)
    return app
