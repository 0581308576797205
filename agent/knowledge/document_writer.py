"""Storing and removing documents. Every change is entered in the feed, in the same transaction."""

import time
import uuid
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from agent.core.evidence import Origin, Passage
from agent.knowledge.chunking.chunker import chunk_text, embedded_text, identified
from agent.knowledge.document import Notes, digest
from agent.knowledge.store import PASSAGE_COLUMNS, PASSAGE_FIELDS, as_passage, batches, version
from agent.storage.database import insert, serialise
from agent.storage.tables.knowledge import documents, feed, passage_changes, passages, sources, vectors
from agent.text.plain import storable

RECENT_CHANGES = 1000
"""The feed tells of removals this far back. An index that is further behind compares its ids with the database's."""


@dataclass(frozen=True, slots=True)
class Prepared:
    """A document ready to store, so that no chunking happens under the write lock."""

    id: str
    file: str
    fingerprint: str
    passages: tuple[Passage, ...]
    text_hashes: tuple[str, ...]
    notes: Notes = field(default_factory=Notes)


def prepare(
    id_: str, file: str, fingerprint: str, pieces: Iterable[Passage], *, collection: str, source: str, edition: str = ""
) -> Prepared:
    placed = identified(replace(piece, collection=collection, source=source, edition=edition) for piece in pieces)
    return Prepared(id_, file, fingerprint, tuple(placed), tuple(digest(embedded_text(piece)) for piece in placed))


def lock(connection: sa.Connection) -> None:
    """Writers of passages and vectors take turns, from before their first read."""
    serialise(connection, "knowledge")


def record(connection: sa.Connection, passage_ids: Collection[str] = ()) -> None:
    """Move the version on, and put these passages at the end of the feed."""
    step = max(len(passage_ids), 1)
    newest = connection.execute(
        insert(connection, feed)
        .values(id=1, identity=uuid.uuid4().hex, sequence=step)
        .on_conflict_do_update(index_elements=["id"], set_={"sequence": feed.c.sequence + step})
        .returning(feed.c.sequence)
    ).scalar_one()
    if passage_ids:
        entry = insert(connection, passage_changes)
        connection.execute(
            entry.on_conflict_do_update(index_elements=["passage"], set_={"sequence": entry.excluded.sequence}),
            [{"passage": id_, "sequence": number} for number, id_ in enumerate(passage_ids, newest - step + 1)],
        )


def store_documents(connection: sa.Connection, collection: str, source: str, batch: Sequence[Prepared]) -> None:
    """Replace these documents, touching only the passages that differ."""
    lock(connection)
    stored = sa.select(*PASSAGE_COLUMNS).filter_by(collection=collection, source=source)
    before = {
        row.id: as_passage(row)
        for ids in batches(document.id for document in batch)
        for row in connection.execute(stored.where(passages.c.document.in_(ids)))
    }
    after = {passage.id: passage for document in batch for passage in document.passages}
    stale = [id_ for id_, passage in before.items() if after.get(id_) != passage]
    fresh = {
        passage.id: {name: getattr(passage, name) for name in PASSAGE_FIELDS} | {"text_hash": text_hash}
        for document in batch
        for passage, text_hash in zip(document.passages, document.text_hashes, strict=True)
        if before.get(passage.id) != passage
    }
    for ids in batches(stale):
        connection.execute(passages.delete().where(passages.c.id.in_(ids)))
    if fresh:
        connection.execute(passages.insert(), list(fresh.values()))
    if stale or fresh:
        record(connection, dict.fromkeys([*stale, *fresh]))
    entry = insert(connection, documents)
    names = ("file", "fingerprint", "notes")
    latest = {name: entry.excluded[name] for name in names}
    connection.execute(
        entry.on_conflict_do_update(index_elements=["collection", "source", "id"], set_=latest),
        [
            {"collection": collection, "source": source, "id": one.id} | {name: getattr(one, name) for name in names}
            for one in batch
        ],
    )


def remove_documents(connection: sa.Connection, collection: str, source: str, ids: Iterable[str]) -> None:
    lock(connection)
    key = {"collection": collection, "source": source}
    for some in batches(ids):
        removal = passages.delete().filter_by(**key).where(passages.c.document.in_(some))
        record(connection, connection.scalars(removal.returning(passages.c.id)).all())
        connection.execute(documents.delete().filter_by(**key).where(documents.c.id.in_(some)))


def prune(connection: sa.Connection) -> None:
    """Drop what removed passages left behind."""
    lock(connection)
    is_old = passage_changes.c.sequence <= version(connection) - RECENT_CHANGES
    is_stored = sa.exists().where(passages.c.id == passage_changes.c.passage)
    connection.execute(passage_changes.delete().where(is_old, ~is_stored))
    connection.execute(vectors.delete().where(~sa.exists().where(passages.c.text_hash == vectors.c.text_hash)))


def put_document(
    connection: sa.Connection,
    *,
    collection: str,
    source: str,
    document: str,
    title: str,
    text: str,
    origin: Origin,
    section: str = "",
) -> None:
    """Add or replace a document that no file holds, such as a staff answer."""
    lock(connection)
    now = time.time()
    connection.execute(
        insert(connection, sources)
        .values(collection=collection, name=source, synced_at=now)
        .on_conflict_do_update(index_elements=["collection", "name"], set_={"synced_at": now})
    )
    pieces = [
        replace(piece, section=storable(section) or piece.section)
        for piece in chunk_text(document, title, text, origin=origin)
    ]
    prepared = prepare(document, document, digest(title, text), pieces, collection=collection, source=source)
    store_documents(connection, collection, source, [prepared])


def remove_document(connection: sa.Connection, *, collection: str, source: str, document: str) -> None:
    lock(connection)
    own = sa.select(passages.c.text_hash).filter_by(collection=collection, source=source, document=document)
    text_hashes = connection.scalars(own).all()
    remove_documents(connection, collection, source, [document])
    in_use = sa.exists().where(passages.c.text_hash == vectors.c.text_hash)
    connection.execute(vectors.delete().where(vectors.c.text_hash.in_(text_hashes), ~in_use))
