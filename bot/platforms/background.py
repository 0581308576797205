"""Work that nothing waits for."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Self

from agent.core.errors import FootnoteError

log = logging.getLogger(__name__)


class BackgroundTasks:
    """A task's failure is logged, and ends no other. On exit, the tasks get `grace` seconds and are then cancelled."""

    def __init__(self, grace: float = 0) -> None:
        self._grace = grace
        self._tasks: set[asyncio.Task[object]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)

    @asynccontextmanager
    async def alongside(self, work: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
        """Start work that is told when the block has ended."""
        self.start(work(finished := asyncio.Event()))
        try:
            yield
        finally:
            finished.set()

    def _ended(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            if isinstance(error, FootnoteError):
                log.warning("%s", error)
            else:
                log.error("A background task failed.", exc_info=error)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._grace)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
