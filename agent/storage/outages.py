"""Whether the database can be used, and waiting for it to come back."""

import errno
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa

from agent.core.retry import Backoff
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.tables.conversations import threads

T = TypeVar("T")

OUTAGE = Backoff(0.25, 1)

REFUSAL_SECONDS = 5.0
"""How long a refused write counts. It spans several heartbeats, each of which tries again."""
LEAST_FREE_BYTES = 2**20


async def retry_during_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat work that is safe to repeat for as long as the database is away."""
    return await OUTAGE.retry(work, on=DatabaseUnavailable)


async def require_writable(db: Database) -> None:
    """It writes, changing nothing, so that a database that can only be read fails here."""
    await db.write(lambda connection: connection.execute(threads.delete().where(sa.false())))
    if _disk_is_full(db):
        raise db.unavailable(OSError(os.strerror(errno.ENOSPC)))


def stores(db: Database) -> bool:
    """A full disk can still be read, and small writes fit into its files' gaps, so neither proves anything."""
    return time.monotonic() - db.refused_at >= REFUSAL_SECONDS and not _disk_is_full(db)


async def reachable(db: Database) -> bool:
    try:
        await db.read(lambda connection: connection.execute(sa.select(1)).all())
    except DatabaseUnavailable:
        return False
    return stores(db)


def _disk_is_full(db: Database) -> bool:
    with suppress(OSError):
        usage = shutil.disk_usage(db.home)
        return db.embedded and usage.free < LEAST_FREE_BYTES < usage.total  # some file systems report no size
    return False
