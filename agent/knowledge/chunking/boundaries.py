"""Where to cut a section that is too long for one passage.

Every boundary has a price: little before a heading, more between paragraphs, much within a sentence. So has every
piece, for being tiny or too long for the embedding model. The cheapest set of cuts wins.
"""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from markdown_it.token import Token

TARGET = 900
"""Bytes of readable text that fit, with a title, in 256 tokens. Bytes track tokens across scripts; letters do not."""

LIMIT = 1800
"""A code block, a table or a list of steps stays whole up to this size."""

TINY = 300
FORCED_EVERY = 150

AT_HEADING = -0.3
AT_CAPTION = 0.1
AT_PARAGRAPH = 0.6
AT_ITEM = 1.2
AT_SENTENCE = 1.8
AT_LINE = 2.5
AFTER_LEAD_IN = 4.0
ANYWHERE = 6.0

_KEPT_WHOLE = {"fence", "code_block", "table_open", "ordered_list_open"}
_WITH_LINES = {"paragraph_open", "html_block", "fence", "code_block"}
_BLOCKS = (
    _KEPT_WHOLE | _WITH_LINES | {"bullet_list_open", "list_item_open", "blockquote_open", "tr_open", "heading_open"}
)

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\s\d\.)(?<!\.\w\.) +(?=[^a-z\s])|(?<=[。！？])(?=\w)")
_CAPTION = re.compile(r"\s*(\*\*[^*]{2,90}\*\*|[^\W\d_a-z].{1,90}(?<![.,;!\s]))\s*")
_LINK_TARGET = re.compile(r"\]\([^()\s]*(?:\([^()\s]*\)[^()\s]*)*(?: \"[^\"\n]*\")?\)")
_ADDRESS = re.compile(r"\[(?:https?://|/)[^\[\]\s]*\]")
_TAG = re.compile(r"</?(?:a|br|p|div|span|img|b|i|em|strong|code|kbd|sup|sub|ul|ol|li|table|t[rdh])(?: [^<>\n]*)?/?>")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w+;")
_DECORATION = re.compile(r"```\w*|!\[|[-=_~#.]{4,}|:?---:?|[*|\[\]]")


def readable(markdown: str) -> str:
    """The words without link targets, rules and markup, which would use up the model's tokens and mean nothing."""
    text = _TAG.sub(" ", _ADDRESS.sub(" ", _LINK_TARGET.sub("", markdown)))
    text = _DECORATION.sub(" ", _ESCAPE.sub(r"\1", text)).replace("`", "")
    return " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split())


def size(markdown: str) -> int:
    return max(len(readable(markdown).encode()) + 1, len(markdown) // 3)


def boundaries(text: str, lines: Sequence[int], tokens: Sequence[Token]) -> dict[int, float]:
    """The price of a cut at each offset where these blocks allow one. `lines` holds the offset of every line."""
    prices: dict[int, float] = {}
    whole_until = 0
    for token in tokens:
        if token.type not in _BLOCKS or not token.map or token.map[0] < whole_until:
            continue
        first, last = token.map
        start, end = lines[first], lines[last]
        prices.setdefault(start, _price_before(token, text, start))
        is_unit = token.type in _KEPT_WHOLE or (token.type == "list_item_open" and token.info)
        if is_unit and size(text[start:end]) <= LIMIT:
            whole_until = last
        elif token.type in _WITH_LINES:
            inner = lines[first + 2 : last - 1] if token.type == "fence" else lines[first + 1 : last]
            prices |= {at: _price_of_line(text, at) for at in inner if text[at] != "\n"}
            if token.type == "paragraph_open" and end - start > TINY:
                prices |= {match.end(): AT_SENTENCE for match in _SENTENCE_END.finditer(text, start, end)}
    return prices


def choose(text: str, start: int, end: int, prices: Mapping[int, float]) -> list[tuple[int, int]]:
    """The stretches into which `text[start:end]` is best cut."""
    allowed = [start, *sorted(at for at in prices if start < at < end), end]
    offsets, sizes = [start], []
    for stretch in pairwise(allowed):
        for offset, amount in _small_enough(text, *stretch):
            offsets.append(offset)
            sizes.append(amount)
    totals = [0, *accumulate(sizes)]
    best = [(0.0, 0)]
    for right in range(1, len(offsets)):
        options: list[tuple[float, int]] = []
        for left in range(right - 1, -1, -1):
            amount = totals[right] - totals[left]
            if amount > LIMIT + TINY and options:
                break
            options.append((best[left][0] + _price_of_piece(amount) + prices.get(offsets[left], ANYWHERE), left))
        best.append(min(options))
    stretches = []
    right = len(offsets) - 1
    while right:
        left = best[right][1]
        stretches.append((offsets[left], offsets[right]))
        right = left
    return stretches[::-1]


def _small_enough(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Ends and sizes. A stretch that has no boundary and is over the limit gets some, between words if it has any."""
    if (amount := size(text[start:end])) <= LIMIT + TINY:
        yield end, amount
        return
    while start < end:
        reach = min(start + FORCED_EVERY, end)
        stop = end if reach == end else text.rfind(" ", start, reach) + 1 or reach
        yield stop, size(text[start:stop])
        start = stop


def _price_of_piece(amount: int) -> float:
    return 1 + 0.4 * (amount / TARGET) ** 2 + 2 * max(0, 1 - amount / TINY) + max(0, amount - TARGET) / 200


def _price_before(token: Token, text: str, start: int) -> float:
    before = text[max(0, start - 200) : start].rstrip()
    _, gap, last_paragraph = before.rpartition("\n\n")
    if before.rstrip("*").endswith((":", "：")) or (gap and _CAPTION.fullmatch(last_paragraph)):
        return AFTER_LEAD_IN
    if token.type in ("fence", "code_block") or (token.type == "ordered_list_open" and token.attrs.get("start")):
        return AT_LINE
    if token.level:
        return AT_ITEM if token.level == 1 or token.type == "tr_open" else AT_SENTENCE
    return AT_CAPTION if _CAPTION.fullmatch(text, start, text.find("\n", start)) else AT_PARAGRAPH


def _price_of_line(text: str, start: int) -> float:
    before = text[max(0, start - 200) : start]
    if before.endswith("\n\n"):
        return AT_ITEM
    before = before.rstrip()
    _, gap, last_paragraph = before.rpartition("\n\n")
    if before.endswith(":") or (gap and _CAPTION.fullmatch(last_paragraph)):
        return AFTER_LEAD_IN
    return AT_ITEM if before.endswith((".", "!", "。")) else AT_LINE
