"""The only package that knows SQLite from Postgres."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent.settings import Settings
from agent.storage.database import Database
from agent.storage.migrate import prepare
from agent.storage.stored_settings import refresh


@asynccontextmanager
async def open_database(settings: Settings, *, upgrade: bool = False) -> AsyncIterator[Database]:
    """`settings` take on what was set in the console."""
    db = Database(settings)
    try:
        await prepare(db, upgrade=upgrade)
        await refresh(db, settings)
        yield db
    finally:
        await db.close()
