"""A plain question's time, alone and while somebody else sends what is costly to read. `/healthz` is polled too."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import aiohttp

from benchmarks.speed.questions import questions
from benchmarks.speed.serving import QUOTE_MODE, running
from tests.processes import ROOT
from tests.standins.model import faithful, writes

MOST_TIMES_IDLE = 3
IDLE_QUESTIONS = 6
POLL_SECONDS = 0.2
HEALTH_SECONDS = 5
PATIENCE_SECONDS = 600

ASKED = "How do I invite a colleague, and what went wrong with request 1234?"
SPACED = "How do I invite a colleague? Space it out."


@dataclass(frozen=True)
class Load:
    """One person asks in so many threads at once, and once more in each when it is answered."""

    name: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    threads: int = 1
    text: str = ASKED


def log(number: int) -> bytes:
    lines = (
        f"2026-03-{number + 1:02} 10:{n // 60 % 60:02}:{n % 60:02} "
        + (f"INFO [worker-{n % 7}] request {n} done in {n % 97} ms" if n % 500 else f"ERROR Upload {n} timed out")
        for n in range(10_000)
    )
    return "\n".join(lines).encode()[:400_000]


def loads(*, with_model: bool) -> Iterator[Load]:
    yield Load("17 kB of numbers in 8 threads", {"n.txt": "\n".join(map(str, range(3700))).encode()}, threads=8)
    yield Load("ten logs of 400 kB", {f"{number}.log": log(number) for number in range(10)})
    yield Load("unclosed comments", dict.fromkeys(["page.html", "page.md"], b"<p>Hello</p>\n" + b"<!-- a\n" * 15_000))
    yield Load("a long HTML list", {"list.html": b"<ol>" + b"<li>An item</li>" * 8_000 + b"</ol>"})
    if with_model:
        yield Load("a claim of many spaces", text=SPACED)


async def beside_loads(checkout: Path | None = None) -> None:
    """Exits with 1 if a median is over the aim, or `/healthz` fails."""
    met = []
    for mode, variables in (("Quoting", QUOTE_MODE), ("With a model", {})):
        async with running(on_postgres=False, checkout=checkout or ROOT, variables=variables) as (stage, process):
            stage.model.script("Decision", _decision)
            health, asked = f"{await process.origin()}/healthz", questions()
            for load in loads(with_model=not variables):
                print(f"{mode}, {load.name}: ", end="", flush=True)
                met.append(await _measure(stage.chats[0], health, asked, load))
    if not all(met):
        raise SystemExit(f"{met.count(False)} of {len(met)} missed {MOST_TIMES_IDLE} times idle, or failed /healthz.")


async def _measure(chat: Any, health: str, asked: Iterator[str], load: Load) -> bool:
    beside: list[float] = []
    polls: list[tuple[bool, float]] = []
    async with asyncio.TaskGroup() as group:
        poller = group.create_task(_poll(health, polls))
        idle = [await _answered(chat, next(asked)) for _ in range(IDLE_QUESTIONS)]
        polls.clear()
        sending = group.create_task(_send(chat, load))
        while not sending.done():
            beside.append(await _answered(chat, next(asked)))
        poller.cancel()
    times, failed = median(beside) / median(idle), sum(not well for well, _ in polls)
    print(
        f"{times:.1f} times idle (median {median(beside):.2f} s against {median(idle):.2f}; slowest of {len(beside)}, "
        f"{max(beside):.2f} against {max(idle):.2f}). /healthz failed {failed} of {len(polls)} times, slowest "
        f"{max(seconds for _, seconds in polls):.2f} s. The sender waited {sending.result():.1f} s in all.",
        flush=True,
    )
    return times <= MOST_TIMES_IDLE and not failed


async def _send(chat: Any, load: Load) -> float:
    user, started = chat.add_user("Sender"), time.monotonic()

    async def converse() -> None:
        thread = (await chat.say(load.text, user=user, files=load.files)).thread
        await chat.until(lambda: chat.posts(thread), PATIENCE_SECONDS)
        await chat.say(load.text, user=user, thread=thread)
        await chat.until(lambda: chat.posts(thread)[1:], PATIENCE_SECONDS)

    await asyncio.gather(*(converse() for _ in range(load.threads)))
    return time.monotonic() - started


async def _answered(chat: Any, text: str) -> float:
    message = await chat.say(text, user=chat.add_user("Asker"))
    await chat.until(lambda: chat.posts(message.thread), PATIENCE_SECONDS)
    return float(chat.posts(message.thread)[0].at - message.at)


async def _poll(url: str, polls: list[tuple[bool, float]]) -> None:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(HEALTH_SECONDS)) as session:
        while True:
            started = time.monotonic()
            try:
                async with session.get(url) as response:
                    well = response.status == 200
            except (TimeoutError, aiohttp.ClientError):
                well = False
            polls.append((well, time.monotonic() - started))
            await asyncio.sleep(POLL_SECONDS)


def _decision(call: Any) -> Any:
    if SPACED not in call.prompt:
        return faithful(call)
    line = next(iter(call.evidence.values()))
    return writes(*[(line.replace(" ", " " * (7000 + more), 1), line) for more in range(10)])(call)
