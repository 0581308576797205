"""Putting a process together: the gateway, which receives and stores, the worker, which answers, or both."""

import asyncio
import importlib
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.providers.embeddings import Embedder
from agent.storage import open_database
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.locks import living, open_heartbeat
from agent.storage.outages import stores
from agent.storage.queue import prepare_queue
from agent.storage.stored_settings import following
from agent.text import language
from bot.api.service import Api
from bot.chat.platform import Listener, Platform
from bot.chat.posts import Post
from bot.console import Console
from bot.desk import Desk
from bot.desk.context import DeskContext
from bot.gateway.receiver import GatewayReceiver
from bot.inbox import backlog, throttling
from bot.inbox.backpressure import Backpressure
from bot.inbox.store import Incoming
from bot.observability import metrics
from bot.outbox import store as outbox
from bot.outbox.delivery import Delivery
from bot.server import startup
from bot.server.examination import examine
from bot.server.process import Role
from bot.server.web import Health, Routes
from bot.settings import BotSettings

if TYPE_CHECKING:
    from agent.runtime.services import Services
    from bot.worker.loop import WorkerLoop

log = logging.getLogger(__name__)

HEALTH_SECONDS = 3


@dataclass
class Running:
    """A process at work. A gateway alone has neither services nor a worker loop."""

    db: Database
    platforms: dict[str, Platform]
    delivery: Delivery
    desk: Desk
    services: "Services | None" = None
    worker_loop: "WorkerLoop | None" = None
    listeners: dict[str, Listener] = field(default_factory=dict)
    tasks: list[asyncio.Task[None]] = field(default_factory=list)

    async def wait(self) -> None:
        """Returns never; raises what ends the process, such as a connection that is lost for good."""
        for task in asyncio.as_completed(self.tasks):
            await task

    async def health(self) -> Health:
        parts = {name: listener.connected for name, listener in self.listeners.items()}
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                workers, parts["database"] = await self.db.read(_survey), stores(self.db)
        except (DatabaseUnavailable, TimeoutError):
            workers, parts["database"] = 0, False
        return Health(parts | {"worker": self.worker_loop.working}) if self.worker_loop else Health(parts, workers)


@asynccontextmanager
async def open_roles(
    settings: BotSettings, role: Role, routes: Routes, docs: Sequence[str] = ()
) -> AsyncIterator[Running]:
    """The gateway stores events from the moment this is open; the worker joins in when it is ready."""
    async with AsyncExitStack() as stack:
        adapters = settings.adapters()
        platforms = {name: await stack.enter_async_context(it.open_platform(settings)) for name, it in adapters.items()}
        running = await (_gateway_alone if role == "gateway" else _with_worker)(stack, settings, role, platforms)
        await asyncio.gather(prepare_queue(running.db), asyncio.to_thread(language.identifier))
        if role != "worker":
            backpressure = running.worker_loop.backpressure if running.worker_loop else Backpressure()
            receiver = _receiver(settings, running, backpressure)
            for name, adapter in adapters.items():
                listener = await stack.enter_async_context(adapter.listen(settings, platforms[name], receiver))
                running.listeners[name] = listener
                routes.handlers.update(listener.routes)
            log.info("Listening to %s.", " and ".join(name.title() for name in platforms))
            routes.api = Api(settings, running.db, backpressure, partial(_services_for_api, settings, running))
            routes.console = Console(settings, running.desk.context, routes.api, examine)
        routes.health = running.health
        routes.loaded.set()
        work: list[Coroutine[Any, Any, None]] = [listener.wait() for listener in running.listeners.values()]
        if routes.api:
            work.append(routes.api.serve())
        if running.listeners:
            work.append(startup.check_platforms(settings, platforms))
        if running.services and running.worker_loop:
            work += [
                _work(running.services, running.worker_loop, docs),
                _check_worker(running.services, running.worker_loop),
            ]
        running.tasks = [asyncio.create_task(one) for one in work]
        try:
            yield running
        finally:
            for task in running.tasks:
                task.cancel()
            await asyncio.gather(*running.tasks, return_exceptions=True)


@asynccontextmanager
async def _services_for_api(settings: BotSettings, running: Running) -> AsyncIterator["Services"]:
    """The worker's, once its documents are in. A gateway opens its own, with connections of their own."""
    if running.services and running.worker_loop:
        await running.worker_loop.started.wait()
        yield running.services
        return
    from agent.runtime.services import open_services

    async with open_services(settings, role="api") as services:
        await services.warm_up()
        yield services


def _receiver(settings: BotSettings, running: Running, backpressure: Backpressure) -> GatewayReceiver:
    loop = running.worker_loop
    wakers = {"on_turn": loop.turn_queued, "on_desk_work": loop.desk_changed} if loop else {}
    return GatewayReceiver(settings, running.db, running.desk, backpressure=backpressure, **wakers)


async def _gateway_alone(
    stack: AsyncExitStack, settings: BotSettings, role: Role, platforms: dict[str, Platform]
) -> Running:
    db = await stack.enter_async_context(open_database(settings, upgrade=True))
    await stack.enter_async_context(following(db, settings))
    delivery = Delivery(db, await stack.enter_async_context(open_heartbeat(db, role)), platforms)
    embedder = Embedder.from_settings(settings)  # never loaded: only a worker compares questions
    return Running(db, platforms, delivery, make_desk(settings, db, platforms, delivery, embedder))


async def _with_worker(
    stack: AsyncExitStack, settings: BotSettings, role: Role, platforms: dict[str, Platform]
) -> Running:
    for module in ("bot.worker.loop", "bot.server.documents"):  # seconds of imports that a gateway is spared
        await asyncio.to_thread(importlib.import_module, module)
    from agent.runtime.services import open_services
    from bot.worker.loop import WorkerLoop

    services = await stack.enter_async_context(open_services(settings, upgrade=True, role=role))
    delivery = Delivery(services.db, services.heartbeat, platforms)
    desk = make_desk(settings, services.db, platforms, delivery, services.embedder)
    return Running(services.db, platforms, delivery, desk, services, WorkerLoop(services, platforms, delivery, desk))


async def _work(services: "Services", worker_loop: "WorkerLoop", docs: Sequence[str]) -> None:
    from bot.server.documents import ingest_at_start

    await ingest_at_start(services.db, services.heartbeat, services.settings, docs)
    await worker_loop.work()


async def _check_worker(services: "Services", worker_loop: "WorkerLoop") -> None:
    await worker_loop.started.wait()
    log.info("Ready to answer%s.", "" if services.model else ", by quoting: no chat model is set")
    try:
        startup.warn(await startup.check_collections(services.settings, services.db))
        if services.model:
            startup.warn([await services.model.check()])
    except FootnoteError as error:
        log.warning("The start-up checks did not finish: %s", error)


def _survey(connection: sa.Connection) -> int:
    """Bring the backlog's gauges up to date, and count the workers."""
    waiting, oldest = backlog.depth(connection)
    metrics.INBOX.set(waiting)
    metrics.INBOX_AGE.set(time.time() - oldest if oldest else 0)
    metrics.OUTBOX.set(outbox.waiting(connection))
    return sum(role in ("run", "worker") for role in living(connection).values())


def make_desk(
    settings: BotSettings, db: Database, platforms: dict[str, Platform], delivery: Delivery, embedder: Embedder
) -> Desk:
    def queue_turn(connection: sa.Connection, incoming: Incoming) -> Post | None:
        return throttling.store_command(connection, settings, incoming)

    return Desk(DeskContext(settings, db, platforms, delivery, embedder, queue_turn))
