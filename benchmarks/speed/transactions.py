"""Transactions on Postgres. These are counts, so the machine need not be idle."""

import asyncio
import sys
import time

import psycopg

from benchmarks.speed.counted import CHECKPOINTERS, HANDLED, OURS
from benchmarks.speed.serving import SLACK_ALONE, converse
from tests.drill.stage import QUESTIONS, open_stage

COUNTED = (sys.executable, "-m", "benchmarks.speed.counted")
SETTLE_SECONDS = 70
"""DBOS polls more in its first minute, and Postgres publishes its counts up to ten seconds late."""
IDLE_SECONDS = 60


async def count() -> None:
    """An answer: from Slack's event to the post, without DBOS's. Idle: all that the server saw, pings included."""
    async with open_stage(seed=1, on_postgres=True) as stage:
        stage.variables |= SLACK_ALONE
        stage.command = COUNTED
        process = await (await stage.start("run")).ready()
        chat, asked = stage.chats[0], (question.text for question in QUESTIONS)
        await chat.connected()
        await converse(chat, asked, threads=1, turns=1)
        first = (await process.logged(HANDLED)).end()
        await converse(chat, asked, threads=1, turns=1)
        await asyncio.sleep(SETTLE_SECONDS)
        ours, theirs = (process.log[first:].count(line) for line in (OURS, CHECKPOINTERS))
        print(f"A written answer to a mention: {ours} transactions of our own, and {theirs} of LangGraph's")
        print(f"Idle: {await _each_second(stage.postgres.url('template1')):.1f} transactions a second")


async def _each_second(url: str) -> float:
    """Read from another database, so that looking adds nothing."""
    total = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = 'postgres'"
    async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
        [(before,)], began = await (await connection.execute(total)).fetchall(), time.monotonic()
        await asyncio.sleep(IDLE_SECONDS)
        [(after,)] = await (await connection.execute(total)).fetchall()
    return float(after - before) / (time.monotonic() - began)
