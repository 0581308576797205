"""The real command under load, from Slack's event to the posted reply. The stand-ins share its cores."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed.questions import questions
from tests.drill.stage import MODEL_SECONDS, QUESTIONS, Stage, open_stage
from tests.processes import ROOT

QUOTE_MODE = {"OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""}
SLACK_ALONE = {"DISCORD_BOT_TOKEN": "", "TAVILY_API_KEY": "", "FOOTNOTE_WORKSPACE_QUESTIONS_PER_HOUR": "0"}


@asynccontextmanager
async def running(
    *, on_postgres: bool, checkout: Path = ROOT, variables: Mapping[str, str] | None = None
) -> AsyncIterator[tuple[Stage, Any]]:
    async with open_stage(seed=1, on_postgres=on_postgres, checkout=checkout) as stage:
        stage.variables |= SLACK_ALONE | dict(variables or {})
        process = await (await stage.start("run")).ready()
        await stage.chats[0].connected()
        await converse(stage.chats[0], questions(), threads=1, turns=3)
        yield stage, process


async def converse(chat: Any, asked: Iterator[str], *, threads: int, turns: int) -> list[float]:
    """In each thread at once, a person asks and waits, `turns` times. The seconds that each reply took."""
    waiting: dict[str, asyncio.Future[Any]] = {}

    def hand_out() -> None:  # one pass for all threads, or watching would cost more than answering
        while chat.posted:
            if reply := waiting.pop((post := chat.posted.pop()).thread, None):
                reply.set_result(post)

    async def person() -> list[float]:
        user, thread, took = chat.add_user("Asker"), None, []
        for _ in range(turns):
            message = await chat.say(next(asked), user=user, thread=thread)
            waiting[thread := message.thread] = reply = asyncio.get_running_loop().create_future()
            took.append((await reply).at - message.at)
        return took

    watcher = asyncio.create_task(chat.until(hand_out, patience=None))
    try:
        return [seconds for took in await asyncio.gather(*(person() for _ in range(threads))) for seconds in took]
    finally:
        watcher.cancel()


async def rate(chat: Any, asked: Iterator[str], *, threads: int, turns: int) -> float:
    started = time.monotonic()
    return len(await converse(chat, asked, threads=threads, turns=turns)) / (time.monotonic() - started)


async def quoting(against: Path | None = None, rounds: int = 1) -> None:
    """Another checkout takes turns with this one, since a machine's speed drifts. Each round starts afresh."""
    checkouts = [ROOT, against] if against else [ROOT]
    for name, on_postgres in (("Postgres", True), ("SQLite", False)):
        results: dict[Path, list[tuple[float, float, float]]] = {checkout: [] for checkout in checkouts}
        for number in range(rounds):
            for checkout in reversed(checkouts) if number % 2 else checkouts:
                results[checkout].append(await _quote(checkout, on_postgres=on_postgres))
        rates = []
        for checkout, measured in results.items():
            latency, each_second, cpu = map(median, zip(*measured, strict=True))
            rates.append(each_second)
            print(
                f"{name}, {checkout}: one message {latency * 1000:.0f} ms; {each_second:.1f} replies a second across "
                f"100 threads ({', '.join(f'{one:.1f}' for _, one, _ in measured)}); {cpu * 1000:.0f} ms of CPU each",
                flush=True,
            )
        if against:
            print(f"{name}: {rates[0] / rates[-1]:.2f} times as many replies a second", flush=True)


async def _quote(checkout: Path, *, on_postgres: bool) -> tuple[float, float, float]:
    """A lone message's median seconds; and under load, the replies a second and the bot's CPU seconds for each."""
    async with running(on_postgres=on_postgres, checkout=checkout, variables=QUOTE_MODE) as (stage, process):
        chat, asked = stage.chats[0], questions()
        took = [seconds for _ in range(10) for seconds in await converse(chat, asked, threads=1, turns=3)]
        before = cpu_seconds(process)
        each_second = await rate(chat, asked, threads=100, turns=3)
        return median(took), each_second, (cpu_seconds(process) - before) / 300


async def waiting_on_the_model() -> None:
    """200 threads arrive over ten seconds and wait; then 20 more ask."""
    async with running(on_postgres=True) as (stage, process):
        chat, before = stage.chats[0], len(stage.model.calls)
        stage.model_open.clear()
        messages = []
        for number in range(220):
            if number == 200 and not await stage.until(lambda: len(stage.model.calls) - before >= 200):
                raise RuntimeError(f"Only {len(stage.model.calls) - before} turns reached the model.")
            messages.append(await chat.say(QUESTIONS[number % len(QUESTIONS)].text, user=chat.add_user("Asker")))
            await asyncio.sleep(0.05)
        for message in messages:
            await chat.acknowledged(message)
        acks = [event.ack_seconds for message in messages for event in message.events]
        print(f"200 waiting: slowest acknowledgement {max(acks):.2f} s, median {median(acks):.3f} s")
        print(f"memory with a chat model: {megabytes(process)} MB")
        stage.model_open.set()


async def workers() -> None:
    """Model-bound: each worker may have 4 turns under way, and the model takes 1 s."""
    async with open_stage(seed=1, on_postgres=True) as stage:
        stage.variables |= SLACK_ALONE | {"FOOTNOTE_TURNS_AT_ONCE": "4"}
        stage.model.delay = 1 - MODEL_SECONDS
        await (await stage.start("gateway")).ready()
        await stage.chats[0].connected()
        asked, count = cycle(one.text for one in QUESTIONS), 0
        for wanted in (1, 2, 4):
            for number in range(count, wanted):
                await (await stage.start("worker", host=f"host-{number}")).ready()
            count = wanted
            await converse(stage.chats[0], asked, threads=4 * count, turns=1)
            each_second = await rate(stage.chats[0], asked, threads=32 * count, turns=1)
            print(f"{count} workers: {each_second:.1f} replies a second")


async def memory(turns: int = 10_000) -> None:
    async with running(on_postgres=False, variables=QUOTE_MODE) as (stage, process):
        chat, asked = stage.chats[0], questions()
        for done in range(500, turns + 1, 500):
            await converse(chat, asked, threads=50, turns=10)
            print(f"after {done:,} turns: {megabytes(process)} MB", flush=True)


def cpu_seconds(process: Any) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(process: Any) -> int:
    """Resident, by Linux's count."""
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) * 1024 // 10**6
