"""Bringing the database level with a source.

Documents are committed in small batches and removals come last, so an interrupted sync loses nothing and the next
one goes on from there.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing

import sqlalchemy as sa

from agent.knowledge import connectors, document_writer, sources
from agent.knowledge.change_detection import ChangeDetector, SyncReport
from agent.knowledge.connectors.files import Fetch, Selection, Unreachable, without_credentials
from agent.knowledge.document_writer import Prepared
from agent.knowledge.readers import NAMES
from agent.settings.ingest import IngestSettings, Source
from agent.storage.database import Database

BATCH_PASSAGES = 300
BATCH_SECONDS = 1.0


async def ingest(
    db: Database,
    settings: IngestSettings,
    source: Source | str,
    *,
    collection: str = "default",
    name: str | None = None,
    progress: Callable[[SyncReport], None] = lambda _: None,
) -> SyncReport:
    """Store the source's passages, which keyword search finds at once. `embed_missing` adds their vectors.

    Options that the source does not set stay as they were. A source that cannot be read is no exception: see
    the report's `error` and `failures`.
    """
    if isinstance(source, str):
        source = Source(location=source, collection=collection, name=name)
    source = await db.read(sources.remembered, source)
    report = SyncReport(source.name or "", source.collection)
    key = (report.collection, report.name)
    known = await db.read(sources.known_documents, *key)
    detector = ChangeDetector(source, report, known, settings)
    job = Fetch(source, Selection(source), settings, {file for file, _ in known.values()}, detector.is_current)
    try:
        async with aclosing(connectors.connector_for(source.location).fetch(job)) as fetched:
            async for items in fetched:
                documents = (document for item in items for document in detector.take(item))
                while batch := await asyncio.to_thread(_next_batch, documents):
                    await db.write(_store, source, report.name, batch)
                    progress(report)
                progress(report)
    except Unreachable as error:
        report.error = without_credentials(str(error))
    if not report.documents and not report.error:
        report.error = str(report.failures.pop()) if len(report.failures) == 1 else _why_nothing(source, report)
    if report.error and known:
        report.error += f" What was indexed before is kept ({len(known):,} document{'s' * (len(known) != 1)})."
    if not report.error:
        await db.write(sources.register, source, report.name)
        if gone := detector.gone():
            await db.write(document_writer.remove_documents, *key, gone)
            report.removed = len(gone)
    if report.changed or report.removed:
        await db.write(document_writer.prune)
    await db.write(sources.end_sync, *key, report.error, [str(failure) for failure in report.failures])
    return report


def _why_nothing(source: Source, report: SyncReport) -> str:
    place = connectors.canonical(source.location)
    if report.failures:
        return f"Nothing in {place} could be read."
    if source.include or source.exclude:
        return f"{place} has no document that the patterns let through. Check include and exclude."
    return f"{place} is empty of documents. It should hold {NAMES}."


def _next_batch(documents: Iterator[Prepared]) -> list[Prepared]:
    batch, passages, due = [], 0, time.monotonic() + BATCH_SECONDS
    for document in documents:
        batch.append(document)
        passages += len(document.passages)
        if passages >= BATCH_PASSAGES or time.monotonic() > due:
            break
    return batch


def _store(connection: sa.Connection, source: Source, name: str, batch: Sequence[Prepared]) -> None:
    # Only now, since a mistyped path must neither add a source nor move one.
    sources.register(connection, source, name)
    document_writer.store_documents(connection, source.collection, name, batch)
