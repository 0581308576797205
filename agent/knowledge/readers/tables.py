"""CSV, TSV and xlsx as people save them. A row becomes a passage that keeps its column names."""

import csv
import datetime
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from statistics import multimode

from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import EMPTY, Content, Unreadable, check_package, decode
from agent.settings.ingest import IngestSettings
from agent.text.plain import escape, one_line, storable

NumberedRow = tuple[int, list[str]]

SAMPLE_ROWS = 50

_DELIMITERS = ",;\t|"
_LONGEST_LABEL = 80
_URL = re.compile(r"(https?://\S+)")

csv.field_size_limit(2**30)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    found = sheets(name, data, limits)
    headings = {title: f"# {escape(title)}\n\n" if len(found) > 1 else "" for title in found}
    passages = [headings[title] + passage for title, rows in found.items() for passage in _passages(rows)]
    return Content(BREAK.join(passages), "rows")


def sheets(name: str, data: bytes, limits: IngestSettings) -> dict[str, list[NumberedRow]]:
    """By title, the rows that hold anything, under the numbers that a spreadsheet shows."""
    is_workbook = name.lower().endswith((".xlsx", ".xlsm", ".xls"))
    tables = _workbook(data, limits) if is_workbook else {"": _delimited(decode(data))}
    if not any(tables.values()):
        raise Unreadable(EMPTY)
    return {title: rows for title, rows in tables.items() if rows}


def header_index(rows: Sequence[NumberedRow]) -> int:
    """The header is the first row that is about as full as those below it."""
    counts = [sum(map(bool, cells)) for _, cells in rows[:SAMPLE_ROWS]]
    usual = max(multimode(count for count in counts if count > 1), default=1)
    at = next(index for index, count in enumerate(counts) if count > usual // 2)
    while at + 1 < len(counts) and counts[at] < usual and _is_caption(rows[at], rows[at + 1]):
        at += 1
    return at


def _passages(rows: Sequence[NumberedRow]) -> Iterator[str]:
    at = header_index(rows)
    header = rows[at][1]
    notes = [" ".join(filter(None, cells)) for _, cells in rows[:at]]
    if sentences := [note for note in notes if note.endswith((".", "!", "。")) or len(note) > _LONGEST_LABEL]:
        yield "\n\n".join(map(_shown, sentences))
    for cells in (cells for _, cells in rows[at:] if cells != header):
        fields = (
            f"- {escape(one_line(column))}: {_shown(cell)}" if column else f"- {_shown(cell)}"
            for column, cell in zip_longest(header, cells, fillvalue="")
            if cell
        )
        label = next((cell for cell in cells if any(map(str.isalpha, cell))), "")
        yield f"## {escape(one_line(label, _LONGEST_LABEL))}\n\n" + "\n".join(fields)


def _shown(cell: str) -> str:
    parts = _URL.split(cell.replace(BREAK, " "))
    return "".join(part if index % 2 else escape(part) for index, part in enumerate(parts)).replace("\n", "\n  ")


def _is_caption(row: NumberedRow, following: NumberedRow) -> bool:
    """Such as "Exported:, 1 May", rather than a header that leaves a column unnamed."""
    number, cells = row
    is_narrower = not any(cells[len(following[1]) - 1 :])
    return is_narrower and (following[0] > number + 1 or any(re.search(r":$|\d{4}", cell) for cell in cells))


def _delimited(text: str) -> list[NumberedRow]:
    def parse(delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)

    def regularity(delimiter: str) -> tuple[int, int]:
        """How many rows share a width, counted from a first row of that width, which prose seldom manages."""
        widths = [len(row) for row in islice(parse(delimiter), SAMPLE_ROWS) if len(row) > 1]
        return max(((count, width) for width, count in Counter(widths).items() if width in widths[:3]), default=(0, 0))

    declared = re.match(r'"?sep=(.)"?\n', text)
    delimiter = declared[1] if declared else max(_DELIMITERS, key=regularity)
    try:
        rows = list(parse(delimiter, strict=True))
    except csv.Error as error:
        rows = list(parse(delimiter))
        if "end of data" in str(error):
            raise Unreadable(f"row {len(rows)} opens a quotation mark that never closes. Close it.") from None
    return _numbered(rows)[bool(declared) :]


def _workbook(data: bytes, limits: IngestSettings) -> dict[str, list[NumberedRow]]:
    import openpyxl

    try:
        check_package(data, limits)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            tables = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs declare wrong ones
                    cells = ([_cell(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows())
                    tables[sheet.title] = _numbered(cells)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable("it is corrupt, or not an xlsx file. Open it and save it again.") from error
    return tables


def _cell(value: object, number_format: str | None) -> str:
    """As the sheet shows it, where that changes the meaning: percentages, currencies and leading zeros."""
    shape = (number_format or "").partition(";")[0]
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "minutes").removesuffix(" 00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if shape.endswith("%"):
        return f"{value * 100:.12g}%"
    if len(shape) > 1 and not shape.strip("0"):
        return f"{value:0{len(shape)}.0f}"
    symbols = shape.replace("[$", "[")  # "[$€-407]" is a euro sign with its locale
    if currency := next((sign for sign in symbols if sign in "$€£¥₩"), None):
        return f"{currency}{value:.2f}".removesuffix(".00")
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _numbered(rows: Iterable[Sequence[str]]) -> list[NumberedRow]:
    cleaned = ((number, [storable(cell).strip() for cell in cells]) for number, cells in enumerate(rows, 1))
    return [(number, cells) for number, cells in cleaned if any(cells)]
