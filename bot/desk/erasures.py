"""A forgotten conversation takes its own posts along. Its question is also on shared ones, which are redrawn here."""

import sqlalchemy as sa

from agent.storage.tables.support import evidence_changes, tickets
from agent.support.tickets import similar
from bot.desk import corrections
from bot.desk.context import DeskContext


class Erasures:
    def __init__(self, context: DeskContext) -> None:
        self._context = context
        self._seen: list[int] | None = None

    async def look(self) -> None:
        db = self._context.db
        if (census := await db.read(_census)) != self._seen:
            await db.write(similar.drop_forgotten)
            await db.write(corrections.redraw_all, self._context.settings.language)
            self._seen = census


def _census(connection: sa.Connection) -> list[int]:
    """Numbers are never reused, so the count or the highest number moves whenever a row is erased."""
    marks = (sa.select(sa.func.count(), sa.func.max(table.c.number)) for table in (tickets, evidence_changes))
    return [value or 0 for query in marks for value in connection.execute(query).one()]
