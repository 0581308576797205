import asyncio
import zipfile
from pathlib import Path

import psycopg
import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_the_migrations_and_every_data_file(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    packed = set(zipfile.ZipFile(wheel).namelist())
    files = (path for package in ("agent", "bot", "migrations") for path in (ROOT / package).rglob("*.*"))
    needed = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc" and path.name[0] != "."}
    assert {"migrations/env.py", "agent/messages/en/chat.toml"} <= needed <= packed
    assert not any(name.startswith(("tests/", "benchmarks/")) for name in packed)


@pytest.mark.parametrize("each_database", ["postgres"], indirect=True)
async def test_a_process_keeps_to_its_cap_and_holds_no_connection_across_a_model_call(
    each_database, postgres, slack, model, gate, start_bot
):
    bot = await start_bot(database_connections=4, model_timeout=300)
    name, counts = bot.db.engine.url.database, []

    async with await psycopg.AsyncConnection.connect(postgres.url(), autocommit=True) as watcher:

        async def states():
            ours = "SELECT state, query FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"
            counts.append(len(rows := await (await watcher.execute(ours, [name])).fetchall()))
            # The queue keeps one transaction open, for the lock on its own housekeeping.
            return {state for state, query in rows if "idle_in_transaction_session_timeout" not in query}

        async def watch(until):
            async with asyncio.timeout(120):
                while not until(await states()):  # noqa: ASYNC110 (a view cannot notify)
                    await asyncio.sleep(0.01)

        asked = [await slack.say("How do I reset my password?", user=slack.add_user(f"U{n}")) for n in range(12)]
        # Three times as many calls as connections are waiting, and at some moment no transaction is open.
        await watch(lambda _: len(model.asked("Decision")) == len(asked))
        await watch(lambda now: now == {"idle"})
        gate.set()
        await watch(lambda _: len(slack.posted) == len(asked))
    assert 2 < max(counts) <= 4
