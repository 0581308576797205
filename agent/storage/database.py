"""Transactions on SQLite or Postgres.

A transaction is a plain function of a connection, run on a worker thread. It cannot await, so no connection or write
lock is ever held across a model call.
"""

import asyncio
import json
import math
import selectors
import sqlite3
import stat
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from agent.core.errors import FootnoteError, UsageError
from agent.settings.storage import StorageSettings
from agent.storage.activity import NOTIFY_SECONDS, Activity, notify

P = ParamSpec("P")
T = TypeVar("T")

CHECKPOINT_CONNECTIONS = 2
"""The checkpointer's share of `database_connections`."""

LISTEN_FROM_CONNECTIONS = 6
"""With fewer, none can be spared to listen for activity."""

PING_AFTER_SECONDS = 10.0
SQLITE_WAIT_SECONDS = 60

_POSTGRES_REFUSALS = (psycopg.errors.DiskFull, psycopg.errors.ReadOnlySqlTransaction)
"""Hosts make a database read-only when its disk fills."""


class DatabaseUnavailable(FootnoteError):
    """The database cannot be reached just now. The same work may succeed later."""


class Database:
    def __init__(self, settings: StorageSettings) -> None:
        self.home = settings.home
        self.postgres_url = settings.database_url.get_secret_value() if settings.database_url else None
        self.refused_at = -math.inf
        """When it last answered, but could not store something. By `time.monotonic`."""
        _make_private(self.home)
        listens = not self.embedded and settings.database_connections >= LISTEN_FROM_CONNECTIONS
        size = settings.database_connections - CHECKPOINT_CONNECTIONS - int(listens)
        self.engine = _postgres_engine(self.postgres_url, size) if self.postgres_url else self._sqlite_engine()
        self.activity = Activity(self.engine, self.postgres_url if listens else None)
        self._notify_from = 0.0
        self._threads = ThreadPoolExecutor(size, "database")
        # SQLite's own wait for the write lock polls with growing sleeps; a mutex hands over at once.
        self._writer: AbstractContextManager[Any] = nullcontext() if self.postgres_url else threading.Lock()

    @property
    def embedded(self) -> bool:
        return self.postgres_url is None

    async def read(self, work: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._read, lambda connection: work(connection, *args, **kwargs))

    async def write(self, work: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit everything that `work` does, or nothing. Cancelling the caller does not stop work that began."""
        return await self._run(self._write, lambda connection: work(connection, *args, **kwargs))

    async def write_quietly(self, work: Callable[[sa.Connection], T]) -> T:
        """A `write` that gives nobody work, and so lets pollers rest."""
        return await self._run(partial(self._write, quietly=True), work)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
        self.engine.dispose()

    async def _run(self, how: Callable[[Callable[[sa.Connection], T]], T], work: Callable[[sa.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, how, work)
        except sa.exc.DBAPIError as error:
            if self._is_outage(error):
                raise self.unavailable(error.orig) from error
            raise

    def _read(self, work: Callable[[sa.Connection], T]) -> T:
        with self.engine.begin() as connection:  # at a rollback psycopg would forget its prepared statements
            return work(connection)

    def _write(self, work: Callable[[sa.Connection], T], *, quietly: bool = False) -> T:
        with self._writer, self.engine.begin() as connection:
            if self.embedded:  # a deferred transaction that reads first cannot wait for the write lock
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            result, now = work(connection), time.monotonic()
            notified = not quietly and now >= self._notify_from and notify(connection)
        if notified:
            self._notify_from = now + NOTIFY_SECONDS
        return result

    def _is_outage(self, error: sa.exc.DBAPIError) -> bool:
        if self.embedded:
            return getattr(error.orig, "sqlite_errorname", "SQLITE_ERROR") != "SQLITE_ERROR" and not isinstance(
                error, sa.exc.IntegrityError
            )
        return error.connection_invalidated or isinstance(error.orig, (psycopg.OperationalError, *_POSTGRES_REFUSALS))

    def unavailable(self, cause: BaseException | None) -> DatabaseUnavailable:
        reason = str(cause).partition("\n")[0].strip()
        if self.embedded:
            if not getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                self.refused_at = time.monotonic()
            return DatabaseUnavailable(f"SQLite in {self.home} cannot be used ({reason}). Check the folder and disk.")
        if isinstance(cause, _POSTGRES_REFUSALS):
            self.refused_at = time.monotonic()
            return DatabaseUnavailable(f"Postgres stores nothing ({reason}). Check its disk and DATABASE_URL.")
        return DatabaseUnavailable(f"Postgres cannot be reached ({reason}). Check DATABASE_URL and the server.")

    def _sqlite_engine(self) -> sa.Engine:
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.home / "footnote.db")),
            connect_args={"timeout": SQLITE_WAIT_SECONDS},
            max_overflow=-1,
            pool_size=10,
            json_serializer=_to_json,
            hide_parameters=True,
        )

        @sa.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON")
            # Any other connection's write empties this cache, so a large one only fragments the heap.
            connection.execute("PRAGMA cache_size=-128")

        return engine


def _make_private(home: Path) -> None:
    """A new or empty data folder is closed to other users. One in use keeps what its owner chose."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{home} cannot be made ({error.strerror}). Set FOOTNOTE_HOME.") from None
    with suppress(OSError):  # a volume may belong to another user
        if not any(home.iterdir()) and not home.stat().st_mode & stat.S_ISVTX:  # never a shared one, like /tmp
            home.chmod(0o700)


def _postgres_engine(url: str, size: int) -> sa.Engine:
    try:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("DATABASE_URL cannot be read. Write it as postgresql://user:password@host:5432/db.") from None
    engine = sa.create_engine(
        address,
        pool_size=size,
        max_overflow=0,
        pool_recycle=1800,
        connect_args={"connect_timeout": 5},
        json_serializer=_to_json,
        hide_parameters=True,
    )
    sa.event.listen(engine, "checkout", _check_connection)
    return engine


def _check_connection(connection: psycopg.Connection[Any], *_: object) -> None:
    try:
        if needs_ping(connection):
            connection.execute("SELECT 1")
            connection.commit()
    except psycopg.Error as error:
        raise sa.exc.InvalidatePoolError from error


def needs_ping(connection: psycopg.BaseConnection[Any]) -> bool:
    """A ping at each checkout would double the transactions. A server that hung up shows on the socket."""
    now = time.monotonic()
    used_at, _used_at[connection] = _used_at.get(connection, now), now
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0)) or now - used_at > PING_AFTER_SECONDS


_used_at: WeakKeyDictionary[psycopg.BaseConnection[Any], float] = WeakKeyDictionary()
_to_json = partial(json.dumps, ensure_ascii=False)


def insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update` on either database."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_new(connection: sa.Connection, table: sa.Table, /, **values: object) -> Any:
    """The new row's primary key, or None if the table has such a row already."""
    return connection.scalar(_insert_new(connection.dialect.name, table), values)


@cache
def _insert_new(dialect: str, table: sa.Table) -> sa.Executable:
    new = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return new.on_conflict_do_nothing().returning(*table.primary_key)


def built_once(build: Callable[[sa.Connection], T]) -> Callable[[sa.Connection], T]:
    """For a statement that every message runs, since building one costs more than running it.

    One that is the same on both databases needs only a constant.
    """
    built: dict[str, T] = {}

    def statement(connection: sa.Connection) -> T:
        if (dialect := connection.dialect.name) not in built:
            built[dialect] = build(connection)
        return built[dialect]

    return statement


def clock(connection: sa.Connection) -> sa.ColumnElement[float]:
    """The database's time in seconds since the epoch, on which all hosts agree."""
    if connection.dialect.name == "sqlite":
        return sa.literal_column("((julianday('now') - 2440587.5) * 86400.0)", sa.Double)
    return sa.literal_column("extract(epoch from clock_timestamp())::float8", sa.Double)


def serialise(connection: sa.Connection, name: str) -> None:
    """Within `Database.write`: wait for every other transaction that named the same thing. SQLite has one writer."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (name,))
