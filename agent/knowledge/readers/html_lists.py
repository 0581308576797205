"""The numbers that a browser adds to an ordered list, by which other text refers to its items."""

import re

from bs4 import Tag

from agent.knowledge.readers.html_tree import attribute, classes

_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")
_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def item_marks(listing: Tag) -> dict[int, str]:
    """By each item's `id()`. Markdown can only count upwards in digits, so any other label follows a bullet."""
    items = listing.find_all("li", recursive=False)
    step = -1 if listing.has_attr("reversed") else 1
    number = _number(listing, "start", len(items) if step < 0 else 1) - step
    numbers = [number := _number(item, "value", number + step) for item in items]
    kind = _kind(listing)
    if kind == "1" and all(0 <= one == numbers[0] + place for place, one in enumerate(numbers)):
        return {id(item): f"{one}." for item, one in zip(items, numbers, strict=True)}
    return {id(item): f"- ({label(one, kind)})" for item, one in zip(items, numbers, strict=True)}


def _number(element: Tag, name: str, default: int) -> int:
    value = attribute(element, name).strip("{}")
    return int(value) if re.fullmatch(r"-?\d{1,8}", value) else default


def _kind(listing: Tag) -> str:
    """As the attribute `type` has it: 1, a, A, i or I."""
    if style := _STYLE.search(" ".join([attribute(listing, "style"), *classes(listing)])):
        letter = "i" if style[2] == "roman" else "a"
        return letter.upper() if style[1] == "upper" else letter
    return kind if (kind := attribute(listing, "type")) in ("a", "A", "i", "I") else "1"


def label(number: int, kind: str) -> str:
    if kind == "1" or not 0 < number < 4000:
        return str(number)
    text = _roman(number) if kind in "iI" else _letters(number)
    return text.upper() if kind.isupper() else text


def _letters(number: int) -> str:
    return _letters((number - 1) // 26) + chr(ord("a") + (number - 1) % 26) if number else ""


def _roman(number: int) -> str:
    label = ""
    for value, letters in _ROMAN.items():
        times, number = divmod(number, value)
        label += letters * times
    return label
