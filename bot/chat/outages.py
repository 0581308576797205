"""Waiting for the database to come back."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import sqlalchemy as sa

from agent.storage.database import Database, DatabaseUnavailable

T = TypeVar("T")

PAUSE_SECONDS = 1.0


async def retry_during_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat work that is safe to repeat for as long as the database is away."""
    while True:
        try:
            return await work()
        except DatabaseUnavailable:
            await asyncio.sleep(PAUSE_SECONDS)


async def reachable(db: Database) -> bool:
    try:
        await db.read(lambda connection: connection.execute(sa.select(1)).all())
    except DatabaseUnavailable:
        return False
    return True
