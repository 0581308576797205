"""Ingesting with its progress shown, and the documents that `run` starts with."""

import sys
from collections import defaultdict
from collections.abc import Sequence

from agent.core.errors import FootnoteError
from agent.knowledge import store
from agent.knowledge.connectors.files import without_credentials
from agent.knowledge.schedule import sync_if_due
from agent.knowledge.sync import ingest
from agent.knowledge.sync_report import SyncReport
from agent.knowledge.vectors import embed_missing
from agent.providers.embeddings import Embedder
from agent.settings.ingest import Source, SyncSettings
from agent.storage.database import Database
from agent.storage.locks import Heartbeat
from bot.observability.progress import progress

NAMED_SKIPS = 5


async def ingest_at_start(db: Database, heartbeat: Heartbeat, settings: SyncSettings, docs: Sequence[str]) -> None:
    """Make the sources searchable by keyword. Those of footnote.toml are waited for only when nothing is indexed."""
    reports = [await ingest_shown(db, settings, source) for source in docs]
    if await db.read(store.passage_counts):
        return
    for listed in settings.sources:
        await sync_if_due(db, heartbeat, settings, listed)
    if reports and not await db.read(store.passage_counts):
        raise FootnoteError("No document could be read, so there is nothing to answer from. Check --docs.")


async def ingest_shown(db: Database, settings: SyncSettings, source: Source | str) -> SyncReport:
    """One source, with its progress, its problems and its result."""
    place = without_credentials(source if isinstance(source, str) else source.location)
    with progress(f"Reading {place}") as update:
        report = await ingest(db, settings, source, progress=lambda so_far: update(so_far.documents, None))
    for line in [*_skips(report), *report.warnings, *report.problems]:
        print(line, file=sys.stderr)
    if report.documents or report.removed:
        print(report, flush=True)
    return report


async def embed_shown(db: Database, embedder: Embedder) -> int:
    with progress("Embedding passages") as update:
        return await embed_missing(db, embedder, update)


def _skips(report: SyncReport) -> list[str]:
    files: defaultdict[str, list[str]] = defaultdict(list)
    for skipped in report.skipped:
        files[skipped.reason].append(skipped.file)
    return [
        f"Skipped ({reason}): {', '.join(names[:NAMED_SKIPS])}"
        + (f" and {len(names) - NAMED_SKIPS:,} more" if len(names) > NAMED_SKIPS else "")
        for reason, names in files.items()
    ]
