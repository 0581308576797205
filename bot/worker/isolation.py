"""Turns whose process kept dying run apart from others, so that the message at fault gets no other blamed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from bot.inbox.backlog import SUSPECT_STARTS

ALONE_STARTS = 3
"""From `SUSPECT_STARTS` on, a turn runs beside no other suspect. From here on, beside nothing."""
WAIT_SECONDS = 30
"""The longest that any turn waits for this."""


class Isolation:
    def __init__(self) -> None:
        self._suspects = asyncio.Lock()
        self._running = 0
        self._idle = asyncio.Event()
        self._open = asyncio.Event()
        self._idle.set()
        self._open.set()

    @asynccontextmanager
    async def turn(self, starts: int) -> AsyncIterator[bool]:
        """`starts` is how often it has begun and never ended. Gives False if it ran out of time to wait."""
        is_apart = False
        async with AsyncExitStack() as stack:
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS):
                    if starts >= SUSPECT_STARTS:
                        await stack.enter_async_context(self._suspects)
                    await self._open.wait()
                    if starts >= ALONE_STARTS:
                        self._open.clear()
                        stack.callback(self._open.set)
                        stack.callback(asyncio.get_running_loop().call_later(WAIT_SECONDS, self._open.set).cancel)
                        await self._idle.wait()
                    is_apart = True
            self._running += 1
            self._idle.clear()
            try:
                yield is_apart
            finally:
                self._running -= 1
                if not self._running:
                    self._idle.set()
