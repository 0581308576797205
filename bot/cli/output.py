"""Printing JSON and plain text."""

import json
import re

from agent.text.plain import storable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the control characters by which a document could drive the terminal."""
    return _CONTROL.sub("", text)


def print_lines(*lines: str) -> None:
    print(printable("\n".join(lines)), flush=True)


def print_json(value: object) -> None:
    print(storable(json.dumps(value, ensure_ascii=False)), flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
