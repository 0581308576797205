"""Waiting for the database to come back."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import sqlalchemy as sa

from agent.core.retry import Backoff
from agent.storage.database import Database, DatabaseUnavailable

T = TypeVar("T")

OUTAGE = Backoff(0.25, 1)


async def retry_during_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat work that is safe to repeat for as long as the database is away."""
    return await OUTAGE.retry(work, on=DatabaseUnavailable)


async def reachable(db: Database) -> bool:
    try:
        await db.read(lambda connection: connection.execute(sa.select(1)).all())
    except DatabaseUnavailable:
        return False
    return True
