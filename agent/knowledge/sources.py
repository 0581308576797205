"""The record of each source: its name, where it is, how it is read, and how its last sync went."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.knowledge import connectors, document_writer, store
from agent.knowledge.connectors.files import AddedSource
from agent.knowledge.document import Known
from agent.knowledge.sync_report import SyncReport
from agent.settings.ingest import Source
from agent.storage.database import insert
from agent.storage.tables.knowledge import documents, passages, sources

_OPTIONS = {"include", "exclude", "base_url", "edition", "current", "crawl", "restricted"}


@dataclass(frozen=True, slots=True)
class SourceStatus:
    name: str
    collection: str
    location: str
    edition: str
    current: bool
    documents: int
    passages: int
    last_sync: float | None
    error: str | None
    failures: list[str]
    skipped: list[dict[str, str]]
    """Each is a `file` and a `reason`."""
    warnings: list[str]


def get_source(connection: sa.Connection, collection: str, name: str) -> sa.Row[Any] | None:
    return connection.execute(sa.select(sources).filter_by(collection=collection, name=name)).first()


def name_for(connection: sa.Connection, source: Source) -> str:
    """The name that it was given, or already has, or else the shortest that is free.

    A folder takes over the name of one that no longer exists, since that is the same folder, moved.
    """
    if source.name:
        return source.name
    rows = connection.execute(sa.select(sources.c.name, sources.c.location).filter_by(collection=source.collection))
    taken: dict[str, str] = {row.name: row.location for row in rows}
    place = connectors.canonical(source.location)
    for name, location in taken.items():
        if _is_at(location, place):
            return name

    def is_free(name: str) -> bool:
        if name not in taken:
            return True
        before, now = Path(taken[name]), Path(place)
        return before.is_absolute() and now.is_absolute() and now.exists() and not before.exists()

    return next(filter(is_free, connectors.connector_for(source.location).names(place)), place)


def remembered(connection: sa.Connection, source: Source) -> Source:
    """Named, and with the options of its last sync wherever it sets none. One from the console stays that."""
    name = name_for(connection, source)
    row = get_source(connection, source.collection, name)
    earlier = row.options if row and row.options else {}
    is_added = row and row.added and _is_at(row.location, connectors.canonical(source.location))
    return (AddedSource if is_added else type(source)).model_validate(
        earlier | source.model_dump(exclude_unset=True) | {"name": name}
    )


def stored(connection: sa.Connection) -> list[Source]:
    rows = connection.execute(sa.select(sources).where(sources.c.location != ""))
    return list(map(as_source, rows))


def as_source(row: sa.Row[*tuple[Any, ...]]) -> Source:
    kind = AddedSource if row.added else Source
    return kind(**row.options, location=row.location, name=row.name, collection=row.collection)


def options(source: Source) -> dict[str, object]:
    return source.model_dump(mode="json", include=_OPTIONS)


def register(connection: sa.Connection, source: Source, name: str) -> None:
    document_writer.lock(connection)
    before, place = store.editions(connection), connectors.canonical(source.location)
    if is_added := isinstance(source, AddedSource):
        row = get_source(connection, source.collection, name)
        if not (row and row.added and _is_at(row.location, place)):  # a sync under way must not bring it back
            raise FootnoteError(f"{name} was removed during its sync.")
    values = {
        "location": place,
        "added": is_added,
        "options": options(source),
        "edition": source.edition,
        "current": source.current,
    }
    connection.execute(
        insert(connection, sources)
        .values(collection=source.collection, name=name, **values)
        .on_conflict_do_update(index_elements=["collection", "name"], set_=values)
    )
    if store.editions(connection) != before:
        document_writer.record(connection)


def begin_sync(connection: sa.Connection, source: Source, name: str) -> None:
    """Until `end_sync` the source counts as never tried, so another process takes over if this one dies."""
    register(connection, source, name)
    begun = sources.update().values(tried_at=None, due=False)
    connection.execute(begun.filter_by(collection=source.collection, name=name))


def end_sync(connection: sa.Connection, report: SyncReport, access: str | None = None) -> None:
    now = time.time()
    outcome = sources.update().filter_by(collection=report.collection, name=report.name)
    outcome = outcome.values(tried_at=now, error=report.error, failures=list(map(str, report.failures)))
    outcome = outcome.values(access=access) if access else outcome
    if report.skipped or not report.error:  # a try that read nothing tells nothing new of them
        outcome = outcome.values(skipped=list(map(asdict, report.skipped)), warnings=report.warnings)
    connection.execute(outcome if report.incomplete else outcome.values(synced_at=now))


def known_documents(connection: sa.Connection, collection: str, name: str) -> dict[str, Known]:
    rows = connection.execute(sa.select(documents).filter_by(collection=collection, source=name))
    return {row.id: Known(row.file, row.fingerprint, row.notes) for row in rows}


def summaries(connection: sa.Connection) -> list[SourceStatus]:
    def counts(column: sa.ColumnElement[str]) -> dict[tuple[str, str], int]:
        key = (passages.c.collection, passages.c.source)
        rows = connection.execute(sa.select(*key, sa.func.count(column)).group_by(*key))
        return {(row[0], row[1]): row[2] for row in rows}

    document_counts, passage_counts = counts(passages.c.document.distinct()), counts(passages.c.document)
    superseded = {(one.collection, one.source) for one in store.editions(connection) if not one.current}
    return [
        SourceStatus(
            name=row.name,
            collection=row.collection,
            location=row.location,
            edition=row.edition,
            current=(row.collection, row.name) not in superseded,
            documents=document_counts.get((row.collection, row.name), 0),
            passages=passage_counts.get((row.collection, row.name), 0),
            last_sync=row.synced_at,
            error=row.error,
            failures=row.failures,
            skipped=row.skipped,
            warnings=row.warnings,
        )
        for row in connection.execute(sa.select(sources).order_by(sources.c.collection, sources.c.name))
    ]


def matching(listed: Sequence[SourceStatus], wanted: str, collection: str | None) -> list[SourceStatus]:
    """By name, or else by location."""
    within = [one for one in listed if collection in (None, one.collection)]
    place = connectors.canonical(wanted)
    return [one for one in within if one.name == wanted] or [one for one in within if _is_at(one.location, place)]


def _is_at(stored: str, place: str) -> bool:
    """An address that was stored as a site's may be a service's by now."""
    return bool(stored) and connectors.canonical(stored).rstrip("/") == place.rstrip("/")


def remove_source(connection: sa.Connection, collection: str, name: str) -> None:
    document_writer.lock(connection)
    document_writer.remove_documents(connection, collection, name, known_documents(connection, collection, name))
    document_writer.prune(connection)
    connection.execute(sources.delete().filter_by(collection=collection, name=name))
    document_writer.record(connection)
