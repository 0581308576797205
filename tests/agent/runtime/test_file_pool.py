import asyncio
import os
import signal

import pytest

from agent.runtime import file_pool
from agent.runtime.file_pool import PROCESSES, FilePool, TooHeavy


async def test_one_persons_endless_files_take_one_process_and_leave_the_rest_to_others():
    pool = FilePool()
    endless = [asyncio.create_task(pool.run("ada", signal.pause)) for _ in range(2 * PROCESSES)]
    await asyncio.sleep(0)
    assert await pool.run("ben", os.getpid) != os.getpid()
    assert not any(task.done() for task in endless)
    for task in endless:
        task.cancel()
    await asyncio.wait(endless)


async def test_work_that_never_ends_or_kills_its_process_fails_alone(monkeypatch):
    pool = FilePool()
    process = await pool.run("ada", os.getpid)
    with monkeypatch.context() as patch, pytest.raises(TooHeavy):
        patch.setattr(file_pool, "SECONDS", 0.05)
        await pool.run("ada", signal.pause)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    with pytest.raises(TooHeavy):
        await pool.run("ada", os._exit, 1)
    assert await pool.run("ada", len, "four") == 4


async def test_a_process_gives_way_to_turns_and_outlasts_the_signals_that_stop_the_bot():
    pool = FilePool()
    process = await pool.run("ada", os.getpid)
    for number in (signal.SIGINT, signal.SIGTERM):
        os.kill(process, number)
    assert await pool.run("ada", os.getpid) == process
    assert await pool.run("ada", os.nice, 0) >= file_pool.NICENESS
