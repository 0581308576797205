"""What an operator's tool returned, as a passage whose lines can be cited one by one."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from agent.core.evidence import Passage
from agent.text.plain import escape, one_line, storable
from agent.text.secrets import mask

MAX_LINES = 120
MARGIN = 4000
"""Masked beyond the cut, so that a secret across it is still recognised."""


def as_passage(system: str, tool: str, arguments: dict[str, Any], text: str, chars: int) -> tuple[Passage, bool]:
    """The passage, and whether the result had to be cut to fit."""
    try:
        lines = []
        for line in _lines(json.loads(text, parse_float=str), "", chars + MARGIN):
            lines.append(f"- {escape(line)}")
            if len(lines) > MAX_LINES or sum(map(len, lines)) > chars:
                break
    except (ValueError, RecursionError):
        lines = mask(text[: chars + MARGIN]).strip().split("\n")
    whole = storable("\n".join(lines))
    kept = "\n".join(whole.split("\n")[:MAX_LINES])
    if len(kept) > chars:  # half a figure would be a wrong one
        kept = kept[:chars].rpartition("\n")[0] or kept[:chars].rpartition(" ")[0]
    asked = "; ".join(_lines(arguments, "", MARGIN)) if arguments else ""
    section = one_line(_words(tool) + (asked and f" ({asked})"), 200)
    key = hashlib.sha256(f"{system}\n{section}\n{kept}".encode()).hexdigest()[:16]
    passage = Passage(
        f"tool:{key}", tool, system, kept or "Nothing was returned.", section, origin="tool", source=system
    )
    return passage, kept != whole


def _lines(value: Any, path: str, chars: int, *, in_list: bool = False) -> Iterator[str]:
    """A line for each field, or for each record of a list, so that its values stay together."""
    if _is_plain(value):
        shown = ", ".join(map(_shown, value)) if value and isinstance(value, list) else _shown(value)
        label = path and f"{path}: "
        yield _words(label) + one_line(mask(label + shown[:chars]).removeprefix(label))
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _lines(item, f"{path or 'item'} {number} of {len(value)}", chars, in_list=True)
    else:
        together = {name: item for name, item in value.items() if in_list and _is_plain(item)}
        if together:
            yield f"{_words(path)}: " + "; ".join(_lines(together, "", chars))
        for name, item in value.items():
            if name not in together:
                yield from _lines(item, f"{path}, {name}" if path else name, chars)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) for item in value)
    return not (value and isinstance(value, dict))


def _shown(value: Any) -> str:
    return "none" if value in (None, [], {}, "") else value if isinstance(value, str) else json.dumps(value)


def _words(name: str) -> str:
    return name.replace("_", " ")
