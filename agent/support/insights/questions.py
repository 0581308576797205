"""The questions of a period, each with how it ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.core.route import Route
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads, turns
from agent.storage.tables.support import ratings

QUESTION_CHARS = 2000
FOLLOW_UPS = (Route.NOT_HELPED, Route.PERSON)
"""These go on with the question before them."""
NO_PRIVATE_TOOL = turns.c.reply["confidential"].as_boolean().is_not(True)

Query = sa.Select[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class Scope:
    since: float
    until: float
    counted: sa.ColumnElement[bool] = field(default_factory=sa.true)
    """Which rows of `threads` count. A confidential one never does."""
    shown: sa.ColumnElement[bool] = field(default_factory=lambda: ~threads.c.private)
    """Those of them whose questions may be quoted."""

    def rows(self, table: sa.Table, *columns: sa.ColumnElement[Any]) -> Query:
        within = table.c.created_at >= self.since, table.c.created_at < self.until
        return sa.select(*columns).join_from(table, threads).where(*within, self.counted, NOT_CONFIDENTIAL)

    def questions(self, *columns: sa.ColumnElement[Any]) -> Query:
        return self.rows(turns, *columns).where(_is_question(turns))

    @property
    def hidden(self) -> sa.ColumnElement[bool]:
        return sa.not_(sa.and_(self.shown, NO_PRIVATE_TOOL))


@dataclass(frozen=True, slots=True)
class AskedQuestion:
    text: str
    asker: str
    place: ConversationRef
    private: bool
    asked_at: float


def outcomes(scope: Scope) -> sa.Subquery:
    """A row for each question. Its `outcome` is `confirmed` by ratings, `unrated`, `unhelpful` or `unanswered`."""
    earlier, last = turns.alias(), turns.alias()
    before = earlier.c.thread_id == turns.c.thread_id, earlier.c.number < turns.c.number, _is_question(earlier)
    about = sa.select(earlier.c.number).where(*before).order_by(earlier.c.number.desc()).limit(1).scalar_subquery()
    each = scope.rows(turns, about.label("about"), turns.c.number, turns.c.gap).where(turns.c.route.in_(FOLLOW_UPS))
    one = each.subquery().c
    followed = (
        sa.select(one.about, sa.func.max(one.number).label("last"), count_of(one.gap).label("gaps"))
        .group_by(one.about)
        .subquery()
    )
    votes = votes_since(scope.since)
    answered = (turns.c.kind == "answer") | ((turns.c.kind == "known_error") & ~turns.c.gap)
    outcome = sa.case(
        (~answered, "unanswered"),
        ((last.c.kind != "answer") | (votes.c.not_helpful > votes.c.helpful), "unhelpful"),
        (votes.c.helpful > votes.c.not_helpful, "confirmed"),
        else_="unrated",
    )
    gap = turns.c.gap | (answered & (sa.func.coalesce(followed.c.gaps, 0) > 0))
    private_gap = sa.case((gap, scope.hidden), else_=sa.false())
    return (
        scope.questions(turns.c.id, turns.c.created_at)
        .add_columns(outcome.label("outcome"), gap.label("gap"), private_gap.label("private_gap"))
        .outerjoin(followed, followed.c.about == turns.c.number)
        .outerjoin(last, last.c.number == followed.c.last)
        .outerjoin(votes, votes.c.turn_id == sa.func.coalesce(last.c.id, turns.c.id))
        .subquery()
    )


def votes_since(since: float, *where: sa.ColumnElement[bool]) -> sa.Subquery:
    counts = count_of(ratings.c.helpful).label("helpful"), count_of(~ratings.c.helpful).label("not_helpful")
    recent = sa.select(ratings.c.turn_id, *counts).where(ratings.c.created_at >= since, *where)
    return recent.group_by(ratings.c.turn_id).subquery()


def count_of(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count(sa.case((condition, 1)))


def latest_gaps(scope: Scope, limit: int | None = None) -> Query:
    """Their turns' ids."""
    asked = outcomes(scope).c
    return sa.select(asked.id).where(asked.gap).order_by(asked.created_at.desc()).limit(limit)


def read_questions(connection: sa.Connection, scope: Scope, ids: Query | Sequence[str]) -> list[AskedQuestion]:
    """Oldest first, without blank ones."""
    columns = sa.func.substr(turns.c.question, 1, QUESTION_CHARS), turns.c.asker, threads.c.place, scope.hidden
    query = sa.select(*columns, turns.c.created_at).join_from(turns, threads)
    query = query.where(turns.c.id.in_(ids), NOT_CONFIDENTIAL)
    return [
        AskedQuestion(text, asker, ConversationRef.from_key(place), bool(hidden), at)
        for text, asker, place, hidden, at in sorted(connection.execute(query), key=lambda row: row.created_at)
        if text.strip()
    ]


def _is_question(turn: sa.FromClause) -> sa.ColumnElement[bool]:
    """Small talk, receipts, research and personas are none."""
    return turn.c.route.not_in(FOLLOW_UPS) & (turn.c.gap | turn.c.kind.in_(("answer", "known_error", "escalation")))
