"""Why a model call failed, and when to stop trying."""

import time
import zlib
from collections.abc import Callable
from enum import StrEnum

LOOP_CHARS = 1500
TOKEN_BYTES = 3
"""A little under the usual length of a token."""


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


ACCOUNT_REMEDIES = {
    FailureReason.RATE_LIMIT: "Wait, or raise the account's rate limit.",
    FailureReason.QUOTA: "Add credit to the account, or raise its spending limit.",
}
REMEDIES = ACCOUNT_REMEDIES | {
    FailureReason.TIMEOUT: "Raise FOOTNOTE_MODEL_TIMEOUT, or use a faster model.",
    FailureReason.UNREACHABLE: "Check OPENAI_BASE_URL and that the server is running.",
    FailureReason.REJECTED: "Check FOOTNOTE_MODEL, and that OPENAI_BASE_URL is the API's address, often ending in /v1.",
    FailureReason.PAUSED: "Mend the cause of the failures before this one.",
    FailureReason.OVERFLOW: (
        "Lower FOOTNOTE_EVIDENCE_CHARS, or give the model a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH=16384)."
    ),
    FailureReason.REFUSAL: "If harmless questions are refused, relax the provider's content filter.",
    FailureReason.TRUNCATED: "Give the model a longer context, or lower FOOTNOTE_MODEL_REASONING_EFFORT if it thinks.",
    FailureReason.BROKEN: "Name a stronger model in FOOTNOTE_MODEL.",
}


class ModelFailure(Exception):
    def __init__(self, reason: FailureReason, detail: str = "", remedy: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason
        self.detail = detail
        self.remedy = remedy or REMEDIES[reason]
        self.counts_toward_pause = reason.is_outage and reason is not FailureReason.RATE_LIMIT
        """A rate limit does not: the server says itself how long to stay away."""


class BadRequest(ModelFailure):
    """Refused in every form. What one person wrote can be the cause, so it says nothing of the next call."""

    def __init__(self, detail: str, remedy: str = "") -> None:
        super().__init__(FailureReason.REJECTED, detail, remedy)
        self.counts_toward_pause = False


class Unseen(BadRequest):
    def __init__(self, detail: str) -> None:
        super().__init__(detail, "For screenshots, name a model that sees as `vision` in FOOTNOTE_STEP_MODELS.")


class Clipped(ModelFailure):
    """The server cut the prompt without saying so, and the rules went first."""

    def __init__(self, detail: str) -> None:
        super().__init__(FailureReason.OVERFLOW, detail)


class CutOff(ModelFailure):
    def __init__(self, written: str, thinking_tokens: int = 0) -> None:
        super().__init__(FailureReason.TRUNCATED)
        self.written = written
        self.thinking_tokens = thinking_tokens

    def was_thinking(self, max_tokens: int) -> bool:
        """Not every server counts or marks thinking, but then there is too little JSON to have used up the cap."""
        has_begun = self.written.lstrip().startswith(("{", "```"))
        is_short = not has_begun or len(self.written.encode()) < TOKEN_BYTES * max_tokens
        return not self.looped and (self.thinking_tokens > 0 or is_short)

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

    def record(self, failure: ModelFailure | None) -> None:
        if failure is None or not failure.counts_toward_pause:
            self._failures = 0
            return
        self._failures = self._limit if failure.reason is FailureReason.QUOTA else self._failures + 1
        self._retry_at = self._clock() + self._pause
