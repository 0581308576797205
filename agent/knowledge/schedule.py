"""Keeping the sources of footnote.toml in sync, and every passage embedded, while the bot runs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.knowledge import connectors, document_writer, sources, store
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import PassageEmbedder, embed_missing
from agent.settings.ingest import IngestSettings, Source
from agent.storage.database import Database, clock
from agent.storage.tables.knowledge import sources as source_rows

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
LEASE_SECONDS = 45.0
RETRY_SECONDS = 300.0
"""How soon a source that could not be reached is tried again."""
PAUSE_AFTER_FAULT = 20.0


async def keep_fresh(db: Database, settings: IngestSettings, embedder: PassageEmbedder) -> None:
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
        tasks.create_task(_repeat(embed, db.activity.polls(POLL_SECONDS)))
        for listed in settings.sources:
            tasks.create_task(
                _repeat(partial(sync_if_due, db, settings, listed, started), db.activity.polls(POLL_SECONDS))
            )


async def sync_if_due(db: Database, settings: IngestSettings, listed: Source, started: float = 0) -> None:
    """`started` is when this process began. A release may have brought new files or new options."""
    interval = 60 * (listed.refresh_minutes or settings.refresh_minutes)
    name = await db.read(sources.name_for, listed)
    source = Source.model_validate(listed.model_dump() | {"name": name})  # what the file omits is unset on purpose
    if await db.read(_is_due, source, interval, started) and await db.write(_claim, source, interval, started):
        await _sync(db, settings, source)


async def _sync(db: Database, settings: IngestSettings, source: Source) -> None:
    renewals = db.activity.polls(LEASE_SECONDS / 4, pending=lambda: True)
    renewal = asyncio.create_task(_repeat(lambda: db.write(_lease, source, LEASE_SECONDS), renewals))
    try:
        report = await ingest(db, settings, source)
    except Exception as error:  # shown by `footnote sources`, and tried again later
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


async def _repeat(work: Callable[[], Awaitable[object]], polls: AsyncIterator[None]) -> None:
    async for _ in polls:
        try:
            await work()
        except Exception as error:
            log.warning(
                "Documents cannot be refreshed just now: %s", error, exc_info=not isinstance(error, FootnoteError)
            )
            await asyncio.sleep(PAUSE_AFTER_FAULT)


def _is_due(connection: sa.Connection, source: Source, interval: float, started: float) -> bool:
    query = sa.select(source_rows, clock(connection).label("now"))
    row = connection.execute(query.filter_by(collection=source.collection, name=source.name)).first()
    if row is None:
        return True
    if (row.busy_until or 0) > row.now:
        return False
    is_altered = (row.location, row.options) != (connectors.canonical(source.location), sources.options(source))
    if row.tried_at is None or (row.tried_at < started and (is_altered or connectors.is_local(source.location))):
        return True
    return bool(time.time() - row.tried_at >= (min(interval, RETRY_SECONDS) if row.error else interval))


def _claim(connection: sa.Connection, source: Source, interval: float, started: float) -> bool:
    document_writer.lock(connection)
    if not _is_due(connection, source, interval, started):
        return False
    sources.register(connection, source, source.name or "")
    connection.execute(_row(source).values(tried_at=None, busy_until=clock(connection) + LEASE_SECONDS))
    return True


def _lease(connection: sa.Connection, source: Source, seconds: float) -> None:
    held = _row(source).where(source_rows.c.busy_until.is_not(None))
    connection.execute(held.values(busy_until=clock(connection) + seconds if seconds else None))


def _row(source: Source) -> sa.Update:
    return source_rows.update().filter_by(collection=source.collection, name=source.name)
