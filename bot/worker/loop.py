"""The worker loop: taking jobs, and the chores that keep the queue, the outbox and the desk moving."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from agent.knowledge.schedule import keep_fresh
from agent.runtime.services import Services
from agent.storage.database import DatabaseUnavailable
from agent.storage.queue import Jobs, take_jobs
from bot.chat.platform import Platform
from bot.desk import Desk
from bot.inbox import backlog, bookmarks, throttling
from bot.inbox.backpressure import Backpressure
from bot.observability import metrics
from bot.outbox.delivery import Delivery
from bot.worker import heap
from bot.worker.erasure import apply_retention, honour_requests, make_eraser
from bot.worker.worker import Worker

log = logging.getLogger(__name__)

GRACE_SECONDS = 15
"""How long the turns under way get to finish at shutdown. The rest are handed back."""
TAKEOVER_SECONDS = 1.0
DESK_SECONDS = 1.0
TIDY_SECONDS = 60.0
RELEASE_SECONDS = 1.0
FORGET_SECONDS = 1.0
RETENTION_SECONDS = 600.0


class WorkerLoop:
    def __init__(self, services: Services, platforms: Mapping[str, Platform], delivery: Delivery, desk: Desk) -> None:
        self.started = asyncio.Event()
        self.backpressure = Backpressure()
        self._services = services
        self._db = services.db
        self._delivery = delivery
        self._desk = desk
        self._worker = Worker(services, platforms, delivery, desk)
        self._jobs: Jobs | None = None
        self._desk_work = asyncio.Event()

    @property
    def working(self) -> bool:
        return self._jobs is not None and self._services.heartbeat.fresh

    def turn_queued(self) -> None:
        """A gateway in this process need not wait for the next poll."""
        if self._jobs and not self.backpressure.holding:
            self._jobs.wake()

    def desk_changed(self) -> None:
        self.turn_queued()
        self._delivery.wake()
        self._desk_work.set()

    async def work(self) -> None:
        """Until cancelled. No job is taken before the indexes and models are ready."""
        services, settings = self._services, self._services.settings
        eraser = make_eraser(settings, self._db, services.heartbeat, services.checkpoints)
        await services.warm_up()
        async with (
            take_jobs(
                self._db,
                services.heartbeat.id,
                self._handle,
                at_once=settings.turns_at_once,
                grace_seconds=GRACE_SECONDS,
            ) as jobs,
            asyncio.TaskGroup() as chores,
        ):
            chores.create_task(self._db.activity.listen())
            chores.create_task(jobs.keep_polling(unless=lambda: self.backpressure.holding))
            chores.create_task(self._repeat(lambda: self._take_over(jobs), TAKEOVER_SECONDS))
            chores.create_task(self._repeat(lambda: self._tidy(jobs), TIDY_SECONDS))
            chores.create_task(self._repeat(self._poll_desk, DESK_SECONDS, self._desk_work))
            chores.create_task(self._repeat(self._delivery.keep_sending, 1))
            chores.create_task(self._repeat(lambda: throttling.release_due(self._db, settings), RELEASE_SECONDS))
            chores.create_task(self._repeat(lambda: honour_requests(eraser), FORGET_SECONDS))
            chores.create_task(self._repeat(services.files.drop_deleted, FORGET_SECONDS))
            chores.create_task(self._repeat(lambda: apply_retention(eraser), RETENTION_SECONDS))
            chores.create_task(keep_fresh(self._db, services.heartbeat, settings, services.embedder))
            if settings.helpdesk:
                from bot.desk.helpdesk import keep_in_step  # it loads the connectors' client

                chores.create_task(keep_in_step(self._desk.context, services))
            self._jobs = jobs
            self.started.set()
            try:
                await asyncio.Future()
            finally:
                self._jobs = None

    async def _handle(self, number: int) -> None:
        await self.backpressure.wait_to_begin()
        await self._worker.handle(number)

    async def _poll_desk(self) -> None:
        await self._desk.poll(self._services)
        self._delivery.wake()

    async def _take_over(self, jobs: Jobs) -> None:
        if count := await jobs.take_over():
            metrics.TAKEOVERS.inc(count)
            log.info("Took over %d turns from a worker that is gone.", count)

    async def _tidy(self, jobs: Jobs) -> None:
        if lost := await self._db.read(backlog.jobs) - await jobs.unfinished():
            await self._db.write(backlog.requeue, lost)
        await jobs.prune()
        await self._db.write(bookmarks.prune)
        await asyncio.to_thread(heap.trim)

    async def _repeat(
        self, chore: Callable[[], Awaitable[None]], seconds: float, sooner: asyncio.Event | None = None
    ) -> None:
        async for _ in self._db.activity.polls(seconds, sooner):
            try:
                await chore()
            except DatabaseUnavailable:
                pass  # the heartbeat reports it
            except Exception:
                log.exception("A background task failed, and will be tried again.")
