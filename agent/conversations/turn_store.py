"""The record of each turn and the receipts of what it cited."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from agent.conversations.stored_turns import ANSWER_KINDS
from agent.core.reply import Citation, Reply
from agent.core.request import Request
from agent.storage.database import insert_new
from agent.storage.tables.conversations import attachments, receipts, turns

SEARCHED_RECEIPTS = 3000
"""How far back in one thread a claim is looked for."""

_FIELDS = Citation.model_fields.keys() - {"changed"}

_REPLY = sa.select(turns.c.reply).where(turns.c.id == sa.bindparam("turn"))
_FILES_AND_LAST_KIND = sa.select(
    sa.exists().where(attachments.c.thread_id == sa.bindparam("thread")),
    sa.select(turns.c.kind)
    .where(turns.c.thread_id == sa.bindparam("thread"))
    .order_by(turns.c.number.desc())
    .limit(1)
    .scalar_subquery(),
)


@dataclass(frozen=True, slots=True)
class Receipt:
    citation: Citation
    turn: str
    question: str
    created_at: float


@dataclass(frozen=True, slots=True)
class ThreadReceipts:
    """What a request for a source can point at."""

    receipts: Sequence[Receipt]
    answers: Sequence[str]
    """The turns that an asker would count as answers, oldest first, whether or not they have receipts."""
    last_receipt: str = ""
    """The last reply, if it was itself about sources."""
    in_view: str | None = None
    """The turn whose receipt that reply showed."""

    def cited_by(self, turn: str) -> list[Receipt]:
        return [receipt for receipt in self.receipts if receipt.turn == turn]


def store_turn(
    connection: sa.Connection, request: Request, reply: Reply, *, route: str, gap: bool, trace: list[dict[str, Any]]
) -> Reply:
    """The reply that counts: this one, unless another process stored the same turn first."""
    now = time.time()
    is_new = insert_new(
        connection,
        turns,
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
    if not is_new:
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
    stored = connection.scalar(_REPLY, {"turn": turn})
    return None if stored is None else Reply.model_validate(stored)


def delete_turn(connection: sa.Connection, turn: str) -> None:
    """Its receipts go with it."""
    connection.execute(turns.delete().filter_by(id=turn))


def files_and_last_kind(connection: sa.Connection, thread_id: str | None) -> tuple[bool, str | None]:
    """Whether the thread has files, and the kind of its last reply."""
    has_files, kind = connection.execute(_FILES_AND_LAST_KIND, {"thread": thread_id}).one()
    return has_files, kind


def receipts_of_turns(connection: sa.Connection, *turn_ids: str) -> list[Receipt]:
    return _receipts(connection, receipts.c.turn_id.in_(turn_ids))


def read_thread(connection: sa.Connection, thread_id: str) -> ThreadReceipts:
    cited = _receipts(connection, receipts.c.thread_id == thread_id)
    citing = {receipt.turn for receipt in cited}
    query = sa.select(turns.c.id, turns.c.kind, turns.c.gap).filter_by(thread_id=thread_id).order_by(turns.c.number)
    rows = connection.execute(query).all()
    answers = [row.id for row in rows if row.id in citing or row.gap or row.kind in ANSWER_KINDS]
    last = stored_reply(connection, rows[-1].id) if rows and rows[-1].kind == "sources" else None
    shown = {(citation.passage, citation.n) for citation in last.citations} if last else set()
    in_view = next((r.turn for r in reversed(cited) if (r.citation.passage, r.citation.n) in shown), None)
    return ThreadReceipts(cited, answers, last.text if last else "", in_view)


def _receipts(connection: sa.Connection, match: sa.ColumnElement[bool]) -> list[Receipt]:
    """Oldest first."""
    query = sa.select(receipts, sa.func.substr(turns.c.question, 1, 300).label("question")).join(turns).where(match)
    rows = connection.execute(query.order_by(receipts.c.id.desc()).limit(SEARCHED_RECEIPTS)).mappings().all()
    return [
        Receipt(Citation(**{name: row[name] for name in _FIELDS}), row["turn_id"], row["question"], row["created_at"])
        for row in reversed(rows)
    ]
