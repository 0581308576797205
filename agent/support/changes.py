"""Recent answers whose evidence has changed since they were given."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.citations.freshness import Freshness, freshness_of
from agent.conversations.stored_turns import StoredTurn, find_turn
from agent.conversations.withdrawals import withdrawal_of
from agent.core.reply import Citation
from agent.core.request import ConversationRef
from agent.storage.tables.conversations import receipts
from agent.storage.tables.knowledge import passages, sources
from agent.storage.tables.support import evidence_changes, staff_answers, withdrawals
from agent.support.reviews import was_posted

CATALOGUE_SECONDS = 300
"""The catalogue keeps no date of its last import, so it is looked at this often."""

ChangeState = Literal["pending", "corrected", "dismissed", "withdrawn"]
EvidenceGroup = tuple[str, ...]
"""Evidence that changes together: an origin, and for documents their collection and source."""


@dataclass(frozen=True, slots=True)
class Outdated:
    turn: StoredTurn
    titles: list[str]
    fingerprint: str
    """Of the old and the new words, so that each change is reported once."""


@dataclass(frozen=True, slots=True)
class EvidenceChange:
    number: int
    turn_id: str
    batch: str
    list_place: str
    titles: list[str]
    link: str | None
    state: ChangeState


def versions(connection: sa.Connection, now: float) -> dict[EvidenceGroup, object]:
    """A group's version changes when a sync of it has ended, so that one sync gives one list."""
    synced = connection.execute(sa.select(sources.c.collection, sources.c.name, sources.c.synced_at))
    saved = connection.execute(sa.select(sa.func.count(), sa.func.max(staff_answers.c.saved_at))).one()
    found: dict[EvidenceGroup, object] = {("docs", row.collection, row.name): row.synced_at for row in synced}
    return found | {("staff",): tuple(saved), ("catalogue",): now // CATALOGUE_SECONDS}


def outdated(connection: sa.Connection, since: float, groups: Collection[EvidenceGroup] | None) -> list[Outdated]:
    """The changes that staff have not been shown yet, newest answer first. None means every group."""
    names = sorted(Citation.model_fields.keys() & set(receipts.c.keys()))
    suspects = sa.select(receipts.c.turn_id, *(receipts.c[name] for name in names)).where(
        receipts.c.created_at >= since,
        receipts.c.origin.in_(("docs", "staff", "catalogue")),
        ~sa.exists().where(passages.c.id == receipts.c.passage),  # a passage's id follows its words
        ~sa.exists().where(withdrawals.c.turn_id == receipts.c.turn_id),
    )
    known: dict[tuple[str, str], Freshness] = {}
    by_turn: dict[str, list[tuple[Citation, Freshness]]] = defaultdict(list)
    for row in connection.execute(suspects.order_by(receipts.c.id.desc())).mappings().all():
        cited = Citation(**{name: row[name] for name in names})
        if (key := (cited.passage, cited.quote)) not in known:
            known[key] = freshness_of(connection, cited)
        if known[key].changed:
            by_turn[row["turn_id"]].append((cited, known[key]))
    return [
        found
        for turn_id, changed in by_turn.items()
        if groups is None or any(_group_of(cited) in groups for cited, _ in changed)
        if (found := _unreported(connection, turn_id, changed))
    ]


def add_list(
    connection: sa.Connection, batch: str, place: ConversationRef, found: Sequence[tuple[Outdated, str | None]]
) -> bool:
    """Store these, with their links, as one list. False when another worker has listed them all."""
    rows = [
        {"turn_id": one.turn.id, "thread_id": one.turn.thread_id, "quotes": one.fingerprint, "titles": one.titles}
        | {"link": link, "batch": batch, "list_place": place.key, "state": "pending", "created_at": time.time()}
        for one, link in found
        if not _is_listed(connection, one.turn.id, one.fingerprint)
        if not withdrawal_of(connection, one.turn.id)  # a purge may have come between
    ]
    if rows:
        connection.execute(evidence_changes.insert(), rows)
    return bool(rows)


def close(connection: sa.Connection, number: int, state: ChangeState) -> bool:
    """False when somebody was first."""
    pending = evidence_changes.update().filter_by(number=number, state="pending")
    return bool(connection.execute(pending.values(state=state)).rowcount)


def find_changes(connection: sa.Connection, /, **equal: object) -> list[EvidenceChange]:
    columns = (evidence_changes.c[name] for name in EvidenceChange.__slots__)
    rows = connection.execute(sa.select(*columns).filter_by(**equal).order_by(evidence_changes.c.number))
    return [EvidenceChange(*row) for row in rows]


def _group_of(cited: Citation) -> EvidenceGroup:
    return ("docs", cited.collection, cited.source) if cited.origin == "docs" else (cited.origin,)


def _unreported(connection: sa.Connection, turn_id: str, changed: list[tuple[Citation, Freshness]]) -> Outdated | None:
    words = sorted((cited.quote, freshness.now) for cited, freshness in changed)
    fingerprint = hashlib.sha256(repr(words).encode()).hexdigest()
    if _is_listed(connection, turn_id, fingerprint) or not was_posted(connection, turn_id):
        return None
    turn = find_turn(connection, turn_id)
    titles = list(dict.fromkeys(cited.title or cited.document for cited, _ in reversed(changed)))
    return Outdated(turn, titles, fingerprint) if turn else None


def _is_listed(connection: sa.Connection, turn_id: str, fingerprint: str) -> bool:
    return bool(find_changes(connection, turn_id=turn_id, quotes=fingerprint))
