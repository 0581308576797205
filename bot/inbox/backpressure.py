"""Acknowledgements before answers, in a process that gives both."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_SECONDS = 0.25
"""For each turn, so that some begin however long the burst lasts."""
PAUSE_SECONDS = 0.005
LATE_SECONDS = 0.005
"""An event loop that wakes this much too late has more work than time."""
QUIET_SECONDS = 0.1


class Backpressure:
    """A platform waits three seconds for an event to be stored, and every turn under way slows that down.

    So in a burst, turns begin one at a time, each when no event is being stored and the process has time to spare.
    """

    def __init__(self) -> None:
        self._arriving = 0
        self._line = asyncio.Lock()
        self._last_start = 0.0

    @property
    def holding(self) -> bool:
        """Some turn has yet to begin."""
        return self._line.locked()

    @contextmanager
    def arrival(self) -> Iterator[None]:
        self._arriving += 1
        try:
            yield
        finally:
            self._arriving -= 1

    async def wait_to_begin(self) -> None:
        async with self._line:
            deadline = time.monotonic() + LONGEST_WAIT_SECONDS
            has_time = time.monotonic() - self._last_start > QUIET_SECONDS
            while (self._arriving or not has_time) and (now := time.monotonic()) < deadline:
                await asyncio.sleep(PAUSE_SECONDS)
                has_time = time.monotonic() - now < PAUSE_SECONDS + LATE_SECONDS
            self._last_start = time.monotonic()
