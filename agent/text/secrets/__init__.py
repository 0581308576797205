"""Masking the secrets that people paste into chat. It is best effort.

A secret is known by its own shape, its place or its name, never by looking random alone: hashes and ids are what
support needs to see.
"""

import re
from collections.abc import Iterator

from agent.text.secrets.named import PATTERNS, PLACEHOLDER, column_secrets, named_secrets

MASK = "[redacted]"

_PLAIN_SIGNS = str.maketrans("\t\u00a0\u2007\u2009\u200b\u202f\u3000：＝“”„«»‘", '       :="""""\'')
"""One character for one, so that a place in the plain text is the same place in the original."""

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=(?s:.){0,200}?[A-Za-z0-9+/]{20})"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{1,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{20,}+)*+)"
)
_TOKEN = re.compile(rf"(?:(?<![\w-])|(?<=\\n)|(?<=%3D)|(?<=%20))(?:{'|'.join(PATTERNS['tokens'].values())})", re.ASCII)
_PLACED = [re.compile(place, re.IGNORECASE) for place in PATTERNS["places"].values()]
_CARD = re.compile(
    r"(?<![A-Za-z\d/])(?<!\w_)(?<!\d[.-])(?<!\d{4} )(?=4|5[1-5]|2[2-7]|3[0-8]|6[025])"
    r"(?:\d{4}( - |[ .–-]?)\d{4}\1\d{4}\1\d{4}|3\d{3}([ .-]?)\d{6}\2\d{4,5})(?!_?[A-Za-z\d]|[.-]\d)"
)
_NAMED_AS_ID = re.compile(
    r"(?:(?:(?<![a-z])id|(?-i:Id)|order|invoice|ticket|trace|tracking|ref|imei)(?: number| no)?\W{0,4}"
    r"|(?<!card)(?<=\w)-)$",
    re.IGNORECASE,
)


def mask(text: str) -> str:
    """The text with each secret replaced by `MASK`. Masking twice changes nothing more."""
    parts, done = [], 0
    for start, end in sorted(_secrets(text.translate(_PLAIN_SIGNS))):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for shape in (_PRIVATE_KEY, _TOKEN) for found in shape.finditer(text))
    yield from (
        found.span(1) for place in _PLACED for found in place.finditer(text) if not PLACEHOLDER.fullmatch(found[1])
    )
    yield from (found.span() for found in _CARD.finditer(text) if _is_card(found))
    yield from named_secrets(text)
    yield from column_secrets(text)


def _is_card(number: re.Match[str]) -> bool:
    digits = [int(digit) for digit in reversed(number[0]) if digit.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    is_id = number[0].isdigit() and _NAMED_AS_ID.search(number.string[max(0, number.start() - 20) : number.start()])
    return luhn % 10 == 0 and not is_id
