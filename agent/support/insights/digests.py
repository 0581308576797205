"""Which week each staff channel last got a digest for."""

import sqlalchemy as sa

from agent.storage.database import insert
from agent.storage.tables.digests import digests


def is_made(connection: sa.Connection, channel: str, until: int) -> bool:
    return (connection.scalar(sa.select(digests.c.until).filter_by(channel=channel)) or 0) >= until


def mark_made(connection: sa.Connection, channel: str, until: int) -> bool:
    """False when another worker was first."""
    row = insert(connection, digests).values(channel=channel, until=until)
    later = row.on_conflict_do_update(index_elements=["channel"], set_={"until": until}, where=digests.c.until < until)
    return connection.execute(later.returning(digests.c.channel)).first() is not None


def mark_unmade(connection: sa.Connection, channel: str, until: int) -> None:
    connection.execute(digests.delete().filter_by(channel=channel, until=until))
