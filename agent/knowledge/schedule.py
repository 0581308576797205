"""Keeping the sources of footnote.toml and of the console in sync, and every passage embedded, while the bot runs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.knowledge import connectors, sources, store
from agent.knowledge.connectors.files import AddedSource
from agent.knowledge.sync import ingest
from agent.knowledge.sync_report import SyncReport
from agent.knowledge.vectors import PassageEmbedder, embed_missing
from agent.settings.ingest import Source, SyncSettings
from agent.storage.database import Database
from agent.storage.locks import Heartbeat
from agent.storage.tables import knowledge as tables

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
RETRY_SECONDS = 300.0
"""How soon a source that could not be reached is tried again."""
PAUSE_AFTER_FAULT = 20.0

_ADDED = sa.select(*tables.sources.c["collection", "name", "location", "options", "added", "due", "tried_at", "error"])


async def keep_fresh(db: Database, heartbeat: Heartbeat, settings: SyncSettings, embedder: PassageEmbedder) -> None:
    """Runs until cancelled. Any number of processes may run it; each sync falls to one of them."""
    started = time.time()
    embedded_version = -1

    async def embed() -> None:
        nonlocal embedded_version
        if (version := await db.read(store.version)) != embedded_version:
            if count := await embed_missing(db, embedder):
                log.info("Embedded %d passages", count)
            embedded_version = version

    syncs: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def start_added() -> None:
        for row in await db.read(lambda connection: connection.execute(_ADDED.filter_by(added=True)).all()):
            last = syncs.get(key := (row.collection, row.name))
            if (last is None or last.done()) and _is_time(row, 60 * settings.refresh_minutes):
                work = partial(sync_if_due, db, heartbeat, settings, sources.as_source(row))
                syncs[key] = tasks.create_task(_attempt(work))

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_repeat(db, start_added))
        tasks.create_task(_repeat(db, embed))
        for listed in settings.sources:
            tasks.create_task(_repeat(db, partial(sync_if_due, db, heartbeat, settings, listed, started)))


async def sync_if_due(
    db: Database, heartbeat: Heartbeat, settings: SyncSettings, listed: Source, started: float = 0
) -> None:
    """`started` is when this process began. A release may have brought new files or new options."""
    interval = 60 * (listed.refresh_minutes or settings.refresh_minutes)
    name = await db.read(sources.name_for, listed)
    source = listed.model_validate(listed.model_dump() | {"name": name})  # what the file omits is unset on purpose
    if await db.read(_is_due, source, interval, started):
        async with heartbeat.lock(f"source:{source.collection}:{name}"):
            if await db.read(_is_due, source, interval, started):  # unless the last holder has just synced it
                await _sync(db, settings, source, name)


async def _sync(db: Database, settings: SyncSettings, source: Source, name: str) -> None:
    await db.write(sources.begin_sync, source, name)
    try:
        report = await ingest(db, settings, source)
    except Exception as error:  # shown by `footnote sources`, and tried again later
        log.warning("%s could not be synced", name, exc_info=not isinstance(error, FootnoteError))
        cause = str(error) if isinstance(error, FootnoteError) else f"The sync failed ({type(error).__name__})."
        await db.write(sources.end_sync, SyncReport(name, source.collection, error=cause))
    else:
        for problem in [*report.warnings, *report.problems]:
            log.warning("%s: %s", name, problem)
        log.info("Synced %s", report)


async def _repeat(db: Database, work: Callable[[], Awaitable[None]]) -> None:
    async for _ in db.activity.polls(POLL_SECONDS):
        await _attempt(work)


async def _attempt(work: Callable[[], Awaitable[None]]) -> None:
    try:
        await work()
    except Exception as error:
        is_expected = isinstance(error, FootnoteError)
        log.warning("Documents cannot be refreshed just now: %s", error, exc_info=not is_expected)
        await asyncio.sleep(PAUSE_AFTER_FAULT)


def _is_due(connection: sa.Connection, source: Source, interval: float, started: float) -> bool:
    row = sources.get_source(connection, source.collection, source.name or "")
    if isinstance(source, AddedSource):
        return bool(row and row.added and _is_time(row, interval))
    if row is None or row.added or _is_time(row, interval):  # the file takes over what the console added
        return True
    is_altered = (row.location, row.options) != (connectors.canonical(source.location), sources.options(source))
    return bool(row.tried_at < started and (is_altered or connectors.is_local(source.location)))


def _is_time(row: sa.Row[*tuple[Any, ...]], interval: float) -> bool:
    if row.due or row.tried_at is None:
        return True
    return bool(time.time() - row.tried_at >= (min(interval, RETRY_SECONDS) if row.error else interval))
