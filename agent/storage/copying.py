"""Copying an embedded installation into Postgres, or some tables into a scratch database."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from agent.core.errors import FootnoteError
from agent.storage.checkpoints import open_checkpoints
from agent.storage.database import Database, serialise
from agent.storage.locks import living, open_heartbeat
from agent.storage.migrate import prepare, revision, revisions
from agent.storage.queue import prepare_queue
from agent.storage.tables import schema
from agent.storage.tables.conversations import locks, processes, threads
from agent.storage.tables.knowledge import feed

BATCH_ROWS = 1000


@dataclass(frozen=True, slots=True)
class Copied:
    rows: dict[str, int]
    checkpoints: int
    earlier: bool = False
    """An earlier run had copied it all, and perhaps ended before it could say so."""


async def copy_installation(source: Database, target: Database, progress: Callable[[int, int], None]) -> Copied:
    """The source is left as it is. The tables go last, in one transaction, so a copy that broke off can be repeated.

    The queue is not copied: a worker gives each unanswered message a new job when it starts.
    """
    async with open_heartbeat(source, "migrate") as heartbeat:
        if others := sorted(role for id_, role in (await source.read(living)).items() if id_ != heartbeat.id):
            raise FootnoteError(
                f"Footnote is running on {source.home} ({', '.join(others)}), and what it stores next would be left "
                "behind. Stop it, then copy."
            )
        if rows := await target.read(_copied_earlier, source.engine):
            copied = Copied(rows, 0, earlier=True)
        else:
            await target.read(_refuse_if_used)
            await prepare(target, upgrade=True)
            checkpoints = await _copy_checkpoints(source, target, progress)
            copied = Copied(await target.write(_copy_tables, source.engine), checkpoints)
    await prepare_queue(target)
    return copied


def copy_snapshot(target: sa.Connection, source: Database, tables: Sequence[sa.Table]) -> None:
    """These tables as they are at one moment, while others write. No row stays tied to a conversation."""
    with source.engine.connect() as reading:
        reading.exec_driver_sql("BEGIN" if source.embedded else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for table in tables:
            rows = reading.execute(sa.select(*(column for column in table.c if column.name != "thread_id")))
            for batch in rows.mappings().partitions(BATCH_ROWS):
                target.execute(table.insert(), [dict(row) for row in batch])


def _copied_earlier(target: sa.Connection, source_engine: sa.Engine) -> dict[str, int] | None:
    """The rows in each table, if the target holds exactly what the source does."""
    serialise(target, "copy")  # a killed run's commit may still be under way
    if revision(target) != revisions()[0]:
        return None
    with source_engine.connect() as source:
        if all(_digest(source, table) == _digest(target, table) for table in _tables()):
            rows = {
                table.name: source.scalar(sa.select(sa.func.count()).select_from(table)) or 0 for table in _tables()
            }
            return rows if any(rows.values()) else None
        identity = sa.select(feed.c.identity)
        if (ours := source.scalar(identity)) and ours == target.scalar(identity):
            raise FootnoteError(
                "The target holds an earlier copy of this installation, and one of the two has changed since. "
                "Go on with that copy, or name an empty database to copy afresh."
            )
    return None


def _tables() -> list[sa.Table]:
    return [table for table in schema().sorted_tables if table not in (processes, locks)]


def _digest(connection: sa.Connection, table: sa.Table) -> int:
    """A sum, since the two databases sort differently."""
    rows = connection.execute(table.select().execution_options(yield_per=BATCH_ROWS))
    return sum(int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest()) for row in rows)


def _refuse_if_used(connection: sa.Connection) -> None:
    present = set(sa.inspect(connection).get_table_names())
    for table in schema().sorted_tables:
        if table.name in present and connection.scalar(sa.select(sa.exists().select_from(sa.table(table.name)))):
            raise FootnoteError(
                f'The target database is in use: its table "{table.name}" has rows. Nothing was copied. '
                "Name an empty database."
            )


async def _copy_checkpoints(source: Database, target: Database, progress: Callable[[int, int], None]) -> int:
    """Through the savers, since the two lay their tables out differently."""
    thread_ids = await source.read(lambda connection: connection.scalars(sa.select(threads.c.id)).all())
    count = 0
    async with (
        open_checkpoints(source) as old,
        open_checkpoints(target) as new,
        old.saver() as reader,
        new.saver() as writer,
    ):
        for done, thread_id in enumerate(thread_ids, 1):
            await writer.adelete_thread(thread_id)
            for saved in [one async for one in reader.alist({"configurable": {"thread_id": thread_id}})]:
                await _put(writer, saved)
                count += 1
            progress(done, len(thread_ids))
    return count


async def _put(writer: BaseCheckpointSaver[str], saved: CheckpointTuple) -> None:
    orphan: RunnableConfig = {"configurable": saved.config["configurable"] | {"checkpoint_id": None}}
    await writer.aput(
        saved.parent_config or orphan, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"]
    )
    by_task: defaultdict[str, list[tuple[str, Any]]] = defaultdict(list)
    for task, channel, value in saved.pending_writes or ():
        by_task[task].append((channel, value))
    for task, writes in by_task.items():
        await writer.aput_writes(saved.config, writes, task)


def _copy_tables(target: sa.Connection, source_engine: sa.Engine) -> dict[str, int]:
    serialise(target, "copy")
    _refuse_if_used(target)
    with source_engine.connect() as source:
        source.exec_driver_sql("BEGIN")  # one snapshot of all tables
        counters = {row.name: row.seq for row in source.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")}
        rows = {table.name: _copy_rows(source, target, table) for table in _tables()}
    for table in _tables():
        if (column := table.autoincrement_column) is not None:
            # SQLite's counter remembers the numbers of erased rows, which old buttons still carry.
            highest = max(counters.get(table.name, 0), target.scalar(sa.select(sa.func.max(column))) or 0)
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, highest + 1, False)))
        target.exec_driver_sql(f'ANALYZE "{table.name}"')
    return rows


def _copy_rows(source: sa.Connection, target: sa.Connection, table: sa.Table) -> int:
    """JSON travels as text, which keeps SQL's NULL apart from JSON's null."""
    as_text = {column.name for column in table.c if isinstance(column.type, sa.JSON)}
    read = sa.select(
        *(
            sa.cast(column, sa.Text).label(f"{column.name}_text") if column.name in as_text else column
            for column in table.c
        )
    )
    write = table.insert().values(
        {name: sa.cast(sa.bindparam(f"{name}_text", type_=sa.Text), sa.JSON) for name in as_text}
    )
    count = 0
    for batch in source.execute(read).mappings().partitions(BATCH_ROWS):
        target.execute(write, [dict(row) for row in batch])
        count += len(batch)
    return count
