"""Embedding the passages that have no vector from the present model.

Vectors are keyed by model and text. So an interrupted run resumes, a moved or repeated text costs nothing, and a new
model fills in its own vectors without ever meeting the old ones.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from agent.knowledge import document_writer
from agent.knowledge.chunking.chunker import embedded_text
from agent.knowledge.store import PASSAGE_COLUMNS, STORED_VECTOR, as_passage
from agent.storage.database import Database, insert
from agent.storage.tables.knowledge import passages, vectors

BATCH = 128


class PassageEmbedder(Protocol):
    @property
    def name(self) -> str: ...

    async def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


async def embed_missing(
    db: Database, embedder: PassageEmbedder, progress: Callable[[int, int], None] | None = None
) -> int:
    """How many texts were embedded. `progress` gets the number done and the total."""
    total = await db.read(count_missing, embedder.name)
    done = 0
    while total and (texts := await db.read(_some_missing, embedder.name)):
        if progress:
            progress(done, max(total, done + len(texts)))
        embedded = await embedder.embed_passages(list(texts.values()))
        await db.write(_store, embedder.name, dict(zip(texts, embedded, strict=True)))
        done += len(texts)
    if progress and done:
        progress(done, done)
    return done


def count_missing(connection: sa.Connection, embedder: str) -> int:
    return connection.scalar(sa.select(sa.func.count(passages.c.text_hash.distinct())).where(_missing(embedder))) or 0


def _missing(embedder: str) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(vectors.c.text_hash == passages.c.text_hash, vectors.c.embedder == embedder)


def _some_missing(connection: sa.Connection, embedder: str) -> dict[str, str]:
    """Texts by hash, from a random place on, so that processes share the work without having to agree."""
    query = sa.select(*PASSAGE_COLUMNS, passages.c.text_hash).where(_missing(embedder)).order_by(passages.c.text_hash)
    start = secrets.token_hex(4)
    rows = list(connection.execute(query.where(passages.c.text_hash >= start).limit(BATCH)))
    if len(rows) < BATCH:
        rows += connection.execute(query.where(passages.c.text_hash < start).limit(BATCH - len(rows)))
    return {row.text_hash: embedded_text(as_passage(row)) for row in rows}


def _store(connection: sa.Connection, embedder: str, embedded: dict[str, NDArray[np.float32]]) -> None:
    document_writer.lock(connection)
    owners = connection.execute(
        sa.select(passages.c.id, passages.c.text_hash).where(passages.c.text_hash.in_(list(embedded)))
    ).all()
    rows = [
        {"text_hash": text_hash, "embedder": embedder, "vector": embedded[text_hash].astype(STORED_VECTOR).tobytes()}
        for text_hash in {owner.text_hash for owner in owners}
    ]
    if rows:
        connection.execute(insert(connection, vectors).on_conflict_do_nothing(), rows)
        document_writer.record(connection, [owner.id for owner in owners])
