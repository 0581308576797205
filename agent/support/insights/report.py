"""The figures of a period. Their JSON is what `footnote insights --json` prints."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from statistics import fmean

import sqlalchemy as sa
from pydantic import BaseModel

from agent.providers.embeddings import Embedder
from agent.settings.channels import ChannelSettings
from agent.storage.database import Database
from agent.storage.tables.conversations import receipts, turns
from agent.storage.tables.support import ratings, tickets
from agent.storage.tables.turns import inbox
from agent.support.insights.gaps import GROUPED, Gap, group_gaps, saved_since
from agent.support.insights.questions import Query, Scope, count_of, latest_gaps, outcomes, read_questions, votes_since

LISTED = 10
INTERVALS = (60, 300, 3600, 6 * 3600, 86400, 7 * 86400, 30 * 86400)
MOST_INTERVALS = 45


class PageUse(BaseModel):
    document: str
    title: str
    source: str
    url: str | None
    answers: int = 0
    helpful: int = 0
    not_helpful: int = 0


class Interval(BaseModel):
    start: datetime
    resolved: int = 0
    confirmed: int = 0
    unrated: int = 0
    unhelpful: int = 0
    unanswered: int = 0


class Insights(BaseModel):
    since: datetime
    until: datetime
    questions: int
    resolved: int
    """Answered and not disputed: `confirmed` and `unrated` together. Pages and messages call it answered."""
    confirmed: int
    """Rated helpful. Only these are called resolved."""
    unrated: int
    unhelpful: int
    unanswered: int
    share_resolved: float | None
    escalations: int
    """Tickets opened."""
    open_tickets: int
    helpful: int
    not_helpful: int
    median_seconds_to_answer: float | None
    median_seconds_to_claim: float | None
    tokens: int
    most_cited: list[PageUse]
    worst_rated: list[PageUse]
    gaps: list[Gap]
    private_gaps: int
    interval_seconds: int
    timeline: list[Interval]


async def make_report(
    db: Database, embedder: Embedder, scope: Scope, settings: ChannelSettings | None = None
) -> Insights:
    report, asked = await db.read(figures, scope), await db.read(read_questions, scope, latest_gaps(scope, GROUPED))
    saved = await db.read(saved_since, scope.since)
    report.gaps = await group_gaps(asked, saved, embedder, settings or ChannelSettings.model_construct())
    return report


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds * 1000:.0f} ms"


def figures(connection: sa.Connection, scope: Scope) -> Insights:
    """Without the gaps, which need a model."""
    interval, counts = _counts(connection, scope)
    total, slots = sum(counts.values(), Counter[str]()), range(min(counts, default=0), max(counts, default=-1) + 1)
    questions = total["resolved"] + total["unhelpful"] + total["unanswered"]
    opened, still_open, claimed = connection.execute(
        scope.rows(
            tickets, sa.func.count(), count_of(tickets.c.state != "resolved"), sa.func.count(tickets.c.claimed_at)
        )
    ).one()
    rated = scope.rows(ratings, count_of(ratings.c.helpful), count_of(~ratings.c.helpful))
    helpful, not_helpful = connection.execute(rated).one()
    waited, worked = turns.c.created_at - inbox.c.received_at, sa.cast(turns.c.ms, sa.Double) / 1000.0
    to_answer = scope.questions(sa.case((waited > worked, waited), else_=worked).label("seconds"))
    to_claim = scope.rows(tickets, (tickets.c.claimed_at - tickets.c.created_at).label("seconds"))
    pages = _pages(connection, scope)
    return Insights(
        since=datetime.fromtimestamp(scope.since, UTC),
        until=datetime.fromtimestamp(scope.until, UTC),
        questions=questions,
        resolved=total["resolved"],
        confirmed=total["confirmed"],
        unrated=total["unrated"],
        unhelpful=total["unhelpful"],
        unanswered=total["unanswered"],
        share_resolved=round(total["resolved"] / questions, 3) if questions else None,
        escalations=opened,
        open_tickets=still_open,
        helpful=helpful,
        not_helpful=not_helpful,
        median_seconds_to_answer=_median(connection, to_answer.outerjoin(inbox, inbox.c.key == turns.c.id), questions),
        median_seconds_to_claim=_median(connection, to_claim.where(tickets.c.claimed_at.is_not(None)), claimed),
        tokens=connection.scalar(scope.rows(turns, sa.func.sum(turns.c.tokens)).where(turns.c.tokens > 0)) or 0,
        most_cited=sorted(pages, key=lambda page: -page.answers)[:LISTED],
        worst_rated=sorted((p for p in pages if p.not_helpful), key=lambda p: p.helpful - p.not_helpful)[:LISTED],
        gaps=[],
        private_gaps=total["private_gaps"],
        interval_seconds=interval,
        timeline=[Interval(start=datetime.fromtimestamp(slot * interval, UTC), **counts[slot]) for slot in slots],
    )


def _counts(connection: sa.Connection, scope: Scope) -> tuple[int, dict[int, Counter[str]]]:
    """The length of an interval, and the outcomes in each."""
    one, at = scope.questions(turns.c.created_at).limit(1), turns.c.created_at
    first, last = (connection.scalar(one.order_by(order)) or 0 for order in (at.asc(), at.desc()))
    size = next((size for size in INTERVALS if (last - first) / size < MOST_INTERVALS), INTERVALS[-1])
    asked = outcomes(scope).c
    slotted = sa.select((sa.cast(asked.created_at, sa.BigInteger) // size).label("slot"), *asked).subquery().c
    query = sa.select(slotted.slot, slotted.outcome, sa.func.count(), count_of(slotted.private_gap))
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for slot, outcome, count, private in connection.execute(query.group_by(slotted.slot, slotted.outcome)):
        resolved = count if outcome in ("confirmed", "unrated") else 0
        counts[slot].update({outcome: count, "resolved": resolved, "private_gaps": private})
    return size, counts


def _median(connection: sa.Connection, seconds: Query, count: int) -> float | None:
    middle = connection.scalars(seconds.order_by("seconds").offset(max(count - 1, 0) // 2).limit(2 - count % 2)).all()
    return round(fmean(middle), 3) if middle else None


def _pages(connection: sa.Connection, scope: Scope) -> list[PageUse]:
    only_came_close = sa.exists().where(turns.c.id == receipts.c.turn_id, turns.c.kind == "escalation")
    keys = receipts.c["turn_id", "source", "document"]
    cited = (
        scope.rows(receipts, *keys, *(sa.func.max(receipts.c[name]).label(name) for name in ("title", "url")))
        .where(receipts.c.origin.in_(("docs", "catalogue")), (receipts.c.origin == "catalogue") | ~only_came_close)
        .group_by(*keys)
        .subquery()
    )
    votes = votes_since(scope.since, ratings.c.created_at < scope.until)
    query = (
        sa.select(cited.c.source, cited.c.document, sa.func.max(cited.c.title), sa.func.max(cited.c.url))
        .add_columns(sa.func.count(), sa.func.sum(votes.c.helpful), sa.func.sum(votes.c.not_helpful))
        .outerjoin_from(cited, votes, votes.c.turn_id == cited.c.turn_id)
        .group_by(cited.c.source, cited.c.document)
        .order_by(cited.c.source, cited.c.document)
    )
    return [
        PageUse(
            document=document,
            title=title or document,
            source=source,
            url=url.partition("#")[0] if url and url.startswith(("http://", "https://")) else None,
            answers=answers,
            helpful=helpful or 0,
            not_helpful=not_helpful or 0,
        )
        for source, document, title, url, answers, helpful, not_helpful in connection.execute(query)
    ]
