"""Reading order, where a page was not drawn in it: columns drawn across, and values or headings drawn afterwards."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from agent.knowledge.readers.pdf_lines import COLONS, SENTENCE_END, Cell, TextLine

Lines = Sequence[TextLine]

_FIGURE = re.compile(r"[^\w\s]?\d[\d.,:/ ]*(?<![.])(?: ?\S{1,4})?")
_SENTENCE = re.compile(r"[.!?؟۔।](?:\s|$)|[。！？]")
_MOST_LINES = 600  # a page with more is a map or a chart, and comparing them all would be slow
_MOST_WORDS_OF_A_LABEL = 7
_FEWEST_LETTERS_OF_PROSE = 15


def in_reading_order(drawn: Lines) -> tuple[list[TextLine], bool]:
    """Also whether some of the text may be columns, though it is left as a table."""
    if len(drawn) > _MOST_LINES:
        return list(drawn), False
    ordered: list[TextLine] = []
    unsure = False
    for descent in _descents(drawn):
        rows = [_completed(line, ordered) for line in descent]
        if _is_table_column(descent, rows, ordered):
            for at, line in zip(rows, descent, strict=True):
                if at is not None:
                    ordered[at] = TextLine.of([*ordered[at].cells, *line.cells])
            for line in (line for at, line in zip(rows, descent, strict=True) if at is None):
                ordered.insert(_place([line], ordered), line)
        else:
            lines, doubt = _by_column(descent)
            for piece in list(_around(lines, ordered)):
                at = _place(piece, ordered)
                ordered[at:at] = piece
            unsure |= doubt
    return ordered, unsure


def written_in(drawn: Lines) -> Iterator[Cell]:
    """The values of a form that has lost its fields: they are drawn after their labels, and mostly beside them."""
    printed: list[TextLine] = []
    for descent in _descents(drawn if len(drawn) <= _MOST_LINES else ()):
        answers = [_answers(printed[at], line) for line in descent if (at := _completed(line, printed)) is not None]
        if 2 * len(answers) > len(descent) and 3 * sum(answers) >= len(descent) and not _is_prose(descent):
            yield from (cell for line in descent for cell in line.cells)
        else:
            printed += descent


def _descents(drawn: Lines) -> Iterator[Lines]:
    """A new one starts wherever drawing goes back up the page."""
    return _cut(drawn, lambda one, two: two.bottom > one.bottom + one.size / 2)


def _around(lines: Lines, earlier: Lines) -> Iterator[Lines]:
    """Cut wherever something drawn earlier stands between two of them."""

    def is_parted(one: TextLine, two: TextLine) -> bool:
        between = (other for other in earlier if two.bottom + two.size < other.bottom < one.bottom - other.size)
        return any(other.left < two.right and other.right > two.left for other in between)

    return _cut(lines, is_parted)


def _cut(lines: Lines, is_parted: Callable[[TextLine, TextLine], bool]) -> Iterator[Lines]:
    starts = [at for at, pair in enumerate(pairwise(lines), 1) if is_parted(*pair)]
    return (lines[start:end] for start, end in pairwise([0, *starts, len(lines)]) if lines)


def _place(lines: Lines, ordered: Lines) -> int:
    """Ahead of what lies beneath them, or of the column after theirs."""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    lowest, is_prose = min(line.bottom for line in lines), _is_prose(lines)
    for at, other in enumerate(ordered):
        is_beneath = other.bottom + other.size / 2 < lowest and other.left < right and other.right > left
        is_next_column = is_prose and other.left > right and abs(other.bottom - lines[0].bottom) < other.size
        if (is_beneath or is_next_column) and not (at and _runs_on(ordered[at - 1], other)):
            return at
    return len(ordered)


def _completed(line: TextLine, earlier: Lines) -> int | None:
    """Which of them it is level with, and goes on from."""

    def is_clear(cell: Cell) -> bool:
        return "__" in cell.text or not any(cell.left < own.right and cell.right > own.left for own in line.cells)

    level = (at for at, other in enumerate(earlier) if abs(other.bottom - line.bottom) < 0.6 * line.size)
    free = [at for at in level if earlier[at].left < line.left and all(map(is_clear, earlier[at].cells))]
    return max(free, key=lambda at: earlier[at].left, default=None)


def _answers(other: TextLine, line: TextLine) -> bool:
    label = next(cell.text for cell in reversed(other.cells) if cell.left < line.left)
    is_label = label.endswith(COLONS) and len(label.split()) <= _MOST_WORDS_OF_A_LABEL
    return (is_label or "__" in label) and not line.text.endswith(COLONS)


def _is_table_column(lines: Lines, rows: Sequence[int | None], ordered: Lines) -> bool:
    beside = ((ordered[at], line) for at, line in zip(rows, lines, strict=True) if at is not None)
    cells = sum(row.is_row or bool(_FIGURE.fullmatch(line.text)) for row, line in beside)
    return cells > 1 and 2 * cells > len(lines) and not _is_prose(lines)


def _by_column(lines: Lines) -> tuple[list[TextLine], bool]:
    """Stretch by stretch, each under its column's heading: that is right for a table of paragraphs as well."""
    read: list[TextLine] = []
    headings: Sequence[Cell] = ()
    unsure = False
    has_other_type = not all(line.fixed_width for line in lines)
    for stretch in _stretches(lines):
        columns = _columns(stretch)
        is_code = has_other_type and all(line.fixed_width for line in stretch)
        prose = [_is_prose(column) and not is_code for column in columns]
        has_sentence = any(_SENTENCE.search(line.text) for line in stretch)
        if sum(prose) > 1 and all(prose[:-1]) and (prose[-1] or len(columns[-1]) < 3) and has_sentence:
            above = read[-1] if read else None
            if above and len(above.cells) == len(columns) and (above.bold or above.size > stretch[-1].size):
                headings = read.pop().cells
            for at, column in enumerate(columns):
                read += [TextLine.of([headings[at]]), *column] if len(headings) == len(columns) else column
        else:
            full = [one for one, column in zip(prose, columns, strict=True) if len(column) == len(stretch) > 2]
            unsure |= len(full) > 1 and any(full) and has_sentence
            read += stretch
            headings = ()
    return read, unsure


def _stretches(lines: Lines) -> Iterator[list[TextLine]]:
    """Lines that share their gutters, up to a gap or an end of sentence that goes right across."""
    drops = sorted(drop for one, two in pairwise(lines) if (drop := one.bottom - two.bottom) > one.size)
    leading = drops[len(drops) // 4] if drops else 0
    stretch: list[TextLine] = []
    spans: list[tuple[float, float]] = []
    for line in lines:
        own = [(cell.left, cell.right) for cell in line.cells]
        joined = _merged([*spans, *own])
        if stretch and (
            stretch[-1].bottom - line.bottom > 1.3 * max(leading, 1.2 * line.size)
            or len(joined) < max(len(spans), min(len(own), 2))
            or (len(stretch[-1].cells) > 1 and all(SENTENCE_END.search(cell.text) for cell in stretch[-1].cells))
            or (len(spans) == 1 < len(own) and stretch[-1].size > line.size)
        ):
            yield stretch
            stretch, joined = [], _merged(own)
        stretch.append(line)
        spans = joined
    yield stretch


def _merged(spans: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted(spans):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _columns(stretch: Lines) -> list[list[TextLine]]:
    spans = _merged([(cell.left, cell.right) for line in stretch for cell in line.cells])
    parts = ([[cell for cell in line.cells if left <= cell.left <= right] for line in stretch] for left, right in spans)
    return [[TextLine.of(cells) for cells in column if cells] for column in parts]


def _is_prose(lines: Lines) -> bool:
    """Its unfinished lines fill the column and go on in the next. A table's cells are all punctuated, or none is."""
    width = max((line.right - line.left for line in lines), default=0)
    breaks = [(one, two) for one, two in pairwise(lines) if not one.bold and not SENTENCE_END.search(one.text)]
    full = [(one, two) for one, two in breaks if _may_wrap(one, two) and one.right - one.left > 0.6 * width]
    wraps = sum(_runs_on(one, two) for one, two in full)
    if not full or not any(_SENTENCE.search(line.text) for line in lines):
        return wraps > 0 and 3 * wraps >= 2 * len(breaks)
    if SENTENCE_END.search(lines[-1].text) and len(full) == len(breaks):  # names and German nouns have capitals
        wraps = len(full)
    return wraps > 0 and 2 * wraps >= len(breaks) and 4 * wraps >= len(lines)


def _runs_on(one: TextLine, two: TextLine) -> bool:
    return _may_wrap(one, two) and not two.text[0].isupper()


def _may_wrap(one: TextLine, two: TextLine) -> bool:
    is_next = 0 < one.bottom - two.bottom < 2.5 * one.size and abs(one.size - two.size) < 1
    is_long = len(one.text.encode()) >= _FEWEST_LETTERS_OF_PROSE and (one.text.count(" ") > 1 or one.text >= "\u0e00")
    goes_on = two.text[0].isalnum() and not SENTENCE_END.search(one.text)
    return is_next and is_long and goes_on and not one.is_row
