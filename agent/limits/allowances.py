"""Counters that every process shares."""

import hashlib

import sqlalchemy as sa

from agent.storage.database import insert, serialise
from agent.storage.tables.operations import allowances

HOUR = 3600
DAY = 24 * HOUR


def pseudonym(person: str) -> str:
    """The same in every workspace. It outlives `forget`, which would otherwise be a way round the limits."""
    return hashlib.sha256(repr(person.split(":")[::2]).encode()).hexdigest()[:24]


def take(connection: sa.Connection, per_hour: dict[str, int], now: float) -> str | None:
    """Take one from each of these hourly allowances, or take nothing and name the first that is used up.

    An allowance can be used all at once, and comes back evenly over the hour. One of 0 has no limit.
    """
    taken = {}
    for name, size in per_hour.items():
        if size:
            used, since = _lock(connection, name, now)
            taken[name] = max(0, min(used, size) - max(0, now - since) * size / HOUR) + 1
            if taken[name] > size:
                return name
    for name, used in taken.items():
        connection.execute(allowances.update().filter_by(name=name).values(used=used, used_at=now))
    return None


def add(connection: sa.Connection, name: str, amount: float, now: float) -> float:
    """Add to the day's count, and return it."""
    new = insert(connection, allowances).values(name=_dated(name, now), used=amount, used_at=now)
    added = new.on_conflict_do_update(index_elements=["name"], set_={"used": allowances.c.used + amount})
    return float(connection.execute(added.returning(allowances.c.used)).scalar_one())


def used_today(connection: sa.Connection, names: list[str], now: float) -> list[float]:
    dated = [_dated(name, now) for name in names]
    found = {row.name: row.used for row in connection.execute(allowances.select().where(allowances.c.name.in_(dated)))}
    return [found.get(name, 0) for name in dated]


def reserve(connection: sa.Connection, name: str, key: str, per_day: int, now: float) -> bool:
    """Take one of the day's allowance, if any is left. Repeating it with the same key takes no more."""
    serialise(connection, name)
    own = _reservation(name, key, now)
    others = allowances.c.name.startswith(_dated(name, now)) & (allowances.c.name != own)
    if 0 < per_day <= (connection.scalar(sa.select(sa.func.sum(allowances.c.used)).where(others)) or 0):
        return False
    connection.execute(insert(connection, allowances).values(name=own, used=1, used_at=now).on_conflict_do_nothing())
    return True


def cancel(connection: sa.Connection, name: str, key: str, now: float) -> None:
    """Give back what `reserve` took."""
    connection.execute(allowances.delete().filter_by(name=_reservation(name, key, now)))


def prune(connection: sa.Connection, now: float) -> None:
    connection.execute(allowances.delete().where(allowances.c.used_at < now - 2 * DAY))


def _lock(connection: sa.Connection, name: str, now: float) -> tuple[float, float]:
    new = insert(connection, allowances).values(name=name, used=0, used_at=now)
    held = new.on_conflict_do_update(index_elements=["name"], set_={"used": allowances.c.used})
    row = connection.execute(held.returning(allowances.c.used, allowances.c.used_at)).one()
    return row.used, row.used_at


def _dated(name: str, now: float) -> str:
    return f"{name}:{now // DAY:.0f}"


def _reservation(name: str, key: str, now: float) -> str:
    return f"{_dated(name, now)}:{hashlib.sha256(key.encode()).hexdigest()[:16]}"
