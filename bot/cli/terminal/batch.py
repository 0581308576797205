"""Many questions at once, answered in the order given."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from agent.core.reply import Reply
from agent.runtime.services import Services
from bot.cli.batch import QuestionRow
from bot.cli.terminal.conversation import ask

MODEL_CALLS_AT_ONCE = 4


async def answer_rows(services: Services, rows: Sequence[QuestionRow]) -> AsyncIterator[tuple[QuestionRow, Reply]]:
    # Quoting keeps the cores busy by itself; only waiting on a model is worth overlapping.
    slots = asyncio.Semaphore(MODEL_CALLS_AT_ONCE if services.model else 1)
    in_order: dict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def answer(row: QuestionRow) -> Reply:
        async with in_order[row.thread or id(row)], slots:
            return await ask(services, row.question, row.thread, history=row.said)

    tasks = [asyncio.create_task(answer(row)) for row in rows]
    try:
        for row, task in zip(rows, tasks, strict=True):
            yield row, await task
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
