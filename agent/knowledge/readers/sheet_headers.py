"""What tells a row of column names from a row of values."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from agent.knowledge.readers.grid import Row

LONGEST_LABEL = 80

_AMOUNT = re.compile(r"\W{0,3}(?:[A-Z]{3} |[A-Z]{1,2}\$ ?)?\d")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[/–-](?:\d\d){1,2})?")
_FIGURES = re.compile(r"[\d@]|://")


def is_amount(text: str) -> bool:
    """Such as "4", "$9.50", "EUR 15" or "2026-05-01"."""
    return bool(_AMOUNT.match(text))


def values_in(row: Row) -> dict[int, str]:
    """Its amounts, but for years, which often name columns."""
    return {at: cell.text for at, cell in row.cells.items() if is_amount(cell.text) and not _YEAR.fullmatch(cell.text)}


def shape(text: str) -> str:
    return "year" if _YEAR.fullmatch(text) else re.sub(r"\d[\d.,]*", "0", text)


def standing_out(row: Row, others: Sequence[Row]) -> list[int]:
    """The columns where the others mostly have figures, and this row has a word, a year or another unit."""
    found = []
    for column, cell in row.cells.items():
        held = [text for other in others if (text := other.text(column))]
        if _FIGURES.search(cell.text):
            shapes = set(map(shape, held))
            is_uniform = len(shapes) == 1 or (bool(shapes) and shape(cell.text) == "year")
            is_odd = is_uniform and shape(cell.text) not in shapes and all(map(is_amount, held))
        else:
            is_odd = sum(bool(_FIGURES.search(text)) for text in held) * 2 > len(held)
        found += [column] if is_odd else []
    return found


def could_name(row: Row, header: Row, values: Sequence[Row]) -> bool:
    """Names are short, differ from each other and from the values, and are written as the last header's were."""
    names = [cell.text for cell in row.distinct]
    has_capitals = not any(cell.text[:1].islower() for cell in header.cells.values())
    return (
        len(set(names)) == len(names)
        and all(len(name) <= LONGEST_LABEL and any(map(str.isalnum, name)) for name in names)
        and not any(name.endswith((".", "?", "。")) and len(name.split()) > 2 for name in names)
        and not (has_capitals and any(name[:1].islower() for name in names))
        and not any(cell.text == other.text(at) for at, cell in row.cells.items() for other in values)
    )


def is_like_the_rest(row: Row, below: Sequence[Row]) -> bool:
    """Whether a first row holds values. Columns that are numbered 1, 2, 3 do not."""
    values = values_in(row)
    numbers = [int(text) for text in values.values() if text.isdecimal() and len(text) < 9]
    counts_up = len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    has_corner = bool(below) and min(row.cells) <= min(below[0].cells)
    return bool(values) and has_corner and not counts_up and not standing_out(row, below)


def are_pairs(row: Row, below: Sequence[Row]) -> bool:
    """Whether two columns are settings and their values, from the first row on."""
    if len(row.distinct) != 2 or not all(one.cells.keys() <= row.cells.keys() for one in below):
        return False
    are_keys = all(one.distinct[0].text.endswith(":") or one.distinct[0].is_bold for one in [row, *below])
    return (are_keys and not row.distinct[1].text.endswith(":")) or values_in(row).keys() == {max(row.cells)}


def are_mixed(rows: Sequence[Row]) -> bool:
    """Whether two columns hold values of many kinds, which no one name describes."""
    values = [row.distinct[-1].text for row in rows]
    shapes = {shape(text) if is_amount(text) else "" for text in values}
    return all(len(row.distinct) == 2 for row in rows) and "" in shapes and len(shapes) > max(2, len(rows) / 2)


def spans(upper: Row, lower: Row) -> bool:
    """Whether a name in the upper row stands over several in the lower."""
    is_indented = min(upper.cells) > min(lower.cells)
    if upper.is_lone and not is_indented:
        return False
    merged = Counter(cell.merge for at, cell in upper.cells.items() if cell.merge and lower.cells.get(at) != cell)
    if any(count > 1 for count in merged.values()):
        return True
    is_open_ended = any(at not in upper.cells and at > min(upper.cells) for at in lower.cells)
    is_offset = min(upper.cells) != min(lower.cells) and not upper.is_lone
    return is_open_ended and (is_offset or len({cell.text for cell in lower.cells.values()}) < len(lower.cells))


def completes(upper: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether the row is the lower part of a header."""
    is_bolder = row.is_bold and not below[0].is_bold
    is_joined = any(cell.merge and upper.cells.get(at) == cell for at, cell in row.cells.items())
    is_offset = min(row.cells) > min(below[0].cells)
    is_named = is_bolder or (bool(standing_out(row, below)) and not values_in(row))
    if row.is_lone or not spans(upper, row):
        return is_joined or (is_named and is_offset)  # such as a row of units
    names = [cell.text for cell in row.cells.values()]
    is_repeated = len(names) > 3 and names[-2:] == names[-4:-2] and names[-1] != names[-2] and not values_in(row)
    return (
        is_named
        or is_joined
        or is_offset
        or is_repeated
        or min(upper.cells) > min(row.cells)
        or (not values_in(row) and any(cell.merge for cell in upper.cells.values()))
    )


def column_names(header: Sequence[Row]) -> dict[int, str]:
    """In a header of several rows, a name stands over the columns up to the next one."""
    names: dict[int, list[str]] = {}
    starts: set[int] = set()
    columns = sorted({column for row in header for column in row.cells})
    for row in header:
        carried = ""
        is_spanning = row is not header[-1] and not any(cell.merge for cell in row.cells.values())
        for column in columns:
            carried = row.text(column) or (carried if is_spanning and column not in starts else "")
            names.setdefault(column, []).append(carried)
        starts |= {column for column, cell in row.cells.items() if not cell.merge or cell.merge[1] == column}
    return {column: ", ".join(dict.fromkeys(filter(None, parts))) for column, parts in names.items()}
