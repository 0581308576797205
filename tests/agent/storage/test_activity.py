import asyncio

import psycopg
import pytest
import sqlalchemy as sa
from dbos import _workflow_commands

from agent.limits import allowances
from agent.storage import activity, open_database
from agent.storage.locks import living, open_heartbeat
from agent.storage.tables.conversations import processes
from bot.settings import load_settings
from tests.standins.server import PATIENCE

pytestmark = pytest.mark.parametrize("each_database", ["postgres"], indirect=True)

END_OTHERS = """
SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
"""


async def end_connections(db):
    async with await psycopg.AsyncConnection.connect(db.postgres_url, autocommit=True) as connection:
        await connection.execute(END_OTHERS)


@pytest.fixture
async def resting(db, monkeypatch):
    """The next poll of a poller that would rest for an hour."""
    monkeypatch.setattr(activity, "REST_SECONDS", 3600)
    monkeypatch.setattr(activity, "ACTIVE_SECONDS", 0)
    rests = asyncio.Event()

    def pending():  # asked only when the poller is about to rest
        rests.set()

    async def poll():
        async for _ in db.activity.polls(0.01, pending=pending):
            if rests.is_set():
                return

    tasks = asyncio.create_task(db.activity.listen()), asyncio.create_task(poll())
    await asyncio.wait_for(rests.wait(), PATIENCE)
    yield tasks[1]
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def test_another_process_s_write_ends_the_rest(resting):
    assert not resting.done()
    async with open_database(load_settings()) as other:
        await other.write(allowances.add, "anything", 1, 0)
    await asyncio.wait_for(resting, PATIENCE)


async def test_losing_the_listener_ends_the_rest(db, resting):
    await end_connections(db)
    await asyncio.wait_for(resting, PATIENCE)


async def test_heartbeats_and_empty_writes_notify_nobody_but_a_death_does(db):
    async with await psycopg.AsyncConnection.connect(db.postgres_url, autocommit=True) as listener:

        async def heard():
            await listener.execute(f"NOTIFY {activity.CHANNEL}, 'end'")  # they come in the order of their commits
            return len([one async for one in listener.notifies(timeout=0) if one.payload != "end"])

        async with open_heartbeat(db, "worker") as heartbeat:
            await listener.execute(f"LISTEN {activity.CHANNEL}")
            await heartbeat.beat()
            await db.write(allowances.prune, 0)
            assert await heard() == 0
            silent = processes.insert().values(id="silent", role="worker", beat_at=0)
            await db.write_quietly(lambda connection: connection.execute(silent))
            await heartbeat.beat()
            assert await db.read(living) == {heartbeat.id: "worker"}
            assert await heard() == 1


async def test_a_connection_that_the_server_closed_is_replaced_before_use(db):
    await db.read(living)
    await end_connections(db)
    assert await db.read(lambda connection: connection.scalar(sa.select(1))) == 1


def test_dbos_still_has_the_interval_that_the_queue_lengthens(each_database):
    assert "_BACKGROUND_JOBS_INTERVAL_SEC" in _workflow_commands.background_jobs_thread.__code__.co_names
