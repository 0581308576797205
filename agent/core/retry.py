"""The one retry policy: exponential backoff with jitter, within a bound, or as long as the server asks."""

import math
import random
from asyncio import sleep as sleep
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import tenacity

T = TypeVar("T")


class Transient(Exception):
    """A failure that may pass. `after` is how many seconds the server asked to be left alone."""

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


def retry_after(headers: Mapping[str, str]) -> float | None:
    """None unless the header is a number of seconds."""
    try:
        seconds = float(headers.get("Retry-After", ""))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


@dataclass(frozen=True, slots=True)
class Backoff:
    """Delays that double from `first` seconds up to `longest`, for at most `tries` tries in all."""

    first: float
    longest: float
    tries: float = math.inf

    def delay(self, failures: int, after: float | None = None) -> float:
        """The seconds to wait after that many failures in a row. For work that is rescheduled, not awaited."""
        return after or min(self.first * 2.0 ** min(failures - 1, 32), self.longest) * random.uniform(0.8, 1)

    async def retry(self, work: Callable[[], Awaitable[T]], on: type[Exception] = Transient) -> T:
        """Raises the last error when the tries are spent, or when the server asks for more than the longest delay."""
        return await self._run(work, tenacity.retry_if_exception_type(on), math.inf)

    async def poll(self, work: Callable[[], Awaitable[T]], until: Callable[[T], object], within: float = math.inf) -> T:
        """The first result that will do, or else the last one that could be had within that many seconds."""
        return await self._run(work, tenacity.retry_if_not_result(lambda result: bool(until(result))), within)

    async def _run(self, work: Callable[[], Awaitable[T]], again: tenacity.retry_base, within: float) -> T:
        async def attempt() -> T:  # tenacity would not await what a lambda returns
            return await work()

        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return self.delay(state.attempt_number, error.after if isinstance(error, Transient) else None)

        def stop(state: tenacity.RetryCallState) -> bool:
            time_left = within - (state.seconds_since_start or 0)
            return state.attempt_number >= self.tries or state.upcoming_sleep > min(self.longest, time_left)

        def last_outcome(state: tenacity.RetryCallState) -> object:
            return state.outcome.result() if state.outcome else None

        retrying = tenacity.AsyncRetrying(sleep, stop, wait, again, retry_error_callback=last_outcome)
        return await retrying(attempt)
