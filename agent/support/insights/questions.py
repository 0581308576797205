"""The questions of a period, each with how it ended."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.core.route import Route
from agent.storage.tables.conversations import threads, turns
from agent.storage.tables.support import ratings
from agent.storage.tables.turns import inbox

QuestionOutcome = Literal["resolved", "unhelpful", "unanswered"]
"""Answered and not disputed; answered, but the asker said otherwise; no answer."""

QUESTION_CHARS = 2000


@dataclass(frozen=True, slots=True)
class Scope:
    since: float
    until: float
    includes: Callable[[ConversationRef], bool] = lambda _: True

    def covers(self, column: sa.ColumnElement[float]) -> sa.ColumnElement[bool]:
        return (column >= self.since) & (column < self.until)


@dataclass(frozen=True, slots=True)
class AskedQuestion:
    text: str
    asker: str
    place: ConversationRef
    private: bool
    outcome: QuestionOutcome
    gap: bool
    asked_at: float
    seconds: float
    """From its arrival to its reply."""


def questions_in(connection: sa.Connection, scope: Scope) -> list[AskedQuestion]:
    """Oldest first. Small talk, receipts, research and personas are no questions."""
    votes = sa.select(sa.func.sum(sa.case((ratings.c.helpful, 1), else_=-1))).where(ratings.c.turn_id == turns.c.id)
    query = (
        sa.select(
            *turns.c["thread_id", "asker", "route", "kind", "gap", "ms", "created_at"],
            *threads.c["place", "private"],
            sa.func.substr(turns.c.question, 1, QUESTION_CHARS).label("text"),
            votes.scalar_subquery().label("votes"),
            inbox.c.received_at,
        )
        .select_from(turns.join(threads).outerjoin(inbox, inbox.c.key == turns.c.id))
        .where(scope.covers(turns.c.created_at))
        .order_by(turns.c.thread_id, turns.c.number)
    )
    rows = (row for row in connection.execute(query) if scope.includes(ConversationRef.from_key(row.place)))
    found = [
        question for _, thread in groupby(rows, lambda row: row.thread_id) for question in _of_thread(list(thread))
    ]
    return sorted(found, key=lambda question: question.asked_at)


def _of_thread(rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> Iterator[AskedQuestion]:
    current: AskedQuestion | None = None
    for row in rows:
        if row.route in (Route.NOT_HELPED, Route.PERSON):  # these go on with the question before them
            if current and current.outcome != "unanswered":
                helped = row.kind == "answer" and (row.votes or 0) >= 0
                current = replace(current, outcome="resolved" if helped else "unhelpful", gap=current.gap or row.gap)
        elif row.gap or row.kind in ("answer", "known_error", "escalation"):
            if current:
                yield current
            current = _question(row)
    if current:
        yield current


def _question(row: sa.Row[*tuple[Any, ...]]) -> AskedQuestion:
    answered = row.kind == "answer" or (row.kind == "known_error" and not row.gap)
    return AskedQuestion(
        text=row.text,
        asker=row.asker,
        place=ConversationRef.from_key(row.place),
        private=row.private,
        outcome="unanswered" if not answered else "unhelpful" if (row.votes or 0) < 0 else "resolved",
        gap=row.gap,
        asked_at=row.created_at,
        seconds=max(row.ms / 1000, row.created_at - (row.received_at or row.created_at)),
    )
