"""Keeping the sources of footnote.toml in sync, and every passage embedded, while the bot runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

import sqlalchemy as sa

from agent.errors import FootnoteError
from agent.knowledge import locations, sources, store, writing
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import PassageEmbedder, embed_missing
from agent.settings import Settings
from agent.settings.ingest import Source
from agent.storage.database import Database, clock
from agent.storage.tables.knowledge import sources as source_rows

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
LEASE_SECONDS = 45.0
RETRY_SECONDS = 300.0
"""How soon a source that could not be reached is tried again."""
PAUSE_AFTER_FAULT = 20.0


async def keep_fresh(db: Database, settings: Settings, embedder: PassageEmbedder) -> None:
    """Runs until cancelled. Any number of processes may run it; each sync falls to one of them."""
    started = time.time()
    embedded_version = -1

    async def embed() -> None:
        nonlocal embedded_version
        if (version := await db.read(store.version)) != embedded_version:
            if count := await embed_missing(db, embedder):
                log.info("Embedded %d passages", count)
            embedded_version = version

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_repeat(embed))
        tasks.create_task(_repeat(lambda: sync_due(db, settings, started)))


async def sync_due(db: Database, settings: Settings, started: float = 0) -> None:
    """Sync each listed source whose time has come. A folder is also due once after `started`: a release brings files."""
    for listed in settings.sources:
        interval = 60 * (listed.refresh_minutes or settings.refresh_minutes)
        since = started if locations.kind(listed.location) == "path" else 0
        name = await db.read(sources.name_for, listed)
        source = Source.model_validate(listed.model_dump() | {"name": name})  # what the file omits is unset on purpose
        if await db.read(_is_due, source, interval, since) and await db.write(_claim, source, interval, since):
            await _sync(db, settings, source)


async def _sync(db: Database, settings: Settings, source: Source) -> None:
    renewal = asyncio.create_task(_repeat(lambda: db.write(_lease, source, LEASE_SECONDS), LEASE_SECONDS / 4))
    try:
        report = await ingest(db, settings, source)
    except Exception as error:  # one source's fault must not hold up the others
        log.warning("%s could not be synced", source.name, exc_info=not isinstance(error, FootnoteError))
        cause = str(error) if isinstance(error, FootnoteError) else f"The sync failed ({type(error).__name__})."
        await db.write(sources.end_sync, source.collection, source.name or "", cause, [])
    else:
        for problem in report.problems:
            log.warning("%s: %s", source.name, problem)
        log.info("Synced %s", report)
    finally:
        renewal.cancel()
        await db.write(_lease, source, 0)


async def _repeat(work: Callable[[], Awaitable[object]], seconds: float | None = None) -> NoReturn:
    while True:
        try:
            await work()
        except Exception as error:
            log.warning(
                "Documents cannot be refreshed just now: %s", error, exc_info=not isinstance(error, FootnoteError)
            )
            await asyncio.sleep(PAUSE_AFTER_FAULT)
        await asyncio.sleep(seconds or POLL_SECONDS)


def _is_due(connection: sa.Connection, source: Source, interval: float, since: float) -> bool:
    query = sa.select(source_rows, clock(connection).label("now"))
    row = connection.execute(query.filter_by(collection=source.collection, name=source.name)).first()
    if row is None:
        return True
    if (row.busy_until or 0) > row.now:
        return False
    if (row.location, row.options) != (locations.canonical(source.location), sources.options(source)):
        return True
    wait = min(interval, RETRY_SECONDS) if row.error else interval
    return bool((row.tried_at or 0) <= max(time.time() - wait, since))


def _claim(connection: sa.Connection, source: Source, interval: float, since: float) -> bool:
    writing.lock(connection)
    if not _is_due(connection, source, interval, since):
        return False
    sources.begin_sync(connection, source, source.name or "")
    connection.execute(_row(source).values(tried_at=None, busy_until=clock(connection) + LEASE_SECONDS))
    return True


def _lease(connection: sa.Connection, source: Source, seconds: float) -> None:
    held = _row(source).where(source_rows.c.busy_until.is_not(None))
    connection.execute(held.values(busy_until=clock(connection) + seconds if seconds else None))


def _row(source: Source) -> sa.Update:
    return source_rows.update().filter_by(collection=source.collection, name=source.name)
