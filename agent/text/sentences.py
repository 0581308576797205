"""Cutting Markdown, or plain text, into the smallest pieces that are worth quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from agent.text.markdown import Block, blocks, inline_segments
from agent.text.plain import has_words, line_bounds

SpanKind = Literal["sentence", "step", "code", "row", "heading"]
_Group = tuple[SpanKind, list[tuple[int, int]]]
"""The bounds of a paragraph's sentences, of a table's rows, or of one item, code block or heading."""

LIST_MARK = re.compile(r"[ \t]*(?:[-*+•▪◦]|(?P<number>\d{1,3})\\?[.)]|(?P<letter>[a-z])\))(?:[ \t\xa0]+|$)")
"""Wider than Markdown's: plain text and PDFs have other marks, and a passage may begin in the middle of a list."""

CAPITALS = re.compile(r"(?:\d+(?:\.\d+)*\.? )?[A-ZÀ-Þ]{2}[A-ZÀ-Þ ()/&,'?-]{2,60}")
"""A heading of plain text."""

_BOLD_LINE = re.compile(r"\s*\*\*[^*.!:]{2,80}\*\*(?:\s*<a [^<>]*></a>)?")
_STOP = re.compile(r"""[.!?…](?<![.!?…]{2})[.!?…]*+["'”’»)\]*_]*+(?=\s)|[。！？]+[」』”）]*""")
_STRUCK = re.compile(r"~~[^~\s][^~]*~~")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\\?\.g|i\\?\.e|vs|cf|approx|incl|fig|mr|mrs|ms|dr|prof|st|jr|mme|p\. ?ex)"
    r"|(?-i:(?<![\w.])[A-Z](?:\.[A-Z])*))\\?$",
    re.IGNORECASE,
)
_ENDS = (".", "!", "?", ":", "。", "！", "？", ");", "{", "}", ">", "]")
_BLOCK_SIGNS = ("```", "~~~", "    ", "\t", "|", "# ", "--", "==")
"""Without one there is no code, table or heading, and most passages need no parsing."""
_LONGEST_UNDERLINED = 100


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    text: str
    """Exactly `markdown[start:end]`: a step has its number or bullet, and code its fences."""
    kind: SpanKind
    block: int = 0
    """The sentences of one paragraph, and the rows of one table, share this number."""


def split(markdown: str) -> list[Span]:
    """Its sentences, list items, code blocks, table rows and headings, in order. Those without a word are left out."""
    spans = []
    for block, (kind, pieces) in enumerate(_groups(markdown)):
        for piece in pieces:
            start, end = _trimmed(markdown, *piece)
            if has_words(text := markdown[start:end]):
                spans.append(Span(start, end, text, kind, block))
    return spans


def sentence_bounds(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence of some running text starts and ends. None ends within code, a link or a strike."""
    masked = _masked(text) if _STOP.search(text) else ""
    start = 0
    for stop in _STOP.finditer(masked):
        before = masked[max(start, stop.start() - 12) : stop.start()]
        after = text[stop.end() : stop.end() + 8].lstrip()[:1]
        goes_on = after.islower() or after in (",", ";", ")")
        is_number = len(line := before.rpartition("\n")[2]) < 12 and line.strip(" \\").isdigit()
        if stop[0][0] in "。！？" or not (goes_on or is_number or (stop[0] == "." and _ABBREVIATION.search(before))):
            yield _trimmed(text, start, stop.end())
            start = stop.end()
    if text[start:].strip():
        yield _trimmed(text, start, len(text))


def wraps(line: str, following: str) -> bool:
    """Whether a line break only keeps lines short. In plain text it often parts two commands or two facts."""
    line, following = line.rstrip(), following.lstrip(" \t>").rstrip()
    if not following or line.endswith(_ENDS):
        return False
    # An editor wraps before a link or a code span, however long that is.
    first = next(inline_segments(following))
    unbroken = following.split(None, 1)[0] if first.kind == "text" else first.text
    shown = "".join(each.text if each.kind == "text" else "a link" for each in inline_segments(line))
    is_full = len(line) + len(unbroken) >= 60 and len(shown) <= 130
    goes_on = (len(shown.split()) >= 4 or "](" in line) and len(line) >= 20 and not following[0].isupper()
    is_prose = " " in line.strip() or following[0] in "[`"
    return (is_full and is_prose) or goes_on or shown.count("[") > shown.count("]")


def without_list_mark(text: str) -> str:
    return text[mark.end() :] if (mark := LIST_MARK.match(text)) else text


def _groups(text: str) -> Iterator[_Group]:
    """Code, tables and headings are the parser's. What lies between is read by the line, as plain text needs."""
    done = 0
    for block in blocks(text, html=False) if any(sign in text for sign in _BLOCK_SIGNS) else ():
        if group := _parsed_group(text, block):
            yield from _text_groups(text, done, block.start)
            yield group
            done = block.end
    yield from _text_groups(text, done, len(text))


def _parsed_group(text: str, block: Block) -> _Group | None:
    is_item = block.depth > 0 or LIST_MARK.match(text, block.start)  # plain text indents its lists as it likes
    if block.kind == "fence" or (block.kind == "indented" and not is_item):
        return "code", [(block.start, block.end)]
    if block.kind == "table":
        return "row", line_bounds(text, block.start, block.end)
    if block.kind == "heading" and not LIST_MARK.match(text, block.start):
        # Plain text draws a line of dashes under whole paragraphs too.
        is_short = "\n" not in block.content and len(block.content) < _LONGEST_UNDERLINED
        if is_short or block.markup.startswith("#"):
            return "heading", line_bounds(text, block.start, block.end)[:1]
    return None


def _text_groups(text: str, start: int, end: int) -> Iterator[_Group]:
    groups: list[_Group] = []
    previous: SpanKind | None = None
    for bounds in line_bounds(text, start, end):
        kind = _kind_of_line(text[slice(*bounds)].rstrip(), previous)
        if (kind, previous) in (("sentence", "sentence"), ("sentence", "step"), ("row", "row")):
            groups[-1][1].append(bounds)
        elif previous := kind:
            groups.append((kind, [bounds]))
    for kind, own in groups:
        if kind == "sentence":
            yield kind, list(_sentences(text, own))
        else:
            yield kind, own if kind == "row" else [(own[0][0], own[-1][1])]


def _kind_of_line(line: str, previous: SpanKind | None) -> SpanKind | None:
    """None for a blank line or a rule."""
    if line.lstrip().startswith("|") and line.count("|") > 1:
        return "row"
    if not line or (len(line) > 2 and not line.strip("-=_* \t")):
        return None
    if LIST_MARK.match(line):
        return "step"
    is_label = _BOLD_LINE.fullmatch(line) or (not previous and CAPITALS.fullmatch(line.removesuffix(":")))
    return "heading" if is_label else "sentence"


def _sentences(text: str, paragraph: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    breaks = [below[0] for above, below in pairwise(paragraph) if not wraps(text[slice(*above)], text[slice(*below)])]
    for start, end in pairwise([paragraph[0][0], *breaks, paragraph[-1][1]]):
        yield from ((start + left, start + right) for left, right in sentence_bounds(text[start:end]))


def _masked(text: str) -> str:
    text = "".join(each.text if each.kind == "text" else "x" * len(each.text) for each in inline_segments(text))
    return _STRUCK.sub(lambda struck: "x" * len(struck[0]), text)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
