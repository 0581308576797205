"""Single turns, timed inside one process on Postgres."""

import tempfile
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from itertools import islice
from statistics import median
from typing import Any

import sqlalchemy as sa

from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.runtime.services import Services, open_services
from benchmarks.speed import baseline
from benchmarks.speed.questions import questions
from bot.cli.terminal.conversation import ask
from bot.settings import load_settings
from tests.drill.stage import HANDBOOK, QUESTIONS
from tests.postgres import Postgres
from tests.standins.model import ModelStandIn

RECEIPT = "Where did you get that?"
WRITTEN = 20
WINDOW = 5
"""A turn's time is the median of this many turns on either side of it."""


@asynccontextmanager
async def over_the_handbook(postgres: Any, **overrides: Any) -> AsyncIterator[Services]:
    offline = {"openai_api_key": None, "openai_base_url": None, "tavily_api_key": None, "chroma_url": None}
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(home=home, database_url=postgres.new_database(), **offline | overrides)
        async with open_services(settings) as services:
            await ingest(services.db, settings, str(HANDBOOK))
            await embed_missing(services.db, services.embedder)
            await services.warm_up()
            yield services


async def seconds(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def against_baseline() -> None:
    with Postgres(durable=True) as postgres:
        async with ModelStandIn(delay=1) as model:
            baseline.script(model)
            url, key = model.environment["OPENAI_BASE_URL"], model.environment["OPENAI_API_KEY"]
            async with (
                over_the_handbook(postgres, openai_base_url=url, openai_api_key=key) as services,
                baseline.open_baseline(HANDBOOK, services.embedder, url, key, postgres.new_database()) as usual,
            ):
                rounds = []
                for number, question in enumerate(["How do I run payroll?", *(one.text for one in QUESTIONS)]):
                    thread = str(number)
                    ours = [await seconds(ask(services, text, thread)) for text in (question, RECEIPT)]
                    rounds.append([*ours, *[await seconds(usual(thread, text)) for text in (question, RECEIPT)]])
    answer, receipt, usual_answer, usual_receipt = map(median, zip(*rounds[1:], strict=True))  # the first warms up
    print(f"answer: {answer:.2f} s; baseline {usual_answer:.2f} s; {usual_answer / answer:.1f} times as fast")
    print(f"receipt: {receipt:.3f} s; baseline {usual_receipt:.2f} s; {usual_receipt / receipt:.0f} times as fast")


async def against_one_call(delay: float = 1.0) -> None:
    """A whole written turn, with its search and its claim check, against the model call within it."""
    with Postgres(durable=True) as postgres:
        async with ModelStandIn(delay=delay) as model:
            url, key = model.environment["OPENAI_BASE_URL"], model.environment["OPENAI_API_KEY"]
            async with over_the_handbook(postgres, openai_base_url=url, openai_api_key=key) as services:
                took = []
                for number, question in enumerate(islice(questions(), 1 + WRITTEN)):
                    started = time.perf_counter()
                    reply = await ask(services, question, str(number))
                    if number and (reply.kind, reply.mode, reply.model_calls) == ("answer", "written", 1):
                        took.append((time.perf_counter() - started) / delay)
    print(f"{len(took)} written answers of {WRITTEN}, with a model that takes {delay:.0f} s")
    print(f"median {median(took):.2f} times one call, slowest {max(took):.2f}; the target is 1.3 at most")


async def long_thread() -> None:
    """The same questions stand around turn 10 and turn 300, so that only the thread's length differs.

    A shared machine's speed drifts within a minute, so the last turns also alternate with those of a young thread.
    """
    around = [one.text for one in QUESTIONS * 2][: 2 * WINDOW + 1]
    wordings = questions()
    script = ["Can I reopen a closed period?", *islice(wordings, 8 - WINDOW), *around]
    script += [*islice(wordings, 299 - WINDOW - len(script)), *around]
    with Postgres(durable=True) as postgres:
        async with over_the_handbook(postgres) as services:
            for question in around:
                await ask(services, question, "warm-up")
            opening = script[: 9 - WINDOW]
            for question in opening:
                await ask(services, question, "young")
            times, sizes, young = [], [], []
            for number, question in enumerate(script):
                if number >= len(script) - len(around):
                    young.append(await seconds(ask(services, question, "young")))
                times.append(await seconds(ask(services, question, "long")))
                sizes.append(await services.db.read(_checkpoint_bytes))
            receipt = await ask(services, "Where did you get that a closed period can be reopened for 30 days?", "long")
            first = await ask(services, "Where did you get your first answer?", "long")
    early, late = (median(times[turn - 1 - WINDOW : turn + WINDOW]) for turn in (10, 300))
    print(f"turn 10: {early * 1000:.0f} ms, {sizes[9]:,} bytes; turn 300: {late * 1000:.0f} ms, {sizes[299]:,} bytes")
    print(f"turn 10 of another thread, side by side with turn 300: {median(young) * 1000:.0f} ms")
    print(f"the first turn's receipt: {[citation.section for citation in (*receipt.citations, *first.citations)]}")


def _checkpoint_bytes(connection: sa.Connection) -> int:
    sizes = {"checkpoints": "checkpoint::text", "checkpoint_blobs": "blob", "checkpoint_writes": "blob"}
    return sum(
        connection.scalar(sa.text(f"SELECT sum(octet_length({column})) FROM {table} WHERE thread_id LIKE '%long'")) or 0
        for table, column in sizes.items()
    )
