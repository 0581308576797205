"""What a platform has lately said about its people and channels."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from cachetools import TTLCache

T = TypeVar("T")

FRESH_SECONDS = 30
"""The longest that somebody keeps a membership or a role which they have lost."""


class LookupCache:
    """Callers that ask at once share one look-up. A failure is not remembered."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._tasks: TTLCache[str, asyncio.Task[Any]] = TTLCache(4096, FRESH_SECONDS, clock)

    async def get(self, key: str, look_up: Callable[[], Coroutine[Any, Any, T]]) -> T:
        def forget_failure(done: asyncio.Task[T]) -> None:
            if done.cancelled() or done.exception():
                self._tasks.pop(key, None)

        task: asyncio.Task[T] | None = self._tasks.get(key)
        if task is None:
            task = self._tasks[key] = asyncio.create_task(look_up())
            task.add_done_callback(forget_failure)
        return await asyncio.shield(task)
