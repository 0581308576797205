"""Cutting Markdown, or plain text, into the smallest pieces that are worth quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["sentence", "step", "code", "row", "heading"]

FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")
LIST_MARK = re.compile(r"[ \t]*(?:[-*+•▪◦]|(?P<number>\d{1,3})\\?[.)]|(?P<letter>[a-z])\))(?:[ \t\xa0]+|$)")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+\S|\s*\*\*[^*.!:]{2,80}\*\*(?:\s*<a [^<>]*></a>)?\s*$")
_CAPITALS = re.compile(r"[A-Z]{2}[A-Z ()/&,'-]{2,60}[:?]?")
_RULE = re.compile(r"[\s|:]*(?:[-=_*][\s|:]*){3,}")
_STOP = re.compile(r"""[.!?…]+["'”’»)\]*_]*(?=\s)|[。！？]+[」』”）]*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\\?\.g|i\\?\.e|vs|cf|approx|incl|fig|mr|mrs|ms|dr|prof|st|jr|mme|p\. ?ex)"
    r"|(?-i:(?<![\w.])[A-Z](?:\.[A-Z])*))\\?$",
    re.IGNORECASE,
)
_INLINE = re.compile(r"`[^`\n]+`|\[[^\[\]]*\]\([^()\s]*\)")
_FIRST_WORD = re.compile(r"\S+")
_ENDS = (".", "!", "?", ":", "。", "！", "？", ");", "{", "}", ">", "]")


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    text: str
    """Exactly `markdown[start:end]`: a step has its number or bullet, and code its fences."""
    kind: Kind
    block: int = 0
    """The sentences of one paragraph, and the rows of one table, share this number."""


def split(markdown: str) -> list[Span]:
    """Its sentences, list items, code blocks, table rows and headings, in order. Those without a word are left out."""
    spans = []
    for block, (kind, pieces) in enumerate(_Lines(markdown).blocks()):
        for start, end in pieces:
            raw = markdown[start:end]
            text = raw.strip()
            start += len(raw) - len(raw.lstrip())
            if re.search(r"[^\W_]", text):
                spans.append(Span(start, start + len(text), text, kind, block))
    return spans


def sentence_bounds(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence of some running text starts and ends."""
    masked = _INLINE.sub(lambda inline: "x" * len(inline[0]), text)
    start = 0
    for stop in _STOP.finditer(masked):
        before = masked[max(start, stop.start() - 12) : stop.start()]
        after = masked[stop.end() : stop.end() + 8].lstrip()[:1]
        is_code = text[stop.end() : stop.end() + 8].lstrip()[:1] in ("`", "[")
        goes_on = (after.islower() and not is_code) or after in (",", ";", ")")
        is_number = stop.start() - start < 12 and before.strip(" \\\n").isdigit()
        if stop[0][0] in "。！？" or not (goes_on or is_number or (stop[0] == "." and _ABBREVIATION.search(before))):
            yield start, stop.end()
            start = stop.end()
    if text[start:].strip():
        yield start, len(text)


class _Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        found = list(re.finditer(r"^[^\n]*", text, re.MULTILINE))
        self.lines = [line[0].rstrip() for line in found]
        self.bounds = [line.span() for line in found]

    def blocks(self) -> Iterator[tuple[Kind, list[tuple[int, int]]]]:
        first, in_list = 0, False
        while first < len(self.lines):
            line = self.lines[first]
            if not line or _RULE.fullmatch(line):
                first += 1
                continue
            kind, last = self._block_at(first, in_list)
            in_list = kind == "step" or (in_list and line[0] in " \t")
            if kind == "row":
                yield kind, self.bounds[first : last + 1]
            elif kind == "sentence":
                yield kind, list(self._sentences(first, last))
            else:
                yield kind, [(self.bounds[first][0], self.bounds[last][1])]
            first = last + 1

    def _block_at(self, first: int, in_list: bool) -> tuple[Kind, int]:
        line, last = self.lines[first], first
        if fence := FENCE.match(line):
            closing = (n for n in range(first + 1, len(self.lines)) if _closes(self.lines[n], fence[1]))
            return "code", next(closing, len(self.lines) - 1)
        if self._starts_table(first):
            while "|" in self._line(last + 1):
                last += 1
            return "row", last
        if self._is_heading(first):
            return "heading", first
        if not in_list and _indented(line) and not self._line(first - 1) and not LIST_MARK.match(line):
            while _indented(self._line(last + 1)) or (not self._line(last + 1) and _indented(self._line(last + 2))):
                last += 1
            return "code", last
        while not self._interrupts(last + 1):
            last += 1
        return ("step" if LIST_MARK.match(line) else "sentence"), last

    def _line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def _starts_table(self, number: int) -> bool:
        line, below = self._line(number), self._line(number + 1)
        if line.lstrip().startswith("|"):
            return line.count("|") > 1
        return "|" in line and "|" in below and bool(_RULE.fullmatch(below))

    def _is_heading(self, number: int) -> bool:
        line = self._line(number)
        if LIST_MARK.match(line):
            return False
        alone = not self._line(number - 1)
        underlined = len(line) < 100 and re.fullmatch(r"={3,}|-{3,}", self._line(number + 1))
        return bool(_HEADING.match(line) or (alone and (underlined or _CAPITALS.fullmatch(line))))

    def _interrupts(self, number: int) -> bool:
        line = self._line(number)
        if not line or FENCE.match(line) or _RULE.fullmatch(line):
            return True
        return bool(LIST_MARK.match(line)) or self._starts_table(number) or self._is_heading(number)

    def _sentences(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        start = self.bounds[first][0]
        for number in range(first, last + 1):
            if number == last or not wraps(self.lines[number], self.lines[number + 1]):
                end = self.bounds[number][1]
                yield from ((start + a, start + b) for a, b in sentence_bounds(self.text[start:end]))
                start = end


def wraps(line: str, following: str) -> bool:
    """Whether a line break only keeps lines short. In plain text it often parts two commands or two facts."""
    line, following = line.rstrip(), following.lstrip(" \t>")
    if not following or line.endswith(_ENDS):
        return False
    # An editor wraps before a link or a code span, however long that is.
    unbroken = _INLINE.match(following) or _FIRST_WORD.match(following)
    shown = _INLINE.sub("a link", line)
    is_full = len(line) + len(unbroken[0] if unbroken else "") >= 60 and len(shown) <= 130
    goes_on = (len(shown.split()) >= 4 or "](" in line) and len(line) >= 20 and not following[0].isupper()
    is_prose = " " in line.strip() or following[0] in "[`"
    return (is_full and is_prose) or goes_on or shown.count("[") > shown.count("]")


def _closes(line: str, fence: str) -> bool:
    marks = line.strip(" \t>")
    return marks.startswith(fence) and not marks.strip(fence[0])


def _indented(line: str) -> bool:
    return line.startswith(("    ", "\t"))
