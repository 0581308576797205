"""Working through a connection pooler such as PgBouncer, which may give each transaction another server session.

So nothing may outlive a transaction there: no prepared statement, setting, lock or `LISTEN`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psycopg
import sqlalchemy as sa

_TRY_SETUP_LOCK = "SELECT 1 WHERE pg_try_advisory_xact_lock(hashtextextended('setup', 0))"


@sa.event.listens_for(sa.Pool, "connect")  # of every engine, since DBOS migrates on one of its own
def _detect(connection: object, _: object) -> None:
    """A pooler greets its client with a process id that it made up."""
    if isinstance(connection, psycopg.Connection):
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        connection.commit()


def is_pooled(connection: sa.Connection) -> bool:
    return getattr(connection.connection.dbapi_connection, "prepare_threshold", 0) is None


@asynccontextmanager
async def setup_lock(url: str) -> AsyncIterator[None]:
    """One process at a time lets a library make its tables. The lock is an open transaction of its own."""
    async with await psycopg.AsyncConnection.connect(url, connect_timeout=5, prepare_threshold=None) as connection:
        # A blocking wait for the lock would deadlock with the holder's CREATE INDEX CONCURRENTLY.
        while not await (await connection.execute(_TRY_SETUP_LOCK)).fetchone():
            await connection.rollback()
            await asyncio.sleep(0.1)
        await connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
