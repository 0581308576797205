"""Finding a sheet's tables. Where the layout could mean two things, a warning says which was taken."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from agent.knowledge.readers import sheet_headers as headers
from agent.knowledge.readers.grid import Row, Sheet
from agent.knowledge.readers.sheet_headers import LONGEST_LABEL, is_amount, standing_out, values_in

SAMPLE_ROWS = 50

_NEARBY = 10
_MOST_HEADER_ROWS = 3


@dataclass(slots=True)
class Table:
    above: list[Row]
    """Its titles and notes."""
    header: list[Row]
    """Empty when the columns have no names."""
    body: list[Row] = field(default_factory=list)
    after_gap: set[int] = field(default_factory=set)
    """The numbers of the rows that follow an empty one."""


def tables_of(sheet: Sheet) -> list[Table]:
    """Adds its doubts to the sheet's warnings."""
    # Some programs put an empty line after every row.
    spacing = min((b.number - a.number for a, b in pairwise(sheet.rows)), default=1) if len(sheet.rows) > 2 else 1
    return [table for rows in _side_by_side(sheet) for table in _Stack(sheet, rows, spacing).tables()]


def _side_by_side(sheet: Sheet) -> Iterator[list[Row]]:
    """An empty column parts two tables, unless it is only a spacer within one."""
    wide = [row for row in sheet.rows if not row.is_lone]
    used = sorted({column for row in wide for column in row.cells})
    starts = [b for a, b in pairwise(used) if b > a + 1 and b not in sheet.adjoining][:SAMPLE_ROWS]
    edges = [0]
    for start, end in pairwise([*starts, 2**31]):
        left, right = (_cut(wide[:SAMPLE_ROWS], *columns) for columns in ((edges[-1], start), (start, end)))
        if _is_own_table(sheet, left, right, start):
            edges.append(start)
    for start, end in pairwise([*edges, 2**31]):
        yield _cut(sheet.rows, start, end) if len(edges) > 1 else sheet.rows


def _cut(rows: Sequence[Row], start: int, end: int) -> list[Row]:
    parts = (replace(row, cells={at: cell for at, cell in row.cells.items() if start <= at < end}) for row in rows)
    return [row for row in parts if row.cells]


def _is_own_table(sheet: Sheet, left: list[Row], right: list[Row], start: int) -> bool:
    left, right = ([row for row in rows if not row.is_lone] for rows in (left, right))
    if len(left) < 2 or len(right) < 2:
        return False
    if (right[0].number, start) in sheet.declared_headers or left[0].text(min(left[0].cells)) == right[0].text(start):
        return True
    labels = [row.text(start) for row in right]
    if not all(labels) or len(set(labels)) < len(labels) or any(is_amount(x) or len(x) > LONGEST_LABEL for x in labels):
        return False
    ours, theirs = ([row.number for row in rows] for rows in (left, right))
    have_amounts = all(any(is_amount(cell.text) for cell in rows[1].cells.values()) for rows in (left, right))
    is_apart = not set(theirs) <= set(ours) or (ours != theirs and theirs[-1] - theirs[0] < len(theirs))
    if not is_apart:
        taken = "another table" if have_amounts else "more columns of the same table"
        sheet.warnings.append(
            f'row {theirs[0]}: "{labels[0]}" follows an empty column, and is read as the start of {taken}. '
            "If that is wrong, delete the empty column, or give each table its own sheet."
        )
    return is_apart or have_amounts


class _Stack:
    """Tables one above another."""

    def __init__(self, sheet: Sheet, rows: list[Row], spacing: int) -> None:
        self._sheet = sheet
        self._rows = rows
        self._gaps = {b.number: max(b.number - max(a.number, a.bottom) - spacing, 0) for a, b in pairwise(rows)}
        self._unnamed: set[int] = set()

    def tables(self) -> Iterator[Table]:
        rows, at = self._rows, 0
        if all(row.is_lone for row in rows):
            # A short list stays in one piece, where its first row can be a name or an item.
            is_named = len(rows) > SAMPLE_ROWS or any(row.is_bold or standing_out(row, rows[1:]) for row in rows[:1])
            yield Table([], rows[:1], rows[1:]) if is_named else Table(rows, [])
            return
        while at < len(rows):
            start = next((index for index in range(at, len(rows)) if not self._is_above_a_table(index)), len(rows))
            end = start + self._header_height(start)
            table = Table(rows[at:start], rows[start:end])
            at = end
            while at < len(rows) and not self._starts_another(table, at):
                table.body.append(rows[at])
                at += 1
            if at < len(rows) and (titles := _lone_at_end(table.body)):
                apart = [index for index, row in enumerate(titles) if self._gap(row)]
                taken = len(titles) - (apart[0] if apart else len(titles) * bool(self._gap(rows[at])))
                del table.body[len(table.body) - taken :]
                at -= taken
            if len(table.header) == 1 and len(table.header[0].cells) == 2 and headers.are_mixed(table.body):
                table = Table([*table.above, *table.header], [], table.body)
            table.after_gap = {row.number for row in table.body if self._gap(row)}
            yield table

    def _gap(self, row: Row) -> int:
        return self._gaps.get(row.number, 0)

    def _is_declared(self, row: Row) -> bool:
        return (row.number, min(row.cells)) in self._sheet.declared_headers

    def _below(self, at: int) -> list[Row]:
        """The next rows of several cells, up to an empty one."""
        found: list[Row] = []
        for row in self._rows[at + 1 : at + 1 + _NEARBY]:
            if found and self._gap(row):
                break
            found += [] if row.is_lone else [row]
        return found

    def _is_above_a_table(self, at: int) -> bool:
        """A title, or a caption such as "Exported:, 1 May"."""
        row, below = self._rows[at], self._rows[at + 1 : at + _NEARBY]
        if self._is_declared(row) or (self._goes_on(at + 1) and headers.spans(row, below[0])):
            return False
        wider = next((one for one in below if max(one.cells) > max(row.cells) and not one.is_lone), None)
        if row.is_lone or not wider:
            return row.is_lone
        if wider is not below[0]:
            return False
        is_dated = any(re.search(r":$|\d{4}", cell.text) for cell in row.cells.values())
        is_narrow = len(row.cells) <= len(wider.cells) // 2 or is_dated
        return bool(self._gap(wider)) or (is_narrow and not values_in(wider))

    def _header_height(self, start: int) -> int:
        if start == len(self._rows) or start in self._unnamed:
            return 0
        row, below = self._rows[start], self._below(start)
        if not (self._is_declared(row) or row.is_bold or self._goes_on(start + 1)):
            if headers.are_pairs(row, below) and not (values_in(row) and standing_out(row, below)):
                return 0
            if headers.is_like_the_rest(row, below):
                self._warn(row, "is read as values, so the columns have no names", "write the names in words or bold")
                return 0
        return 1 + len(list(takewhile(self._goes_on, range(start + 1, start + _MOST_HEADER_ROWS))))

    def _goes_on(self, at: int) -> bool:
        """Whether this row and the one above make one header."""
        if not (below := self._below(at)):
            return False
        upper, row = self._rows[at - 1], self._rows[at]
        is_cut_off = self._gap(row) or self._is_declared(upper) or self._is_declared(row)
        return not is_cut_off and headers.completes(upper, row, below)

    def _starts_another(self, table: Table, at: int) -> bool:
        row = self._rows[at]
        if not table.body or self._is_declared(row):
            return bool(table.body or table.header) and self._is_declared(row)
        titles = _lone_at_end(table.body)
        apart = max(self._gap(one) for one in [row, *titles]) + bool(titles)
        values = values_in(row)
        if row.is_withdrawn or (values and not apart):
            return False
        before, below = [one for one in table.body[-_NEARBY:] if not one.is_lone], self._below(at)
        if not before or not below:
            return False
        lower = self._rows[at + 1]
        if apart and not values and headers.spans(row, lower) and self._goes_on(at + 1):
            return lower.is_bold or bool(standing_out(lower, self._below(at + 1)))
        odd = standing_out(row, below)
        if row.is_lone or (values and (self._gap(below[0]) or not values.keys() <= set(odd))):
            return False  # a title, a total, or a group's first row
        old = table.header[-1] if table.header else Row(0, {})
        if row.is_bold and not below[0].is_bold:
            if apart or odd or standing_out(row, before) or row.cells.keys() != old.cells.keys():
                return True
            if headers.could_name(row, old, [*before, *below]):  # bold also makes one row stand out
                self._warn(row, "is bold, but is read as values", "put an empty row above it")
            return False
        if any(cell.text == old.text(column) for column, cell in row.cells.items()):
            return bool(apart or odd) or row.texts == old.texts
        return headers.could_name(row, old, [*before, *below]) and self._weigh(at, old, before, apart)

    def _weigh(self, at: int, old: Row, before: list[Row], apart: int) -> bool:
        """For a row that could be names or values. `apart` counts the empty rows and the title above it."""
        row, below = self._rows[at], self._below(at)
        odd, values = standing_out(row, below), values_in(row)
        if apart and not row.cells.keys() <= {column for one in [old, *before] for column in one.cells}:
            return True
        is_likely = bool(apart) and not (old.cells and old.is_bold) and len(values) != 1
        if not odd:
            is_new = is_likely and not values and bool(standing_out(row, before))
            return is_new or (is_likely and self._is_unclear(at, old, before, below))
        if len(odd) == 1 and (values or not apart):
            return False
        if apart > 1 or any(headers.shape(below[0].text(x)) != headers.shape(before[-1].text(x)) for x in odd):
            return True
        if not is_likely:
            self._warn(row, "could begin another table, but is read as values", "give that table its own sheet")
        elif len(odd) == 1:
            self._warn(row, "is read as the header of another table", "delete the empty row above it")
        return is_likely

    def _is_unclear(self, at: int, old: Row, before: list[Row], below: list[Row]) -> bool:
        """Words after an empty row may be names or values. No names are better than the wrong ones."""
        row = self._rows[at]
        seen = {(column, cell.text) for one in before for column, cell in one.cells.items()}
        is_familiar = any((column, cell.text) in seen for one in below for column, cell in one.cells.items())
        if is_familiar or not old.cells or any(re.search(r"[\d@]", cell.text) for cell in row.cells.values()):
            return False
        self._unnamed.add(at)
        self._sheet.warnings.append(
            f"row {row.number} could begin another table or go on with the one above, so it and the next rows are "
            "read without column names. Delete the empty row, or give each table its own sheet."
        )
        return True

    def _warn(self, row: Row, reading: str, remedy: str) -> None:
        self._sheet.warnings.append(f"row {row.number} {reading}. If that is wrong, {remedy}.")


def _lone_at_end(rows: Sequence[Row]) -> list[Row]:
    return list(takewhile(lambda row: row.is_lone, rows[: -_NEARBY - 1 : -1]))[::-1]
