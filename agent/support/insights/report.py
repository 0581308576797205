"""The figures of a period. Their JSON is what `footnote insights --json` prints."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from agent.core.request import ConversationRef
from agent.providers.embeddings import Embedder
from agent.storage.database import Database
from agent.storage.tables.conversations import receipts, threads, turns
from agent.storage.tables.support import ratings, tickets
from agent.support.insights.gaps import Gap, group_gaps
from agent.support.insights.questions import AskedQuestion, Scope, questions_in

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
    unhelpful: int = 0
    unanswered: int = 0


class Insights(BaseModel):
    since: datetime
    until: datetime
    questions: int
    resolved: int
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


async def make_report(db: Database, embedder: Embedder, scope: Scope) -> Insights:
    questions = await db.read(questions_in, scope)
    return await db.read(_report, scope, questions, await group_gaps(questions, embedder))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds * 1000:.0f} ms"


def _report(connection: sa.Connection, scope: Scope, questions: Sequence[AskedQuestion], gaps: list[Gap]) -> Insights:
    def ours(query: sa.Select[*tuple[Any, ...]]) -> list[sa.Row[*tuple[Any, ...]]]:
        rows = connection.execute(query.add_columns(threads.c.place.label("at")).join(threads))
        return [row for row in rows if scope.includes(ConversationRef.from_key(row.at))]

    opened = ours(sa.select(*tickets.c["state", "created_at", "claimed_at"]).where(scope.covers(tickets.c.created_at)))
    rated = ours(sa.select(*ratings.c["turn_id", "helpful"]).where(scope.covers(ratings.c.created_at)))
    spent = ours(sa.select(turns.c.tokens).where(scope.covers(turns.c.created_at), turns.c.tokens > 0))
    only_came_close = sa.exists().where(turns.c.id == receipts.c.turn_id, turns.c.kind == "escalation")
    cited = ours(
        sa.select(*receipts.c["turn_id", "source", "document", "title", "url"]).where(
            scope.covers(receipts.c.created_at),
            (receipts.c.origin == "catalogue") | ((receipts.c.origin == "docs") & ~only_came_close),
        )
    )
    pages = _pages(cited, Counter((row.turn_id, row.helpful) for row in rated))
    outcomes = Counter(question.outcome for question in questions)
    claims = [row.claimed_at - row.created_at for row in opened if row.claimed_at]
    interval, timeline = _timeline(questions)
    return Insights(
        since=datetime.fromtimestamp(scope.since, UTC),
        until=datetime.fromtimestamp(scope.until, UTC),
        questions=len(questions),
        resolved=outcomes["resolved"],
        unhelpful=outcomes["unhelpful"],
        unanswered=outcomes["unanswered"],
        share_resolved=round(outcomes["resolved"] / len(questions), 3) if questions else None,
        escalations=len(opened),
        open_tickets=sum(row.state != "resolved" for row in opened),
        helpful=sum(row.helpful for row in rated),
        not_helpful=sum(not row.helpful for row in rated),
        median_seconds_to_answer=round(median(q.seconds for q in questions), 3) if questions else None,
        median_seconds_to_claim=round(median(claims), 3) if claims else None,
        tokens=sum(row.tokens for row in spent),
        most_cited=sorted(pages, key=lambda page: -page.answers)[:LISTED],
        worst_rated=sorted((p for p in pages if p.not_helpful), key=lambda p: p.helpful - p.not_helpful)[:LISTED],
        gaps=gaps,
        private_gaps=sum(question.gap and question.private for question in questions),
        interval_seconds=interval,
        timeline=timeline,
    )


def _pages(cited: Sequence[sa.Row[*tuple[Any, ...]]], votes: Counter[tuple[str, bool]]) -> list[PageUse]:
    pages: dict[tuple[str, str], PageUse] = {}
    for row in {(row.turn_id, row.source, row.document): row for row in cited}.values():
        url = row.url.partition("#")[0] if row.url and row.url.startswith(("http://", "https://")) else None
        new = PageUse(document=row.document, title=row.title or row.document, source=row.source, url=url)
        page = pages.setdefault((row.source, row.document), new)
        page.answers += 1
        page.helpful += votes[row.turn_id, True]
        page.not_helpful += votes[row.turn_id, False]
    return list(pages.values())


def _timeline(questions: Sequence[AskedQuestion]) -> tuple[int, list[Interval]]:
    if not questions:
        return INTERVALS[0], []
    first, last = questions[0].asked_at, questions[-1].asked_at
    size = next((size for size in INTERVALS if (last - first) / size < MOST_INTERVALS), INTERVALS[-1])
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for question in questions:
        counts[int(question.asked_at // size)][question.outcome] += 1
    slots = range(int(first // size), int(last // size) + 1)
    return size, [Interval(start=datetime.fromtimestamp(slot * size, UTC), **counts[slot]) for slot in slots]
