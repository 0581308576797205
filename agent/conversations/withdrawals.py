"""Answers that were taken back: retracted by staff, or erased with their source."""

import time
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.storage.database import insert
from agent.storage.tables.support import withdrawals

Cause = Literal["retracted", "purged"]

_IN_THREAD = sa.select(withdrawals.c.turn_id).filter_by(thread_id=sa.bindparam("thread"))


@dataclass(frozen=True, slots=True)
class Withdrawal:
    turn_id: str
    cause: Cause
    name: str
    """Who retracted it."""
    correction: int | None
    """The saved answer that puts it right."""


def withdraw(connection: sa.Connection, turn_id: str, thread_id: str, cause: Cause, by: Actor | None = None) -> bool:
    """False when it was retracted already. A purge goes further than a retraction, so it overrides one."""
    row = insert(connection, withdrawals).values(
        turn_id=turn_id,
        thread_id=thread_id,
        cause=cause,
        person=by.key if by else None,
        name=by.name if by else "",
        unsent=True,
        created_at=time.time(),
    )
    if cause == "purged":
        row = row.on_conflict_do_update(index_elements=["turn_id"], set_={"cause": cause, "unsent": True})
    else:
        row = row.on_conflict_do_nothing()
    return connection.execute(row.returning(withdrawals.c.turn_id)).first() is not None


def set_correction(connection: sa.Connection, turn_id: str, answer: int, by: Actor) -> None:
    corrected = withdrawals.update().filter_by(turn_id=turn_id)
    connection.execute(corrected.values(correction=answer, person=by.key, name=by.name, unsent=True))


def withdrawal_of(connection: sa.Connection, turn_id: str) -> Withdrawal | None:
    return next(iter(_find(connection, withdrawals.c.turn_id == turn_id)), None)


def withdrawn_in(connection: sa.Connection, thread_id: str | None) -> frozenset[str]:
    return frozenset(connection.scalars(_IN_THREAD, {"thread": thread_id}))


def unsent_withdrawals(connection: sa.Connection) -> list[Withdrawal]:
    """Those whose posts are yet to be blanked."""
    return _find(connection, withdrawals.c.unsent)


def mark_blanked(connection: sa.Connection, withdrawal: Withdrawal) -> None:
    done = withdrawals.update().filter_by(
        turn_id=withdrawal.turn_id, cause=withdrawal.cause, correction=withdrawal.correction
    )
    connection.execute(done.values(unsent=False))


def _find(connection: sa.Connection, where: sa.ColumnElement[bool]) -> list[Withdrawal]:
    rows = connection.execute(sa.select(*withdrawals.c["turn_id", "cause", "name", "correction"]).where(where))
    return [Withdrawal(*row) for row in rows]
