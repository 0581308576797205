"""A workflow's calls to the chat model, and making the model's own words safe to show."""

import re
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.providers.failures import CutOff, FailureReason, ModelFailure
from agent.runtime.context import TurnContext
from agent.settings.providers import Step
from agent.text.markdown import without_addresses
from agent.text.plain import escape, one_line
from agent.text.sentences import without_list_mark
from agent.text.terms import terms

T = TypeVar("T", bound=BaseModel)

AGAIN = "Your last reply could not be used. Reply with JSON of the given shape, fill in every field, and be brief."
_ADDRESS = re.compile(r"(?:\b[a-z][a-z0-9+]{1,15}://|\bmailto:|\bwww\.)\S+", re.IGNORECASE | re.ASCII)


async def ask(
    context: TurnContext,
    step: Step,
    schema: type[T],
    rules: str,
    *parts: str,
    max_tokens: int,
    seconds: float | None = None,
    usable: Callable[[T], object] = lambda _: True,
    salvage: Callable[[str], T | None] = lambda _: None,
) -> T:
    """Output that is broken, cut off or not `usable` is asked for once more. Raises `ModelFailure`.

    `salvage` makes what it can of output that was cut off, when asking again is no use.
    """
    model, started = context.services.model, time.monotonic()

    async def attempt(rules: str, max_tokens: int) -> T:
        left = None if seconds is None else seconds - (time.monotonic() - started)
        if model is None or (left is not None and left <= 0):
            raise ModelFailure(FailureReason.TIMEOUT if model else FailureReason.PAUSED)
        prompt = [SystemMessage(rules), HumanMessage("\n\n".join(filter(None, parts)))]
        result = await model.ask(step, schema, prompt, context.meter, max_tokens=max_tokens, seconds=left)
        if not usable(result):
            raise ModelFailure(FailureReason.BROKEN)
        return result

    try:
        return await attempt(rules, max_tokens)
    except ModelFailure as failure:
        if isinstance(failure, CutOff) and failure.looped and (saved := salvage(failure.written)):
            return saved
        if failure.reason not in (FailureReason.BROKEN, FailureReason.TRUNCATED):
            raise
    try:
        return await attempt(f"{rules}\n{AGAIN}", max_tokens * 3 // 2)
    except CutOff as failure:
        if saved := salvage(failure.written):
            return saved
        raise


def between(least: int, most: int) -> Any:
    """A list's bounds, which keep a small model from looping. Not every server enforces them, so code cuts too."""
    return Field(json_schema_extra={"minItems": least, "maxItems": most})


def distinct(proposed: Iterable[str], *, besides: Iterable[str] = ()) -> list[str]:
    """Each on one line, without the empty ones and those that only reorder or inflect another."""
    seen: set[frozenset[str]] = {frozenset(), *(frozenset(terms(text)) for text in besides)}
    kept = []
    for text in (without_list_mark(unlinked(text, 300)) for text in proposed):
        if (key := frozenset(terms(text))) not in seen:
            seen.add(key)
            kept.append(text)
    return kept


def unlinked(text: str, limit: int) -> str:
    """One line with no link: those come only from sources."""
    return one_line(_ADDRESS.sub("", without_addresses(text)), limit)


def shown(text: str, limit: int = 200) -> str:
    """As Markdown."""
    return escape(unlinked(text, limit))


def listed(heading: str, lines: Iterable[str]) -> str:
    """A part of a prompt; empty when there is nothing to list."""
    items = "\n".join(f"- {line}" for line in lines)
    return items and f"{heading}:\n{items}"


def today() -> str:
    return f"Today is {datetime.now(UTC):%Y-%m-%d}."
