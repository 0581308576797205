"""Why a model call failed, and when to stop trying."""

import time
import zlib
from collections.abc import Callable
from enum import StrEnum

LOOP_CHARS = 1500


class FailureReason(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    RATE_LIMIT = "rate_limit"
    QUOTA = "quota"
    REJECTED = "rejected"
    PAUSED = "paused"
    OVERFLOW = "overflow"
    REFUSAL = "refusal"
    TRUNCATED = "truncated"
    BROKEN = "broken"

    @property
    def is_outage(self) -> bool:
        """The next call would fail too, whatever it asked."""
        return self not in (
            FailureReason.OVERFLOW,
            FailureReason.REFUSAL,
            FailureReason.TRUNCATED,
            FailureReason.BROKEN,
        )


class ModelFailure(Exception):
    def __init__(self, reason: FailureReason, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason
        self.detail = detail


class CutOff(ModelFailure):
    def __init__(self, written: str) -> None:
        super().__init__(FailureReason.TRUNCATED)
        self.written = written

    @property
    def looped(self) -> bool:
        """It was saying the same thing over and over, and would again with more room."""
        tail = self.written[-LOOP_CHARS:].encode()
        return len(tail) >= LOOP_CHARS and len(zlib.compress(tail)) < len(tail) / 5


class Breaker:
    """Opens after failures in a row. Once each pause, a single call is let through to see if the model is back."""

    def __init__(self, failures: int, pause: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._limit, self._pause, self._clock = failures, pause, clock
        self._failures = 0
        self._retry_at = 0.0

    def admit(self) -> bool:
        if self._failures < self._limit:
            return True
        if self._clock() < self._retry_at:
            return False
        self._retry_at = self._clock() + self._pause
        return True

    def record(self, failure: FailureReason | None) -> None:
        if failure is None or not failure.is_outage:
            self._failures = 0
            return
        self._failures = self._limit if failure is FailureReason.QUOTA else self._failures + 1
        self._retry_at = self._clock() + self._pause
