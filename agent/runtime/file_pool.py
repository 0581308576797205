"""Work on attached files, in processes of its own. A thread would hold the interpreter's lock against every turn."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

import anyio
from anyio import to_process, to_thread

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

PROCESSES = 4
SECONDS = 120
NICENESS = 5


class TooHeavy(Exception):
    """The work ran out of time, or its process died."""


class FilePool:
    def __init__(self) -> None:
        self._processes = asyncio.Semaphore(PROCESSES)  # taken first, so that waiting uses up no seconds
        self._limiter = anyio.CapacityLimiter(PROCESSES)
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def line(self, person: str) -> asyncio.Lock:
        """A person's files are worked on one at a time, however many threads they are in."""
        return self._lines.setdefault(person, asyncio.Lock())

    async def run(self, person: str, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """A process starts when it is first needed. Cancelling kills it."""
        async with self.line(person), self._processes:
            try:
                async with asyncio.timeout(SECONDS):
                    if sys.platform == "win32":  # the loop that psycopg needs there cannot start a process
                        return await to_thread.run_sync(work, *arguments, abandon_on_cancel=True, limiter=self._limiter)
                    return await to_process.run_sync(
                        _giving_way, work, arguments, cancellable=True, limiter=self._limiter
                    )
            except (TimeoutError, anyio.BrokenWorkerProcess) as error:
                raise TooHeavy from error


def _giving_way(work: Callable[[*Arguments], T], arguments: tuple[*Arguments]) -> T:
    """A signal to the whole group must leave turns their time to finish. This process ends with its parent's pipe."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.nice(max(0, NICENESS - os.nice(0)))
    signal.alarm(2 * SECONDS)  # in case the parent is killed meanwhile
    try:
        return work(*arguments)
    finally:
        signal.alarm(0)
