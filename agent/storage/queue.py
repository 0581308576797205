"""The job queue: DBOS, on the same engine and so within the same cap on connections as everything else.

DBOS only schedules. A job carries a row's number, has no steps, and may run more than once.
"""

import asyncio
import contextvars
import logging
import sys
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, nullcontext
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import psycopg
import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, EnqueueOptions

from agent.storage.database import Database
from agent.storage.locks import living
from agent.storage.poolers import is_pooled, setup_lock

APPLICATION = "footnote"
QUEUE = "turns"
WORKFLOW = "answer"
VERSION = "1"
"""Fixed, since DBOS strands the running jobs of another version."""

POLL_SECONDS = 0.05
UNPROMPTED_POLL_SECONDS = 5.0
"""DBOS's own interval, as a backstop. `Jobs.keep_polling` sets the pace."""
HOUSEKEEPING_SECONDS = 3.0
"""Under the five seconds after which DBOS loses the lock on its housekeeping."""
FEW_JOBS = 4
KEEP_FINISHED_SECONDS = 3600
FROZEN_TRANSACTION_SECONDS = 10
RECOVERIES = 20
"""A last resort. The worker counts the starts of a turn itself, and gives up long before."""

Handler = Callable[[int], Coroutine[Any, Any, None]]


async def prepare_queue(db: Database) -> None:
    """Set up DBOS's tables. Safe in several processes at once."""
    # With a handler of its own in place, DBOS leaves its records to the application's log.
    if not (dbos_log := logging.getLogger("dbos")).handlers:
        dbos_log.addHandler(logging.NullHandler())
    if not db.embedded:
        _end_frozen_transactions(db.engine, pooled=await db.read(is_pooled))
        await asyncio.to_thread(db.engine.dispose)
    try:
        # DBOS's own lock belongs to a session, which a pooler does not keep.
        async with setup_lock(db.postgres_url) if db.postgres_url else nullcontext():
            await asyncio.to_thread(DBOS.migrate, db.engine.url.render_as_string(hide_password=False))
    except psycopg.OperationalError as error:
        raise db.unavailable(error) from error
    except sa.exc.OperationalError as error:
        raise db.unavailable(error.orig) from error


def new_job() -> str:
    """An id that sorts by time, since DBOS breaks ties by id."""
    return f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}"


def enqueue(connection: sa.Connection, job: str, lane: str, number: int) -> None:
    """Add a job in the caller's transaction. The jobs of a lane run one at a time."""
    options: EnqueueOptions = {
        "workflow_name": WORKFLOW,
        "queue_name": QUEUE,
        "workflow_id": job,
        "queue_partition_key": lane,
        "app_version": VERSION,
    }
    _client(connection.engine).enqueue_in_transaction(connection, options, number)


async def erase_jobs(db: Database, jobs: Sequence[str]) -> None:
    """Those that are not running. One that is goes when finished jobs are pruned."""
    client = _client(db.engine)

    def erase(some: list[str]) -> None:
        found = client.list_workflows(workflow_ids=some, load_input=False, load_output=False)
        client.delete_workflows([job.workflow_id for job in found if job.status != "PENDING"])

    try:
        for start in range(0, len(jobs), 500):
            await asyncio.to_thread(erase, list(jobs[start : start + 500]))
    except sa.exc.OperationalError as error:
        raise db.unavailable(error.orig) from error


class Jobs:
    """This process's share of the queue."""

    def __init__(self, db: Database, handler: Handler) -> None:
        self.running: set[asyncio.Task[Any]] = set()
        self._db = db
        self._handler = handler
        self._closing = False
        self._woke_at = 0.0

    def wake(self) -> None:
        """Look for a job now, not at the next poll. A busy worker lets them gather, since each look is costly."""
        if not self._closing and len(self.running) < FEW_JOBS and time.monotonic() - self._woke_at > POLL_SECONDS:
            self._woke_at = time.monotonic()
            DBOS.wake_queue(QUEUE)

    async def keep_polling(self, unless: Callable[[], bool]) -> None:
        """A look that finds jobs costs much the same for one as for many, so a worker that is behind skips some."""
        async for _ in self._db.activity.polls(POLL_SECONDS, pending=unless):
            if not unless():
                DBOS.wake_queue(QUEUE)

    async def take_over(self) -> int:
        """Put the jobs of dead workers back at the head of their lanes, and count them."""
        # In this order: a worker is among the living before it takes a job.
        busy = {job.executor_id for job in await self._list(status="PENDING") if job.executor_id}
        dead = busy - (await self._db.read(living)).keys() if busy else set()
        return len(await asyncio.to_thread(DBOS.recover_workflows, sorted(dead))) if dead else 0

    async def unfinished(self) -> set[str]:
        return {job.workflow_id for job in await self._list(status=["ENQUEUED", "PENDING"])}

    async def prune(self, keep_seconds: float = KEEP_FINISHED_SECONDS) -> None:
        """DBOS would keep finished jobs for ever."""
        before = datetime.fromtimestamp(time.time() - keep_seconds, UTC).isoformat()
        finished = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        while old := await self._list(status=finished, end_time=before, limit=500):
            await asyncio.to_thread(_client(self._db.engine).delete_workflows, [job.workflow_id for job in old])

    async def _list(self, **which: Any) -> list[Any]:
        client = _client(self._db.engine)
        try:
            return await asyncio.to_thread(client.list_workflows, load_input=False, load_output=False, **which)
        except sa.exc.OperationalError as error:
            raise self._db.unavailable(error.orig) from error

    async def _run(self, number: int) -> None:
        task = asyncio.current_task()
        assert task
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        await self._handler(number)

    def _launch(self, loop: asyncio.AbstractEventLoop, process: str, at_once: int) -> None:
        """Off the event loop, so that DBOS keeps to a loop of its own and leaves ours, and its executor, alone."""
        config: DBOSConfig = {
            "name": APPLICATION,
            "system_database_url": self._db.engine.url.render_as_string(),
            "system_database_engine": self._db.engine,
            "application_version": VERSION,
            "executor_id": process,
            "run_migrations": False,
            "use_listen_notify": False,  # would hold a connection
            "notification_listener_polling_interval_sec": 0.2,  # nothing is polled, but shutting down waits for it
            "max_executor_threads": 2,
            "log_level": "WARNING",
        }
        DBOS(config=config)
        # Twice a second DBOS looks for delayed and timed-out jobs. We have neither, and it has no setting for this.
        if housekeeping := sys.modules.get("dbos._workflow_commands"):
            vars(housekeeping)["_BACKGROUND_JOBS_INTERVAL_SEC"] = HOUSEKEEPING_SECONDS

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=RECOVERIES)
        async def answer(number: int) -> None:
            outside_dbos = contextvars.Context()
            await asyncio.wrap_future(outside_dbos.run(asyncio.run_coroutine_threadsafe, self._run(number), loop))

        _client(self._db.engine).register_queue(
            QUEUE, partition_concurrency=1, worker_concurrency=at_once, polling_interval_sec=UNPROMPTED_POLL_SECONDS
        )
        DBOS.launch()

    async def _close(self, grace_seconds: int) -> None:
        self._closing = True
        grace = grace_seconds if self.running else 0
        logging.getLogger("dbos").setLevel(logging.CRITICAL)  # it reports a job that is handed back as a fault
        await asyncio.to_thread(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=grace)
        for task in self.running:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)


@asynccontextmanager
async def take_jobs(
    db: Database, process: str, handler: Handler, *, at_once: int, grace_seconds: int
) -> AsyncIterator[Jobs]:
    """Run jobs while open. Closing takes no more, waits out the grace, and leaves the rest for another worker."""
    jobs = Jobs(db, handler)
    launch = asyncio.create_task(asyncio.to_thread(jobs._launch, asyncio.get_running_loop(), process, at_once))
    try:
        await asyncio.shield(launch)
        yield jobs
    finally:
        await asyncio.wait([launch])
        await jobs._close(grace_seconds)


@lru_cache(maxsize=2)
def _client(engine: sa.Engine) -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine, application_name=APPLICATION, lazy=True, retry_connection_errors=False
    )


def _end_frozen_transactions(engine: sa.Engine, *, pooled: bool) -> None:
    """A process frozen in mid-transaction would keep its row locks, and nobody could take over its work."""
    limit = f"idle_in_transaction_session_timeout = '{FROZEN_TRANSACTION_SECONDS}s'"

    def for_session(connection: psycopg.Connection[Any], _: object) -> None:
        connection.execute(f"SET {limit}")
        connection.commit()

    def for_transaction(connection: sa.Connection) -> None:
        if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
            connection.exec_driver_sql(f"SET LOCAL {limit}")

    if pooled:
        sa.event.listen(engine, "begin", for_transaction)
    else:
        sa.event.listen(engine, "connect", for_session)
