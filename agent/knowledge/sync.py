"""Bringing the database level with a source.

Documents are committed in small batches and removals come last, so an interrupted sync loses nothing and the next
one goes on from there.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.knowledge import connectors, document_writer, sources
from agent.knowledge.change_detection import ChangeDetector
from agent.knowledge.connectors import uploads
from agent.knowledge.connectors.files import OPT_IN, Fetch, Selection, Unreachable, without_credentials
from agent.knowledge.document_writer import Prepared
from agent.knowledge.readers import NAMES
from agent.knowledge.sync_report import SyncReport
from agent.settings.ingest import Source, SyncSettings
from agent.storage.database import Database

BATCH_PASSAGES = 300
BATCH_SECONDS = 1.0


async def ingest(
    db: Database,
    settings: SyncSettings,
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
    if source.restricted and (shared := settings.collections.get(source.collection)) and shared.public:
        raise UsageError(f"Guests read the collection {source.collection}. Choose another for restricted pages.")
    report = SyncReport(source.name or "", source.collection)
    key = (report.collection, report.name)
    known = await db.read(sources.known_documents, *key)
    detector = ChangeDetector(source, report, known, settings)
    files = {one.file: one.notes.get("leads_to", ()) for one in known.values()}
    row = await db.read(sources.get_source, *key)
    job = Fetch(source, Selection(source), settings, files, detector.is_current, row.access if row else None, db)
    try:
        async with aclosing(connectors.permitted(source, settings).fetch(job)) as fetched:
            async for items in fetched:
                documents = (document for item in items for document in detector.take(item))
                while batch := await asyncio.to_thread(_next_batch, documents):
                    await db.write(_store, source, report.name, batch)
                    progress(report)
                progress(report)
    except Unreachable as error:
        report.error = without_credentials(str(error))
    gone = set(detector.withdrawn())
    if not report.error and (report.documents or detector.complete):
        gone.update(detector.missing())
    if gone:
        await db.write(document_writer.remove_documents, *key, gone)
    indexed = {id_ for id_, one in known.items() if not one.notes.get("empty")}
    report.removed += len(indexed & gone)
    if not report.documents and not report.error:
        report.error = str(report.failures.pop()) if len(report.failures) == 1 else _why_nothing(source, report)
    if not report.error:
        await db.write(sources.register, source, report.name)
    elif kept := len(indexed) - report.removed:
        report.error += f" What was indexed before is kept ({kept:,} document{'s' * (kept != 1)})."
    if report.changed or report.removed:
        await db.write(document_writer.prune)
    await db.write(sources.end_sync, report, detector.complete.access if detector.complete else None)
    return report


def _why_nothing(source: Source, report: SyncReport) -> str:
    place = connectors.canonical(source.location)
    if report.failures:
        return f"Nothing in {place} could be read."
    if uploads.accepts(place):
        return f"No uploaded file is a document. Upload {NAMES}."
    if source.include or source.exclude:
        return f"{place} has no document that the patterns let through. Check include and exclude."
    if connectors.is_service(source.location):
        remedy = OPT_IN if any("restrict" in one.reason for one in report.skipped) else "Check what is shared there."
        return f"{place} has no page to take. {remedy}"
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
