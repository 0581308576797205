"""Passages as the lines that can be cited. All evidence passes here on its way to a prompt or a quote."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from agent.citations.injection import gives_orders
from agent.core.evidence import Passage, Quote
from agent.text.markdown import unmarked
from agent.text.plain import has_words
from agent.text.sentences import LIST_MARK, Span, SpanKind, sentence_bounds, split

_DELIMITER_ROW = re.compile(r"[ \t]*\n[ \t|:]*-[ \t|:-]*(?:\n|$)")


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, list item, code block, table row or label."""

    passage: Passage
    span: Span
    header: "Line | None" = None
    """For a row, the row that names its columns."""

    @property
    def kind(self) -> SpanKind:
        return self.span.kind

    @property
    def plain(self) -> str:
        return unmarked(self.span.text)

    @property
    def number(self) -> int | None:
        """For a numbered step."""
        mark = LIST_MARK.match(self.span.text) if self.kind == "step" else None
        return int(mark["number"]) if mark and mark["number"] else None

    @property
    def is_header(self) -> bool:
        return self.kind == "row" and bool(_DELIMITER_ROW.match(self.passage.text, self.span.end))

    def shares_block(self, other: "Line") -> bool:
        return self.passage.id == other.passage.id and self.span.block == other.span.block


def lines_of(passages: Iterable[Passage]) -> list[Line]:
    """In order. A table that goes on in the next passage keeps its header."""
    lines: list[Line] = []
    for passage in passages:
        for span in _spans(passage.text):
            line, last = Line(passage, span), lines[-1] if lines else None
            if last and span.kind == last.kind == "row" and not line.is_header and last.passage.place == passage.place:
                line = Line(passage, span, last if last.is_header else last.header)
            lines.append(line)
    return lines


def quotes_of(lines: Sequence[Line]) -> tuple[Quote, ...]:
    """One for each unbroken stretch. A row brings its header."""
    runs: list[list[Line]] = []
    for line in dict.fromkeys(each for own in lines for each in (own.header, own) if each):
        if runs and _follows(runs[-1][-1], line):
            runs[-1].append(line)
        else:
            runs.append([line])
    return tuple(Quote(run[0].passage, run[0].passage.text[run[0].span.start : run[-1].span.end]) for run in runs)


def _follows(before: Line, line: Line) -> bool:
    between = line.passage.text[before.span.end : line.span.start]
    return before.passage == line.passage and before.span.end <= line.span.start and not has_words(between)


@lru_cache(maxsize=1024)  # the same passages come up for question after question
def _spans(text: str) -> tuple[Span, ...]:
    """Without orders to an assistant. One takes the rest of its paragraph with it, and whatever it introduces."""
    kept: list[Span] = []
    tainted: Span | None = None
    for span in split(text):
        if _is_order(span.text) or (tainted and _belongs_to(tainted, span)):
            tainted = span
        else:
            tainted = None
            kept.append(span)
    return tuple(kept)


def _belongs_to(before: Span, span: Span) -> bool:
    goes_on = (span.kind != "row" and span.block == before.block) or before.kind == span.kind == "step"
    return span.kind != "heading" and (goes_on or before.kind == "heading" or unmarked(before.text).endswith(":"))


def _is_order(text: str) -> bool:
    plain = unmarked(text)
    return any(gives_orders(plain[start:end]) for start, end in sentence_bounds(plain))
