"""Whether the database can be used, and waiting for it to come back."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import sqlalchemy as sa

from agent.core.retry import Backoff
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.tables.conversations import threads

T = TypeVar("T")

OUTAGE = Backoff(0.25, 1)


async def retry_during_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat work that is safe to repeat for as long as the database is away."""
    return await OUTAGE.retry(work, on=DatabaseUnavailable)


async def require_writable(db: Database) -> None:
    """It writes, changing nothing, so that a database that can only be read fails here."""
    await db.write(lambda connection: connection.execute(threads.delete().where(sa.false())))


async def reachable(db: Database) -> bool:
    try:
        await db.read(lambda connection: connection.execute(sa.select(1)).all())
    except DatabaseUnavailable:
        return False
    return True
