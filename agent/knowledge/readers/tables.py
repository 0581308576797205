"""CSV, TSV and xlsx as people save them. A row becomes a passage that keeps its column names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import EMPTY, MEGABYTE, Content, Unreadable, decode
from agent.knowledge.readers.grid import Cell, Row, Sheet
from agent.knowledge.readers.sheet_layout import SAMPLE_ROWS, tables_of
from agent.knowledge.readers.sheet_records import passages
from agent.settings.ingest import IngestSettings
from agent.text.plain import storable

NumberedRow = tuple[int, list[str]]

_DELIMITERS = ",;\t|"
_MOST_WARNINGS = 3

csv.field_size_limit(2**30)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    found = _sheets(name, data, limits)
    texts, warnings, size = [], [], 0
    for sheet in found:
        title = sheet.title if len(found) > 1 else ""
        for text in (text for table in tables_of(sheet) for text in passages(table, title, sheet.warnings)):
            texts.append(text)
            if (size := size + len(text)) > limits.max_unpacked_mb * MEGABYTE:
                raise Unreadable(
                    f"with their column names, its rows are over the limit of {limits.max_unpacked_mb:g} MB. "
                    "Split it, or raise FOOTNOTE_MAX_UNPACKED_MB."
                )
        warnings += [f'sheet "{title}", ' * bool(title) + warning for warning in sheet.warnings[:_MOST_WARNINGS]]
    return Content(BREAK.join(texts), "rows", warnings=tuple(warnings))


def sheets(name: str, data: bytes, limits: IngestSettings) -> dict[str, list[NumberedRow]]:
    """By title, the rows that hold anything, under the numbers that a spreadsheet shows."""
    return {
        sheet.title: [(row.number, _once_across(row)) for row in sheet.rows if not row.is_withdrawn]
        for sheet in _sheets(name, data, limits)
    }


def _sheets(name: str, data: bytes, limits: IngestSettings) -> list[Sheet]:
    if name.lower().endswith((".xlsx", ".xlsm", ".xls")):
        from agent.knowledge.readers.workbook import read_sheets

        found = read_sheets(data, limits)
    else:
        found = [Sheet("", _delimited(decode(data)))]
    if not (filled := [sheet for sheet in found if not all(row.is_withdrawn for row in sheet.rows)]):
        raise Unreadable(EMPTY)
    return filled


def _once_across(row: Row) -> list[str]:
    repeats = {column for column, cell in row.cells.items() if cell.merge and cell.merge[1] < column}
    return ["" if column in repeats else text for column, text in enumerate(row.texts)]


def _delimited(text: str) -> list[Row]:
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
    filled = ({at: Cell(text) for at, raw in enumerate(row) if (text := storable(raw).strip())} for row in rows)
    return [Row(number, cells) for number, cells in enumerate(filled, 1) if cells][bool(declared) :]
