"""Ratings, and the answer threshold that they move.

Only the answers that barely passed the threshold say anything about where it should be. If people find those helpful,
the next ones down are worth giving too; if not, these were not worth giving.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn
from agent.core.identity import person_id
from agent.settings.desk import DeskSettings
from agent.storage.database import insert, serialise
from agent.storage.tables.support import ratings, thresholds
from agent.text.plain import storable

STEP = 0.05
BORDERLINE = 0.15
"""How far above the threshold an answer still counts as having barely passed."""
CLEAR_LEAD = 1.5
"""The lead that one side needs, in standard deviations of an evenly split vote."""


@dataclass(frozen=True, slots=True)
class Rating:
    rater: str
    helpful: bool
    confidence: float


@dataclass(frozen=True, slots=True)
class Threshold:
    value: float
    frozen: bool = False
    since: float = 0.0
    """Earlier ratings no longer count."""


def votes(value: float, rated: Iterable[Rating]) -> list[float]:
    """One vote for each person, from -1 to 1, however many borderline answers they rated."""
    by_rater = defaultdict(list)
    for rating in rated:
        if rating.confidence <= value + BORDERLINE:
            by_rater[rating.rater].append(1 if rating.helpful else -1)
    return [fmean(own) for own in by_rater.values()]


def moved(value: float, rated: Iterable[Rating], settings: DeskSettings) -> float:
    """The threshold after these ratings: the same, or one step away. From outside the bounds it moves only inwards."""
    cast = votes(value, rated)
    if len(cast) < settings.threshold_raters or abs(sum(cast)) < CLEAR_LEAD * math.sqrt(len(cast)):
        return value
    if sum(cast) > 0:
        return min(value, max(round(value - STEP, 4), settings.threshold_floor))
    return max(value, min(round(value + STEP, 4), settings.threshold_ceiling))


def threshold(connection: sa.Connection, settings: DeskSettings) -> float:
    """The confidence that an answer needs now."""
    return current(connection, settings).value


def current(connection: sa.Connection, settings: DeskSettings) -> Threshold:
    """Changing `answer_threshold` starts again from the new value."""
    row = connection.execute(sa.select(thresholds).order_by(thresholds.c.id.desc()).limit(1)).first()
    configured = settings.answer_threshold
    if row is None:
        return Threshold(configured)
    if row.configured != configured:
        return Threshold(configured, row.frozen, row.created_at)
    lowest, highest = min(configured, settings.threshold_floor), max(configured, settings.threshold_ceiling)
    return Threshold(min(max(row.value, lowest), highest), row.frozen, row.created_at)


def ratings_since(connection: sa.Connection, since: float) -> list[Rating]:
    rows = connection.execute(
        sa.select(ratings.c.rater, ratings.c.helpful, ratings.c.confidence).where(
            ratings.c.created_at > since, ratings.c.confidence.is_not(None)
        )
    )
    return [Rating(person_id(row.rater), row.helpful, row.confidence) for row in rows]


def rate(
    connection: sa.Connection, settings: DeskSettings, turn: StoredTurn, rater: str, *, helpful: bool, reason: str = ""
) -> None:
    """Store a person's rating in place of their earlier one, and move the threshold if the ratings now say so."""
    serialise(connection, "threshold")
    met_threshold = turn.reply.kind == "answer" and turn.reply.mode != "written"  # a chat model judges for itself
    row = insert(connection, ratings).values(
        turn_id=turn.id,
        thread_id=turn.thread_id,
        rater=rater,
        helpful=helpful,
        reason=storable(reason),
        confidence=turn.reply.confidence if met_threshold else None,
        created_at=time.time(),
    )
    kept = ratings.c.reason if not helpful and not reason else row.excluded.reason
    connection.execute(
        row.on_conflict_do_update(index_elements=["turn_id", "rater"], set_={"helpful": helpful, "reason": kept})
    )
    now = current(connection, settings)
    if not now.frozen and (value := moved(now.value, ratings_since(connection, now.since), settings)) != now.value:
        _record(connection, settings, value, frozen=False, cause="ratings")


def freeze(connection: sa.Connection, settings: DeskSettings, *, frozen: bool) -> None:
    serialise(connection, "threshold")
    value = threshold(connection, settings)
    _record(connection, settings, value, frozen=frozen, cause="frozen" if frozen else "unfrozen")


def reset(connection: sa.Connection, settings: DeskSettings) -> None:
    """Back to the configured value. The ratings so far are kept, but move it no more."""
    serialise(connection, "threshold")
    frozen = current(connection, settings).frozen
    _record(connection, settings, settings.answer_threshold, frozen=frozen, cause="reset")


def history(connection: sa.Connection, limit: int = 10) -> list[tuple[float, float, str]]:
    """The latest changes as (time, value, cause), oldest first."""
    columns = sa.select(thresholds.c.created_at, thresholds.c.value, thresholds.c.cause)
    rows = connection.execute(columns.order_by(thresholds.c.id.desc()).limit(limit))
    return [(row.created_at, row.value, row.cause) for row in rows][::-1]


def _record(connection: sa.Connection, settings: DeskSettings, value: float, *, frozen: bool, cause: str) -> None:
    connection.execute(
        thresholds.insert().values(
            configured=settings.answer_threshold, value=value, frozen=frozen, cause=cause, created_at=time.time()
        )
    )
