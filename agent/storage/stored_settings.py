"""Settings that were made in the console, and laying them under each process's own."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.settings import Settings
from agent.storage.database import Database, DatabaseUnavailable, insert, serialise
from agent.storage.tables.console import stored_settings

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
INSTALLATION = "installation"
CHANNEL = "channel:"

STALE = (
    "Somebody else changed this while you were editing, so yours is not saved yet. "
    "Compare it with what is in effect now, and save again to replace that."
)


def read(connection: sa.Connection, name: str) -> tuple[dict[str, Any], int]:
    """The values and their version, which is 0 until the first are stored."""
    row = connection.execute(stored_settings.select().filter_by(name=name)).first()
    return (row.value, row.version) if row else ({}, 0)


def store(connection: sa.Connection, name: str, value: dict[str, Any], seen: str | None = None) -> None:
    """`seen` is the version that the editor started from."""
    serialise(connection, f"settings:{name}")
    _, version = read(connection, name)
    if seen not in (None, str(version)):
        raise UsageError(STALE)
    new = {"value": value, "version": version + 1}
    entry = insert(connection, stored_settings).values(name=name, **new)
    connection.execute(entry.on_conflict_do_update(index_elements=["name"], set_=new))


async def refresh(db: Database, settings: Settings) -> None:
    rows = await db.read(lambda connection: connection.execute(stored_settings.select()).all())
    if values := {row.name: row.value for row in rows}:  # a scratch database has none, and keeps the real one's
        channels = {name.removeprefix(CHANNEL): value for name, value in values.items() if name.startswith(CHANNEL)}
        settings.adopt(values.get(INSTALLATION, {}).get("instructions", ""), channels)


@asynccontextmanager
async def following(db: Database, settings: Settings) -> AsyncIterator[None]:
    """For a process that outlives a change."""

    async def follow() -> None:
        await asyncio.sleep(POLL_SECONDS)  # opening the database has just read them
        async for _ in db.activity.polls(POLL_SECONDS):
            try:
                await refresh(db, settings)
            except DatabaseUnavailable:
                pass  # the heartbeat reports it
            except Exception:
                log.exception("The console's settings could not be read.")

    task = asyncio.create_task(follow())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
