"""Counters that every process shares."""

import hashlib
from typing import Any

import sqlalchemy as sa

from agent.storage.database import built_once, insert, insert_new, serialise
from agent.storage.tables.operations import allowances

HOUR = 3600
DAY = 24 * HOUR

_NAMED = allowances.select().where(allowances.c.name.in_(sa.bindparam("names")))
_UPDATE = allowances.update().filter_by(name=sa.bindparam("which"))


def pseudonym(person: str) -> str:
    """The same in every workspace. It outlives `forget`, which would otherwise be a way round the limits."""
    return hashlib.sha256(repr(person.split(":")[::2]).encode()).hexdigest()[:24]


def take(connection: sa.Connection, per_hour: dict[str, int], now: float) -> str | None:
    """Take one from each of these hourly allowances, or take nothing and name the first that is used up.

    An allowance can be used all at once, and comes back evenly over the hour. One of 0 has no limit.
    """
    taken = []
    for name, size in per_hour.items():
        if size:
            row = _add(connection, name, 0, now)  # which locks it
            used = max(0, min(row.used, size) - max(0, now - row.used_at) * size / HOUR) + 1
            if used > size:
                return name
            taken.append({"which": name, "used": used, "used_at": now})
    if taken:
        connection.execute(_UPDATE, taken)
    return None


def add(connection: sa.Connection, name: str, amount: float, now: float) -> float:
    """Add to the day's count, and return it."""
    return float(_add(connection, _dated(name, now), amount, now).used)


def used_today(connection: sa.Connection, names: list[str], now: float) -> list[float]:
    dated = [_dated(name, now) for name in names]
    found = {row.name: row.used for row in connection.execute(_NAMED, {"names": dated})}
    return [found.get(name, 0) for name in dated]


def reserve(connection: sa.Connection, name: str, key: str, per_day: int, now: float) -> bool:
    """Take one of the day's allowance, if any is left. Repeating it with the same key takes no more."""
    serialise(connection, name)
    own = _reservation(name, key, now)
    others = allowances.c.name.startswith(_dated(name, now)) & (allowances.c.name != own)
    if 0 < per_day <= (connection.scalar(sa.select(sa.func.sum(allowances.c.used)).where(others)) or 0):
        return False
    insert_new(connection, allowances, name=own, used=1, used_at=now)
    return True


def cancel(connection: sa.Connection, name: str, key: str, now: float) -> None:
    """Give back what `reserve` took."""
    connection.execute(allowances.delete().filter_by(name=_reservation(name, key, now)))


def prune(connection: sa.Connection, now: float) -> None:
    connection.execute(allowances.delete().where(allowances.c.used_at < now - 2 * DAY))


def _add(connection: sa.Connection, name: str, amount: float, now: float) -> sa.Row[*tuple[Any, ...]]:
    return connection.execute(_upsert(connection), {"name": name, "used": amount, "used_at": now}).one()


@built_once
def _upsert(connection: sa.Connection) -> sa.Executable:
    new = insert(connection, allowances)
    added = new.on_conflict_do_update(index_elements=["name"], set_={"used": allowances.c.used + new.excluded.used})
    return added.returning(allowances)


def _dated(name: str, now: float) -> str:
    return f"{name}:{now // DAY:.0f}"


def _reservation(name: str, key: str, now: float) -> str:
    return f"{_dated(name, now)}:{hashlib.sha256(key.encode()).hexdigest()[:16]}"
