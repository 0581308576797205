"""The record of each turn and the receipts of what it cited."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from agent.reply import Citation, Reply
from agent.request import Request
from agent.storage.database import insert
from agent.storage.tables.conversations import receipts, turns

SEARCHED_RECEIPTS = 3000
"""How far back in one thread a claim is looked for."""

_FIELDS = Citation.model_fields.keys() - {"changed"}


@dataclass(frozen=True, slots=True)
class Receipt:
    citation: Citation
    turn: str
    question: str
    created_at: float


def store_turn(
    connection: sa.Connection, request: Request, reply: Reply, *, route: str, gap: bool, trace: list[dict[str, Any]]
) -> Reply:
    """The reply that counts: this one, unless another process stored the same turn first."""
    now = time.time()
    row = insert(connection, turns).values(
        id=request.id,
        thread_id=request.thread_id,
        asker=request.user,
        question=request.text,
        route=route,
        kind=reply.kind,
        level=reply.level,
        gap=gap,
        reply=reply.model_dump(mode="json"),
        trace=trace,
        tokens=reply.tokens,
        ms=reply.ms,
        created_at=now,
    )
    if connection.scalar(row.on_conflict_do_nothing().returning(turns.c.number)) is None:
        return stored_reply(connection, request.id) or reply
    if reply.citations and reply.kind != "sources":
        shared = {"thread_id": request.thread_id, "turn_id": request.id, "created_at": now}
        rows = [
            shared
            | citation.model_dump(include=_FIELDS)
            | {"quote_hash": hashlib.sha256(citation.quote.encode()).hexdigest()}
            for citation in reply.citations
        ]
        connection.execute(receipts.insert(), rows)
    return reply


def stored_reply(connection: sa.Connection, turn: str) -> Reply | None:
    stored = connection.scalar(sa.select(turns.c.reply).where(turns.c.id == turn))
    return None if stored is None else Reply.model_validate(stored)


def receipts_of_turns(connection: sa.Connection, *turn_ids: str) -> list[Receipt]:
    return _receipts(connection, receipts.c.turn_id.in_(turn_ids))


def receipts_of_thread(connection: sa.Connection, thread_id: str) -> list[Receipt]:
    return _receipts(connection, receipts.c.thread_id == thread_id)


def _receipts(connection: sa.Connection, match: sa.ColumnElement[bool]) -> list[Receipt]:
    """Oldest first."""
    query = sa.select(receipts, sa.func.substr(turns.c.question, 1, 300).label("question")).join(turns).where(match)
    rows = connection.execute(query.order_by(receipts.c.id.desc()).limit(SEARCHED_RECEIPTS)).mappings().all()
    return [
        Receipt(Citation(**{name: row[name] for name in _FIELDS}), row["turn_id"], row["question"], row["created_at"])
        for row in reversed(rows)
    ]
