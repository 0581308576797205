"""LangGraph's checkpoints: a thread's working memory, of which only the latest is kept."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiosqlite
import psycopg
import sqlalchemy as sa
from filelock import AsyncFileLock
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from agent.core.route import Route
from agent.storage.database import CHECKPOINT_CONNECTIONS, SQLITE_WAIT_SECONDS, Database, needs_ping
from agent.storage.poolers import is_pooled, setup_lock

T = TypeVar("T")

# Strict: a checkpoint can bring back plain data, messages and a route, and construct nothing else.
SERIALISER = JsonPlusSerializer(allowed_msgpack_modules=[(Route.__module__, Route.__name__)])


class Checkpoints(ABC):
    def __init__(self, db: Database) -> None:
        self._db = db

    @asynccontextmanager
    async def saver(self) -> AsyncIterator[BaseCheckpointSaver[str]]:
        """A saver for one run. An outage inside the block becomes `DatabaseUnavailable`."""
        try:
            yield self._saver()
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction, aiosqlite.OperationalError) as error:
            raise self._db.unavailable(error) from error

    async def delete(self, thread_id: str) -> None:
        async with self.saver() as saver:
            await saver.adelete_thread(thread_id)

    @abstractmethod
    def _saver(self) -> BaseCheckpointSaver[str]: ...

    @abstractmethod
    async def prune_with(self, thread_id: str, work: Callable[[sa.Connection], T]) -> Callable[[sa.Connection], T]:
        """After a finished turn: keep the latest checkpoint, and nothing of its subgraphs.

        The caller writes what is returned: `work`, and on Postgres the pruning too, which so needs no transaction.
        """


class _Sqlite(Checkpoints):
    def __init__(self, db: Database, saver: AsyncSqliteSaver) -> None:
        super().__init__(db)
        self._shared = saver

    def _saver(self) -> AsyncSqliteSaver:
        return self._shared

    async def prune_with(self, thread_id: str, work: Callable[[sa.Connection], T]) -> Callable[[sa.Connection], T]:
        latest = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = :id AND checkpoint_ns = ''"
        stale = f"thread_id = :id AND (checkpoint_ns <> '' OR checkpoint_id < ({latest}))"
        async with self.saver(), self._shared.lock:
            for table in ("writes", "checkpoints"):
                await self._shared.conn.execute(f"DELETE FROM {table} WHERE {stale}", {"id": thread_id})
            await self._shared.conn.commit()
        return work


class _Postgres(Checkpoints):
    def __init__(self, db: Database, pool: AsyncConnectionPool[Any]) -> None:
        super().__init__(db)
        self._pool = pool

    def _saver(self) -> AsyncPostgresSaver:
        # A saver's lock would make all threads queue for one connection.
        return AsyncPostgresSaver(self._pool, serde=SERIALISER)

    async def prune_with(self, thread_id: str, work: Callable[[sa.Connection], T]) -> Callable[[sa.Connection], T]:
        def prune_and_work(connection: sa.Connection) -> T:
            connection.execute(_PRUNE_POSTGRES, {"id": thread_id})
            return work(connection)

        return prune_and_work


# The saver's own `aprune` takes a dozen statements in two transactions, and keeps the subgraphs.
_PRUNE_POSTGRES = sa.text("""
    WITH latest AS (
        SELECT checkpoint_id AS kept, checkpoint -> 'channel_versions' AS versions FROM checkpoints
        WHERE thread_id = :id AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1
    ), writes AS (
        DELETE FROM checkpoint_writes USING latest
        WHERE thread_id = :id AND (checkpoint_ns <> '' OR checkpoint_id < kept)
    ), blobs AS (
        DELETE FROM checkpoint_blobs USING latest
        WHERE thread_id = :id AND (checkpoint_ns <> '' OR version < versions ->> channel)
    )
    DELETE FROM checkpoints USING latest WHERE thread_id = :id AND (checkpoint_ns <> '' OR checkpoint_id < kept)
""")


@asynccontextmanager
async def open_checkpoints(db: Database) -> AsyncIterator[Checkpoints]:
    async with _open_postgres(db, db.postgres_url) if db.postgres_url else _open_sqlite(db) as checkpoints:
        yield checkpoints


@asynccontextmanager
async def _open_sqlite(db: Database) -> AsyncIterator[Checkpoints]:
    # A file of its own, because this saver holds the write lock across turns of the event loop.
    async with aiosqlite.connect(db.home / "checkpoints.db", timeout=SQLITE_WAIT_SECONDS) as connection:
        saver = AsyncSqliteSaver(connection, serde=SERIALISER)
        async with AsyncFileLock(db.home / "setup.lock"):
            await saver.setup()
        await connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON")
        yield _Sqlite(db, saver)


@asynccontextmanager
async def _open_postgres(db: Database, url: str) -> AsyncIterator[Checkpoints]:
    async def check(connection: psycopg.AsyncConnection[Any]) -> None:
        try:
            if needs_ping(connection):
                await AsyncConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            await pool.drain()  # after a restart all are dead, and the pool would wait out each in turn
            raise

    unprepared = {"prepare_threshold": None} if await db.read(is_pooled) else {}
    pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
        url,
        min_size=1,
        max_size=CHECKPOINT_CONNECTIONS,
        kwargs={"autocommit": True, "row_factory": dict_row, "connect_timeout": 5, **unprepared},
        check=check,
        max_lifetime=1800,
        reconnect_timeout=5,  # its back-off would otherwise outlast the outage
        timeout=20,
        open=False,
    )
    async with pool:
        checkpoints = _Postgres(db, pool)
        async with checkpoints.saver(), setup_lock(url):
            await checkpoints._saver().setup()
        yield checkpoints
