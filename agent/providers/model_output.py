"""Finding the object that was asked for in what a chat model wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from langchain_core.messages import AIMessage
from pydantic import BaseModel

from agent.providers.failures import CutOff, FailureReason, ModelFailure
from agent.text.plain import storable

T = TypeVar("T", bound=BaseModel)

MAX_OUTPUT_CHARS = 100_000
"""Far more than any step asks for. Not every server obeys the token limit."""
MOST_OBJECTS = 200

_TAG = "(?:think|thinking|thought|reasoning)"
_CLOSED = f"[<[]/{_TAG}[]>]"
_THINKING = re.compile(rf"\s*[<[]{_TAG}[]>].*?(?:{_CLOSED}|\Z)|(?!\s*(?:\{{|```)).*?{_CLOSED}", re.DOTALL | re.I)
"""Some chat templates open the tag themselves, so that the reply only closes it."""
_OBJECT_START = re.compile(r'\{\s*["}]')


def parse(message: AIMessage, schema: type[T], *, was_told: bool) -> T:
    """`was_told`: the schema was in the prompt. If not, a reply of another shape shows that the model never saw it."""
    facts = message.response_metadata
    ending = (facts.get("incomplete_details") or {}).get("reason") or facts.get("finish_reason")
    if message.additional_kwargs.get("refusal") or ending == "content_filter":
        raise ModelFailure(FailureReason.REFUSAL)
    thinking = _THINKING.match(message.text)
    calls = [json.dumps(call["args"]) for call in message.tool_calls]
    calls += [call["args"] or "" for call in message.invalid_tool_calls]
    text = calls[0] if calls else message.text[thinking.end() if thinking else 0 :]
    if ending in ("length", "max_output_tokens"):
        counted = message.usage_metadata.get("output_token_details", {}) if message.usage_metadata else {}
        raise CutOff(text, counted.get("reasoning", 0))
    if len(text) > MAX_OUTPUT_CHARS:
        raise ModelFailure(FailureReason.BROKEN, "its reply is enormous")
    for value in reversed(list(_objects(text))):  # drafts come before the reply
        if was_told or not _is_another_shape(value, schema):
            try:
                return schema.model_validate(_cleaned(value))
            except (ValueError, RecursionError):
                continue
    raise ModelFailure(FailureReason.BROKEN, "its reply is not the JSON that was asked for")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost ones, among any fences and remarks."""
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(MOST_OBJECTS):
        if not (start := _OBJECT_START.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return
        else:
            yield value


def _is_another_shape(value: dict[str, Any], schema: type[BaseModel]) -> bool:
    """Fields of its own in place of ours. The defaults would let that pass as an empty reply."""
    return bool(value.keys() - schema.model_fields.keys() and schema.model_fields.keys() - value.keys())


def _cleaned(value: Any) -> Any:
    """A model that is not held to the schema writes null for a field that it skips."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return storable(value) if isinstance(value, str) else value
