import asyncio
import socket
from functools import partial

import pytest

from agent.limits import allowances
from agent.storage import locks
from agent.storage.locks import living, open_heartbeat
from agent.storage.tables.conversations import locks as lock_rows
from agent.storage.tables.conversations import processes


async def test_a_lock_admits_one_at_a_time_across_and_within_processes(db):
    inside, most = 0, 0

    async def enter(heartbeat):
        nonlocal inside, most
        async with heartbeat.lock("thread"):
            most = max(most, inside := inside + 1)
            await db.read(living)
            inside -= 1

    async with open_heartbeat(db, "worker") as one, open_heartbeat(db, "worker") as other:
        await asyncio.gather(*(enter(heartbeat) for heartbeat in (one, other) * 4))
    assert most == 1
    assert await db.read(living) == {}


async def test_each_holder_reads_what_the_last_wrote_as_it_released(db):
    async def count(heartbeat):
        async with heartbeat.lock_and_read("thread", partial(allowances.used_today, names=["n"], now=0)) as lock:
            await lock.write_and_release(partial(allowances.add, name="n", amount=1, now=0))
            return lock.found[0]

    async with open_heartbeat(db, "worker") as one, open_heartbeat(db, "worker") as other:
        assert sorted(await asyncio.gather(*map(count, (one, other) * 4))) == list(range(8))


async def test_a_lock_is_released_when_its_last_write_fails(db):
    async with open_heartbeat(db, "worker") as heartbeat:
        with pytest.raises(ZeroDivisionError):
            async with heartbeat.lock("thread") as lock:
                await lock.write_and_release(lambda _: 1 / 0)
        assert not await db.read(lambda connection: connection.execute(lock_rows.select()).all())


async def test_a_silent_process_loses_its_locks_and_learns_of_it(db, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 3600)
    monkeypatch.setattr(locks, "SILENCE_SECONDS", 7200)
    async with open_heartbeat(db, "worker") as frozen, open_heartbeat(db, "worker") as peer, frozen.lock("thread"):
        long_ago = processes.update().where(processes.c.id == frozen.id).values(beat_at=0)
        await db.write(lambda connection: connection.execute(long_ago))
        await peer.beat()
        async with peer.lock("thread"):
            with pytest.raises(locks.Lapsed):
                async with frozen.until_lapse():
                    await frozen.beat()
                    await asyncio.Future()
            assert (frozen.lapses, peer.lapses) == (1, 0)


async def test_a_killed_neighbour_is_known_to_be_dead_at_once(db, home):
    def leave_rows(connection):
        connection.execute(processes.insert().values(id="killed", role="run", beat_at=9e12))
        connection.execute(lock_rows.insert().values(name="thread", process="killed", token="1"))

    await db.write(leave_rows)
    (folder := home / "processes" / socket.gethostname()).mkdir(parents=True)
    (folder / "killed").touch()
    async with open_heartbeat(db, "run") as heartbeat, heartbeat.lock("thread"):
        assert await db.read(living) == {heartbeat.id: "run"}
