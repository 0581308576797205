"""Where to cut a section that is too long for one passage.

Every boundary has a price: little before a heading, more between paragraphs, much within a sentence. So has every
piece, for being tiny or too long for the embedding model. The cheapest set of cuts wins.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from markdown_it.common.utils import unescapeAll

from agent.text.markdown import FORMATTING_TAG, Block, Segment, inline_segments, without_addresses
from agent.text.plain import line_bounds, one_line
from agent.text.sentences import sentence_bounds

TARGET = 900
"""Bytes of readable text that fit, with a title, in 256 tokens. Bytes track tokens across scripts; letters do not."""

LIMIT = 1800
"""A code block, a table or a list of steps stays whole up to this size."""

TINY = 300
FORCED_EVERY = 150
CROWD, CROWD_CHARS = 16, 240
"""At most so many boundaries in so much text, but for cheaper ones. Short lines would give too many cuts to compare."""

AT_HEADING = -0.3
AT_CAPTION = 0.1
AT_PARAGRAPH = 0.6
AT_ITEM = 1.2
AT_SENTENCE = 1.8
AT_LINE = 2.5
AFTER_LEAD_IN = 4.0
ANYWHERE = 6.0

_PIECE_PRICES = [
    1 + 0.4 * (amount / TARGET) ** 2 + 2 * max(0, 1 - amount / TINY) + max(0, amount - TARGET) / 200
    for amount in range(LIMIT + TINY + 1)
]
"""By size."""

_CAPTION = re.compile(r"\s*(\*\*[^*]{2,90}\*\*|[^\W\d_a-z].{1,90}(?<![.,;!\s]))\s*")
_ADDRESS = re.compile(r"\[(?:https?://|/)[^\[\]\s]*\]")
_DECORATION = re.compile(r"```\w*|!\[|[-=_~#.]{4,}|:?---:?|[*|\[\]]")


def readable(markdown: str) -> str:
    """The words without link targets, rules and markup, which would use up the model's tokens and mean nothing."""
    text = unescapeAll("".join(map(_shown, inline_segments(markdown))))
    return one_line(_DECORATION.sub(" ", text).replace("`", ""))


def size(markdown: str) -> int:
    return max(len(readable(markdown).encode()) + 1, len(markdown) // 3)


def boundaries(text: str, blocks: Sequence[Block]) -> dict[int, float]:
    """The price of a cut at each offset where these blocks allow one."""
    prices: dict[int, float] = {}
    whole_until = 0
    for block in blocks:
        start, end = block.start, block.end
        if block.kind == "rule" or start < whole_until:
            continue
        prices.setdefault(start, _price_before(block, text))
        is_step = block.kind in ("list", "item") and block.number is not None
        if (is_step or block.kind in ("fence", "indented", "table")) and size(text[start:end]) <= LIMIT:
            whole_until = end
        elif block.kind in ("paragraph", "html", "fence", "indented"):
            lines = line_bounds(text, start, end)
            inner = lines[2:-1] if block.kind == "fence" else lines[1:]
            prices |= {at: _price_of_line(text, at) for at, _ in inner if text[at] != "\n"}
            if block.kind == "paragraph" and end - start > TINY:
                prices |= dict.fromkeys(_sentence_starts(text, start, end), AT_SENTENCE)
    return prices


def choose(text: str, start: int, end: int, prices: Mapping[int, float]) -> list[tuple[int, int]]:
    """The stretches into which `text[start:end]` is best cut."""
    allowed = [start]
    for at in sorted(prices):
        is_crowded = len(allowed) > CROWD and at - allowed[-CROWD] < CROWD_CHARS
        if start < at < end and (not is_crowded or prices[at] < prices[allowed[-1]]):
            allowed.append(at)
    offsets, sizes = [start], []
    for stretch in pairwise([*allowed, end]):
        for offset, amount in _small_enough(text, *stretch):
            offsets.append(offset)
            sizes.append(amount)
    ends = _cheapest(sizes, [prices.get(offset, ANYWHERE) for offset in offsets])
    return list(pairwise(offsets[at] for at in ends))


def _cheapest(sizes: Sequence[int], cuts: Sequence[float]) -> list[int]:
    """Where to cut, with both ends, in counts of stretches. `cuts` has the price of a cut before each stretch."""
    totals = [0, *accumulate(sizes)]
    costs, last_cuts = [0.0], [0]
    for right, total in enumerate(totals[1:], 1):
        # The price of a piece is convex in its size, so the best last cut never moves back.
        first = bisect_left(totals, total - LIMIT - TINY, last_cuts[-1], right - 1)
        options = [costs[left] + _PIECE_PRICES[total - totals[left]] + cuts[left] for left in range(first, right)]
        costs.append(min(options))
        last_cuts.append(first + options.index(costs[-1]))
    ends = [len(sizes)]
    while ends[-1]:
        ends.append(last_cuts[ends[-1]])
    return ends[::-1]


def _shown(segment: Segment) -> str:
    if segment.kind == "code":  # keeps its tags, which are what it shows
        code = segment.text.strip("`")
        return segment.text.replace(code, without_addresses(code), 1)
    text = f" {without_addresses(segment.label)}" if segment.target else segment.text
    return FORMATTING_TAG.sub(" ", _ADDRESS.sub(" ", text))


def _sentence_starts(text: str, start: int, end: int) -> Iterator[int]:
    """Those within a line. A cut is optional, so none is offered after "p.m.", which may not end its sentence."""
    paragraph = text[start:end]
    for (_, stop), (following, _) in pairwise(sentence_bounds(paragraph)):
        if "\n" not in paragraph[stop:following] and paragraph[stop - 3 : stop : 2] != "..":
            yield start + following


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


def _price_before(block: Block, text: str) -> float:
    before = text[max(0, block.start - 200) : block.start].rstrip()
    if before.rstrip("*").endswith((":", "：")) or _ends_in_caption(before):
        return AFTER_LEAD_IN
    if block.kind in ("fence", "indented") or (block.kind == "list" and (block.number or 0) > 1):
        return AT_LINE
    if block.depth:
        return AT_ITEM if block.depth == 1 or block.kind == "row" else AT_SENTENCE
    return AT_CAPTION if _CAPTION.fullmatch(text, block.start, text.find("\n", block.start)) else AT_PARAGRAPH


def _price_of_line(text: str, start: int) -> float:
    before = text[max(0, start - 200) : start]
    if before.endswith("\n\n"):
        return AT_ITEM
    before = before.rstrip()
    if before.endswith(":") or _ends_in_caption(before):
        return AFTER_LEAD_IN
    return AT_ITEM if before.endswith((".", "!", "。")) else AT_LINE


def _ends_in_caption(text: str) -> bool:
    _, gap, last_paragraph = text.rpartition("\n\n")
    return bool(gap and _CAPTION.fullmatch(last_paragraph))
