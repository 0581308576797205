"""An HTML table as rows that can each be read alone, under one row of column names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from bs4 import Tag

from agent.knowledge.readers.base import Unreadable, markdown_table
from agent.knowledge.readers.html_tree import CELLS, attribute

_WIDEST_SPAN = 1000
_LONGEST_GROUP_NAME = 60
_ANY_TABLE = 100_000
_MOST_GROWTH = 100
"""How many times its own size a table may become, once its merged cells are repeated."""


@dataclass(frozen=True, slots=True, eq=False)
class _Cell:
    words: str
    is_heading: bool = False


_Row = list[_Cell]
_NONE = _Cell("")


def rows_of(table: Tag) -> list[list[Tag]]:
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    rows.sort(key=lambda row: row.parent is not None and row.parent.name == "tfoot")
    return [row.find_all(CELLS, recursive=False) for row in rows]


def table_text(rows: Sequence[Sequence[Tag]], words_of: Callable[[Tag], str]) -> str:
    grid = [row for row in _grid(rows, words_of) if any(cell.words for cell in row)]
    titles = [row[0].words for row in takewhile(_is_band, grid)]
    if not (grid := grid[len(titles) :]):
        return "\n\n".join(titles)
    if len(grid[0]) == 2 and all(_is_band(row) or _is_field(*row) for row in grid):  # no row names the columns
        fields = (f"- {': '.join([name.rstrip(':'), *value])}" for name, *value in _body(grid))
        return "\n\n".join([*titles, "\n".join(fields)])
    depth = 1
    while depth < len(grid) - 1 and _names_parts(grid[depth - 1], grid[depth]):
        depth += 1
    columns = zip(*grid[:depth], strict=True)
    names = [" ".join(filter(None, dict.fromkeys(cell.words for cell in column))) for column in columns]
    return "\n\n".join([*titles, markdown_table([names, *_body(grid[depth:])])])


def _grid(rows: Sequence[Sequence[Tag]], words_of: Callable[[Tag], str]) -> list[_Row]:
    """A merged cell stands in each place that it covers."""
    cells = [[(tag, _Cell(words_of(tag), _is_heading(tag))) for tag in row] for row in rows]
    room = _ANY_TABLE + _MOST_GROWTH * sum(len(cell.words) + 1 for row in cells for _, cell in row)
    grid: list[dict[int, _Cell]] = [{} for _ in rows]
    filled = [sum(_span(tag, "colspan") for tag in row) for row in rows]
    width = 0
    for number, row in enumerate(cells):
        column = 0
        for tag, cell in row:
            while column in grid[number]:
                column += 1
            width = max(width, column + 1)  # a span past the last column that any cell begins adds none
            across = range(column, column + (min(_span(tag, "colspan"), _WIDEST_SPAN) or 1))
            for below in range(number, min(number + (_span(tag, "rowspan") or len(rows)), len(rows))):
                # A cell ends with its <thead> or <tbody>, unless the next row leaves room for it, as Word's do.
                if filled[below] >= max(filled[0], 1) and _group(rows[below][0]) is not _group(tag):
                    break
                grid[below] |= dict.fromkeys(across, cell)
                room -= len(across) + len(cell.words) * (len(across) if len(row) > 1 else 1)
                if room < width * len(rows):
                    raise Unreadable("a table's merged or missing cells make it too large to read. Split that table.")
    return [[row.get(column, _NONE) for column in range(width)] for row in grid]


def _span(cell: Tag, name: str) -> int:
    value = attribute(cell, name).strip("{}")  # JSX writes rowSpan={2}
    return int(value[:9]) if value.isdecimal() else 1


def _group(cell: Tag) -> Tag | None:
    return cell.parent.parent if cell.parent else None


def _is_heading(cell: Tag) -> bool:
    return cell.name == "th" or any(parent.name == "thead" for parent in cell.find_parents(limit=2))


def _is_band(row: _Row) -> bool:
    return len(row) > 1 and all(cell is row[0] for cell in row)


def _is_field(name: _Cell, value: _Cell) -> bool:
    return (name.is_heading or name.words.rstrip("*").endswith(":")) and not value.is_heading


def _names_parts(above: _Row, row: _Row) -> bool:
    """Whether the row goes on with the columns' names, as "Monthly" and "Yearly" do beneath "Price"."""
    if _is_band(row):
        return False
    divides = any(a is b and c is not d for (a, b), (c, d) in zip(pairwise(above), pairwise(row), strict=True))
    has_no_label = row[0] is above[0] or not (row[0].words or above[0].words)
    return divides and (has_no_label or all(cell.is_heading for cell in row if cell.words))


def _body(rows: Sequence[_Row]) -> Iterator[list[str]]:
    """Where bands across the table divide it into groups, each row says which is its own."""
    is_grouped, group = bool(rows) and _is_band(rows[0]), ""
    for row, following in pairwise([*rows, []]):
        words = [cell.words for cell in row]
        if not _is_band(row):
            yield [" › ".join(filter(None, [group, words[0]])), *words[1:]]
            continue
        is_name = (is_grouped or row[0].is_heading) and len(words[0]) <= _LONGEST_GROUP_NAME
        group = words[0] if is_name and following and not _is_band(following) else ""
        if not group:
            yield words[:1]
