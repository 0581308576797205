"""Reading passages, and the feed of changes that keeps an index level with the database."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from agent.core.evidence import Passage
from agent.core.request import Access
from agent.storage.tables.knowledge import documents, feed, passage_changes, passages, sources, vectors

T = TypeVar("T")

STORED_VECTOR = np.dtype("<f2")
PASSAGE_FIELDS = [field.name for field in fields(Passage) if field.name != "score"]
PASSAGE_COLUMNS = [passages.c[name] for name in PASSAGE_FIELDS]

_VERSION = sa.select(feed.c.sequence)
_PASSAGES = sa.select(*PASSAGE_COLUMNS).where(passages.c.id.in_(sa.bindparam("ids")))
_VECTORS = (
    sa.select(passages.c.id, vectors.c.vector)
    .join(vectors, vectors.c.text_hash == passages.c.text_hash)
    .where(vectors.c.embedder == sa.bindparam("embedder"), passages.c.id.in_(sa.bindparam("ids")))
)


@dataclass(frozen=True, slots=True)
class PassageChange:
    """The present state of a passage that was added, changed, embedded or removed."""

    sequence: int
    id: str
    passage: Passage | None
    """None when it was removed."""
    vector: NDArray[np.float32] | None
    """None until it is embedded, which is another change."""


@dataclass(frozen=True, slots=True)
class ChangePage:
    items: tuple[PassageChange, ...]
    cursor: int
    """Where the next page starts. It equals `version` once there is no more."""
    more: bool


@dataclass(frozen=True, slots=True)
class Edition:
    collection: str
    source: str
    label: str
    current: bool


def version(connection: sa.Connection) -> int:
    """Grows with every change to a passage, a vector or an edition."""
    return connection.scalar(_VERSION) or 0


def identity(connection: sa.Connection) -> str:
    """Tells this database from another, in which a cursor means nothing. Empty until something is stored."""
    return connection.scalar(sa.select(feed.c.identity)) or ""


def changes(connection: sa.Connection, cursor: int, embedder: str | None, limit: int = 1000) -> ChangePage:
    """What changed after `cursor`; from 0, everything. Without an embedder's name, no vectors are read."""
    newest = version(connection)
    embedded = (vectors.c.text_hash == passages.c.text_hash) & (vectors.c.embedder == (embedder or ""))
    rows = connection.execute(
        sa.select(*PASSAGE_COLUMNS, passage_changes.c.sequence, passage_changes.c.passage, vectors.c.vector)
        .select_from(
            passage_changes.outerjoin(passages, passages.c.id == passage_changes.c.passage).outerjoin(vectors, embedded)
        )
        .where(passage_changes.c.sequence > cursor, passage_changes.c.sequence <= newest)
        .order_by(passage_changes.c.sequence)
        .limit(limit)
    )
    items = tuple(
        PassageChange(
            row.sequence, row.passage, as_passage(row) if row.id else None, row.vector and _as_vector(row.vector)
        )
        for row in rows
    )
    more = len(items) == limit
    return ChangePage(items, items[-1].sequence if more else newest, more)


def get_passages(connection: sa.Connection, ids: Sequence[str]) -> list[Passage]:
    """In the order given, without those that are gone."""
    found = {row.id: as_passage(row) for some in batches(ids) for row in connection.execute(_PASSAGES, {"ids": some})}
    return [found[id_] for id_ in ids if id_ in found]


def removed(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """Those of these passages that are gone."""
    return list(set(ids).difference(connection.scalars(sa.select(passages.c.id))))


def get_vectors(connection: sa.Connection, ids: Sequence[str], embedder: str) -> dict[str, NDArray[np.float32]]:
    """By passage id, for those that are embedded."""
    return {
        row.id: _as_vector(row.vector)
        for some in batches(ids)
        for row in connection.execute(_VECTORS, {"embedder": embedder, "ids": some})
    }


def document_passages(connection: sa.Connection, collection: str, source: str, document: str) -> list[Passage]:
    query = sa.select(*PASSAGE_COLUMNS).filter_by(collection=collection, source=source, document=document)
    return [as_passage(row) for row in connection.execute(query.order_by(passages.c.position))]


def passages_around(connection: sa.Connection, hits: Sequence[Passage], reach: int) -> list[Passage]:
    """The stored passages within `reach` places of any of these, each document's in order."""
    ranges = [
        (hit.collection, hit.source, hit.document, hit.position - reach, hit.position + reach)
        for hit in hits
        if hit.origin in ("docs", "staff")
    ]
    values = {f"p{n}_{i}": value for n, one in enumerate(ranges) for i, value in enumerate(one)}
    return [as_passage(row) for row in connection.execute(_in_ranges(len(ranges)), values)] if ranges else []


@lru_cache(maxsize=64)  # building it costs several times as much as running it
def _in_ranges(count: int) -> sa.Executable:
    def in_range(n: int) -> sa.ColumnElement[bool]:
        collection, source, document, first, last = (
            sa.BindParameter[Any](f"p{n}_{i}", required=True) for i in range(5)
        )
        return sa.and_(
            passages.c.collection == collection,
            passages.c.source == source,
            passages.c.document == document,
            passages.c.position.between(first, last),
        )

    return sa.select(*PASSAGE_COLUMNS).where(sa.or_(*map(in_range, range(count)))).order_by(passages.c.position)


def some_headings(connection: sa.Connection, collections: Access, limit: int) -> list[tuple[str, str]]:
    """Titles and sections. A passage's id is a hash, so their order is a shuffle that stays the same."""
    readable = sa.true() if collections is None else passages.c.collection.in_(collections)
    query = sa.select(passages.c.title, passages.c.section).where(readable, passages.c.origin == "docs")
    return [(row.title, row.section) for row in connection.execute(query.order_by(passages.c.id).limit(limit))]


def last_sync(connection: sa.Connection, collection: str, source: str) -> float | None:
    at: float | None = connection.scalar(sa.select(sources.c.synced_at).filter_by(collection=collection, name=source))
    return at


def document_ids(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(documents.c.id)))


def passage_counts(connection: sa.Connection) -> dict[str, int]:
    """By collection."""
    rows = connection.execute(sa.select(passages.c.collection, sa.func.count()).group_by(passages.c.collection))
    return {row[0]: row[1] for row in rows}


def editions(connection: sa.Connection) -> list[Edition]:
    """The sources that have an edition label.

    Labels of one collection that differ only in their numbers ("v1", "v2.1") are rivals. The current ones are those
    marked so, or else the highest.
    """
    rows = connection.execute(sa.select(sources).where(sources.c.edition != "")).all()

    def is_current(row: sa.Row[Any]) -> bool:
        if row.current is not None:
            return bool(row.current)
        rivals = [other for other in rows if _series(other) == _series(row)]
        if any(other.current for other in rivals):
            return False
        return _numbers(row.edition) == max(_numbers(other.edition) for other in rivals if other.current is None)

    return [Edition(row.collection, row.name, row.edition, is_current(row)) for row in rows]


def as_passage(row: Sequence[Any]) -> Passage:
    return Passage(*row[: len(PASSAGE_FIELDS)])


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Both databases limit the parameters of one statement."""
    remaining = list(items)
    return (remaining[start : start + size] for start in range(0, len(remaining), size))


def _as_vector(stored: bytes) -> NDArray[np.float32]:
    return np.frombuffer(stored, STORED_VECTOR).astype(np.float32)


def _series(source: sa.Row[Any]) -> tuple[str, str]:
    return source.collection, re.sub(r"(?:\bv|\bversion)? ?\d[\d.x-]*|\W", "", source.edition.casefold())


def _numbers(label: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", label)))
