"""Acknowledgements before answers, in a process that gives both."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LONGEST_WAIT_SECONDS = 1.0


class Rush:
    """A platform waits three seconds for an event to be stored, so in a burst new turns stand back for a moment."""

    def __init__(self) -> None:
        self._arriving = 0
        self._lull = asyncio.Event()

    @contextmanager
    def arrival(self) -> Iterator[None]:
        self._arriving += 1
        self._lull.clear()
        try:
            yield
        finally:
            self._arriving -= 1
            if not self._arriving:
                self._lull.set()

    async def over(self) -> None:
        if self._arriving:
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                    await self._lull.wait()
