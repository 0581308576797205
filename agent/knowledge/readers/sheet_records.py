"""A table's rows as passages that can be read alone, each with every label that it stands under."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from math import isclose

from agent.knowledge.readers.grid import Cell, Row
from agent.knowledge.readers.sheet_headers import LONGEST_LABEL, column_names, is_amount
from agent.knowledge.readers.sheet_layout import Table
from agent.text.plain import escape, one_line

_DITTO = frozenset('"〃”″')
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_MOST_LABELS = 3


def passages(table: Table, sheet_title: str, warnings: list[str]) -> Iterator[str]:
    """Adds its doubts to `warnings`."""
    names = {column: escape(one_line(name)) for column, name in column_names(table.header).items()}
    above = [row for row in table.above if not row.is_withdrawn]
    titles = [row for row in above if _is_title(row) and table.body]
    place = [sheet_title, *map(_words, titles[-_MOST_LABELS:])]
    if notes := [row for row in above if row not in titles[-_MOST_LABELS:]] + ([] if table.body else table.header):
        yield _passage(place, "\n\n".join(map(_sentence, notes)))
    header = [row.texts for row in table.header]
    body = [row for row in table.body if len(row.cells) != len(names) or row.texts not in header]
    asides = _asides(table, body)
    records = [row for row in body if row.number not in asides]
    _fill_down(records, table, warnings)
    labels = _label_columns(records)
    group: list[Row] = []
    for is_aside, run in groupby(body, lambda row: row.number in asides):
        rows = list(run)
        if is_aside:
            headings = [row for row in rows if _is_title(row) and rows[-1] is not body[-1]][-_MOST_LABELS:]
            if notes := [row for row in rows if row not in headings and not row.is_withdrawn]:
                yield _passage(place, "\n\n".join(map(_sentence, notes)))
            group = [*group[: -len(headings)], *headings] if headings else group
            continue
        for row in rows:
            if not row.is_withdrawn:
                label = ", ".join(dict.fromkeys(filter(None, map(row.text, labels)))) or _first_words(row)
                yield _passage([*place, *map(_words, group), label], _fields(row, names))


def _passage(path: Sequence[str], text: str) -> str:
    *outer, last = (escape(one_line(words, LONGEST_LABEL)) for words in path)
    return f"# {' › '.join(dict.fromkeys(filter(None, outer)))}\n\n## {last}\n\n{text}"


def _fields(row: Row, names: dict[int, str]) -> str:
    if not names and len(row.distinct) == 2:
        key, value = row.distinct
        return f"- {one_line(key.markdown).removesuffix(':')}: {_indented(value)}"
    named = ((names.get(column, ""), cell) for column, cell in row.cells.items())
    lines = {
        (name, cell.merge or at): f"- {name}{': ' * bool(name)}{_indented(cell)}"
        for at, (name, cell) in enumerate(named)
    }
    return "\n".join(lines.values())


def _indented(cell: Cell) -> str:
    return cell.markdown.replace("\n", "\n  ")


def _sentence(row: Row) -> str:
    return " ".join(map(_indented, row.distinct))


def _words(row: Row) -> str:
    return " ".join(cell.text for cell in row.distinct)


def _first_words(row: Row) -> str:
    return next((cell.text for cell in row.cells.values() if any(map(str.isalpha, cell.text))), "")


def _is_title(row: Row) -> bool:
    text = _words(row)
    return 0 < len(text) <= LONGEST_LABEL and not text.endswith((".", "!", "。")) and text[0] not in "#`"


def _asides(table: Table, body: Sequence[Row]) -> set[int]:
    """The rows that head a group or hold a remark, as opposed to those whose other cells are merely empty."""
    if all(row.is_lone for row in body):
        return set()
    first = min(min(row.cells) for row in body)
    lone = [row for row in body if row.is_lone and first in row.cells]
    are_spread = len(lone) > 1 and len(body) - len(lone) > len(lone)
    opens_with_one = body[0].is_lone and (are_spread or first not in body[1].cells)
    return {
        row.number
        for row in lone
        if len(row.cells) > 1 or row.distinct[0].is_bold or row.number in table.after_gap or opens_with_one
    }


def _fill_down(rows: Sequence[Row], table: Table, warnings: list[str]) -> None:
    """People write a group's label once, and leave the cells below it empty or put a ditto mark there."""
    for above, row in pairwise(rows):
        row.cells |= {
            at: above.cells[at] for at, cell in row.cells.items() if cell.text in _DITTO and at in above.cells
        }
    columns = sorted({column for row in rows for column in row.cells})
    inheriting = {row.number for row in rows[1:]}
    apart = table.after_gap | {row.number for row in rows if row.is_bold or (row is rows[-1] and _adds_up(rows))}
    for column, following in zip(columns[:_MOST_LABELS], columns[1:-1] or columns[1:], strict=False):
        members = Counter(row.text(following) for row in rows)  # one of its own kind, if set apart, is a total
        inheriting -= {row.number for row in rows if row.number in apart and members[row.text(following)] < 2}
        inheriting &= {row.number for row in rows if column not in row.cells or _is_covered(row, column)}
        blank = [row for row in rows if row.number in inheriting and column not in row.cells]
        if not inheriting or column not in rows[0].cells:
            return
        if not blank or any(row.cells[column].merge for row in rows if column in row.cells):
            continue
        runs = [len(list(run)) for has_one, run in groupby([column in row.cells for row in rows]) if not has_one]
        paths = [tuple(map(row.text, range(column + 1))) for row in rows if column in row.cells]
        are_groups = len(set(paths)) == len(paths) <= len(runs) * 3
        if not (are_groups and _recur(rows, columns[columns.index(column) :])):
            if column == columns[0]:
                warnings.append(
                    f"row {blank[0].number} has no label in its first cell, and is not read under the one above. "
                    "If it belongs there, repeat the label or merge the cells."
                )
                if are_groups and len(blank) > 1 and 1 < len(paths) <= len(runs) * 2:
                    _copy_down(rows, column, inheriting, is_sure=False)
            return
        _copy_down(rows, column, inheriting, is_sure=True)


def _copy_down(rows: Sequence[Row], column: int, inheriting: set[int], *, is_sure: bool) -> None:
    """A cell that may really be empty says what stands above it, and leaves the judging to whoever reads it."""
    label = None
    for row in rows:
        if column in row.cells or row.number not in inheriting:
            label = row.cells.get(column)
        elif label:
            cell = label if is_sure else Cell("", f"(empty cell below {label.markdown})")
            row.cells = dict(sorted({**row.cells, column: cell}.items()))


def _is_covered(row: Row, column: int) -> bool:
    merge = row.cells[column].merge
    return merge is not None and merge[0] < row.number


def _adds_up(rows: Sequence[Row]) -> bool:
    """Whether the last row has the sum of a column."""

    def figure(row: Row, column: int) -> float:
        found = _FIGURE.search(row.text(column).replace(",", ""))
        return float(found[0]) if found else 0

    totals = {column: total for column in list(rows[-1].cells)[-3:] if (total := figure(rows[-1], column))}
    return any(isclose(total, sum(figure(row, column) for row in rows[:-1])) for column, total in totals.items())


def _recur(rows: Sequence[Row], columns: Sequence[int]) -> bool:
    """Whether the groups have the same members, once each, so that only their labels tell the rows apart."""
    full = (at for at in columns[1 : _MOST_LABELS + 1] if sum(at in row.cells for row in rows) * 4 > len(rows) * 3)
    innermost = next(full, columns[1])
    groups = accumulate(any(columns[0] <= at < innermost for at in row.cells) for row in rows)
    places = [(group, row.text(innermost)) for group, row in zip(groups, rows, strict=True) if innermost in row.cells]
    members = {member for _, member in places}
    are_distinct = len(set(places)) == len(places)
    return are_distinct and len(members) <= len(places) * 3 / 4 and not all(map(is_amount, members))


def _label_columns(rows: Sequence[Row]) -> list[int]:
    """The first column of words, and as many after it as it takes to tell the rows apart."""

    def holds_labels(column: int) -> bool:
        texts = [text for row in rows if (text := row.text(column))]
        return sum(any(map(str.isalpha, text)) and not is_amount(text) for text in texts) * 2 > len(rows)

    def holds_short_words(column: int) -> bool:
        return all(len(row.text(column)) <= LONGEST_LABEL // 2 for row in rows) and (
            sum(is_amount(row.text(column)) for row in rows) * 2 < len(rows)
        )

    columns = sorted({column for row in rows[:1000] for column in row.cells})[: 4 * _MOST_LABELS]
    first = next(filter(holds_labels, columns), None)
    if first is None:
        return []
    found = [first, *takewhile(holds_short_words, [at for at in columns[:-1] if at > first][: _MOST_LABELS - 1])]
    counts = [len({tuple(map(row.text, found[:length])) for row in rows}) for length in range(1, len(found) + 1)]
    return found[: counts.index(counts[-1]) + 1]
