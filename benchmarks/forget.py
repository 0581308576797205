"""python -m benchmarks.forget [--turns N] [sqlite] [postgres]

How long writers wait while a worker carries out somebody's `/footnote forget`.
"""

import argparse
import asyncio
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import sqlalchemy as sa
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import empty_checkpoint

from agent.storage import open_database
from agent.storage.checkpoints import Checkpoints, open_checkpoints
from agent.storage.database import Database
from agent.storage.locks import open_heartbeat
from agent.storage.tables.conversations import threads, turns
from agent.storage.tables.operations import forget_requests
from agent.support.tickets.store import lock_desk
from benchmarks import databases
from bot.settings import load_settings
from bot.worker.erasure import honour_requests, make_eraser
from tests.history import FORGOTTEN, TURNS_A_THREAD, fill, thread_named

LIMIT_SECONDS = 1.0


async def remember(checkpoints: Checkpoints, thread_id: str) -> None:
    config: RunnableConfig = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}
    checkpoint = empty_checkpoint()
    checkpoint["channel_values"] = {"question": "What was said. " * 300}
    async with checkpoints.saver() as saver:
        await saver.aput(config, checkpoint, {}, {})


def touch(connection: sa.Connection) -> None:
    lock_desk(connection)  # on Postgres, the one lock that an erasure shares with everybody
    connection.execute(threads.update().filter_by(id=thread_named(1)).values(active_at=time.time()))


async def longest_wait(db: Database, checkpoints: Checkpoints, until: asyncio.Future[float]) -> float:
    longest = 0.0
    while not until.done():
        began = time.monotonic()
        await db.write(touch)
        await remember(checkpoints, "writer")
        longest = max(longest, time.monotonic() - began)
        await asyncio.sleep(0.02)
    return longest


def run_worker(overrides: dict[str, object]) -> float:
    """In a process of its own. The seconds that the request takes."""

    async def work() -> float:
        settings = load_settings(**overrides)
        async with open_database(settings) as db, open_heartbeat(db, "worker") as beat, open_checkpoints(db) as saved:
            began = time.monotonic()
            await honour_requests(make_eraser(settings, db, beat, saved))
            return time.monotonic() - began

    return asyncio.run(work())


async def measure(name: str, count: int, overrides: dict[str, object]) -> bool:
    theirs = sa.select(sa.func.count()).where(turns.c.asker == FORGOTTEN)
    request = forget_requests.insert().values(key="slack:1", person=FORGOTTEN, place="slack:T:C:", response="")
    async with open_database(load_settings(**overrides)) as db, open_checkpoints(db) as checkpoints:
        for first in range(0, count // TURNS_A_THREAD, 500):
            numbers = range(first, min(first + 500, count // TURNS_A_THREAD))
            await db.write(fill, numbers)
            for number in numbers:
                await remember(checkpoints, thread_named(number))
        await db.write(lambda connection: connection.execute(request))
        before = await db.read(lambda connection: connection.scalar(theirs))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            erasure = asyncio.wrap_future(pool.submit(run_worker, overrides))
            wait = await longest_wait(db, checkpoints, erasure)
        left = await db.read(lambda connection: connection.scalar(theirs))
    print(
        f"{name}, {count:,} turns: forgetting {before} took {erasure.result():.1f} s and left {left}. "
        f"A writer waited at most {wait:.2f} s."
    )
    return wait <= LIMIT_SECONDS and not left


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forget", description="Writers' wait beside `forget`.")
    options, passed = databases.parse(parser), True
    for name, overrides in databases.each(options, durable=True):
        passed &= asyncio.run(measure(name, options.turns, overrides))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
