"""The record of each confirmed tool call. It is made before the call, so that nothing makes that call again."""

import time
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from agent.core.evidence import Passage
from agent.core.request import Request
from agent.storage.database import insert_new
from agent.storage.tables.conversations import tool_runs, turns

EARLIER_MESSAGES = 5


@dataclass(frozen=True, slots=True)
class Run:
    system: str
    result: Passage | None
    """None when the outcome is unknown."""
    failed: bool


def begin(connection: sa.Connection, proposal: str, request: Request, system: str) -> bool:
    """False when it was begun before."""
    values = {"thread_id": request.thread_id, "asker": request.user, "system": system, "created_at": time.time()}
    return insert_new(connection, tool_runs, id=proposal, failed=False, **values) is not None


def finish(connection: sa.Connection, proposal: str, result: Passage, failed: bool) -> None:
    connection.execute(tool_runs.update().filter_by(id=proposal).values(result=asdict(result), failed=failed))


def find(connection: sa.Connection, proposal: str) -> Run | None:
    row = connection.execute(tool_runs.select().filter_by(id=proposal)).first()
    return Run(row.system, row.result and Passage(**row.result), row.failed) if row else None


def words_so_far(connection: sa.Connection, request: Request) -> list[str]:
    """The asker's own last messages in the thread, without what they quoted or attached."""
    own = sa.select(turns.c.question).filter_by(thread_id=request.thread_id, asker=request.user)
    return list(connection.scalars(own.order_by(turns.c.number.desc()).limit(EARLIER_MESSAGES)))[::-1]
