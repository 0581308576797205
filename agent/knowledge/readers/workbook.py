"""The visible sheets of an xlsx file."""

import io
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any
from urllib.parse import quote

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.functions import fromstring

from agent.knowledge.readers.base import Unreadable, check_package
from agent.knowledge.readers.grid import Cell, Row, Sheet, escape_cell
from agent.knowledge.readers.number_formats import shown
from agent.knowledge.readers.symbols import as_drawn
from agent.settings.ingest import IngestSettings
from agent.text.plain import storable

MOST_COVERED = 2_000_000
"""Cells under a sheet's merges and links. A few bytes can declare billions."""

_TRUE = ("1", "true")


def read_sheets(data: bytes, limits: IngestSettings) -> list[Sheet]:
    try:
        check_package(data, limits)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, rich_text=True)
            return [_SheetReader(sheet).read() for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable("it is corrupt, or not an xlsx file. Open it and save it again.") from error


class _SheetReader(WorkSheetParser):
    """openpyxl's streaming mode drops merges and hidden rows, and its other mode builds every cell that a merge
    covers. The parser beneath both does neither."""

    def __init__(self, sheet: Any) -> None:
        book = sheet.parent
        formats = (book._date_formats, book._timedelta_formats)
        super().__init__(sheet._get_source(), sheet._shared_strings, True, book.epoch, *formats, rich_text=True)
        self._sheet = sheet
        self._uncalculated: list[str] = []
        self._covered = 0

    def read(self) -> Sheet:
        rows = sorted(self._rows(), key=lambda row: row.number)
        sheet = Sheet(storable(self._sheet.title), rows)
        archive = self._sheet.parent._archive
        path = get_rels_path(self._sheet._worksheet_path)  # type: ignore[no-untyped-call]
        targets = {part.id: part.target for part in get_dependents(archive, path)} if path in archive.NameToInfo else {}
        tables = [fromstring(archive.read(targets[part.id])) for part in self.tables.tablePart]
        ranges = [CellRange(table.get("ref")) for table in tables if table.get("headerRowCount") != "0"]
        sheet.declared_headers = {(area.min_row, area.min_col - 1) for area in ranges}
        self._link(rows, targets)
        self._merge(sheet)
        filters = [CellRange(table.get("ref")) for table in tables if table.find(".//{*}filterColumn") is not None]
        if (own := getattr(self, "auto_filter", None)) and own.filterColumn:
            filters.append(CellRange(own.ref))
        self._hide(sheet, filters)
        sheet.rows = [row for row in rows if row.cells]
        if self._uncalculated:
            cause = f"formulas with no saved result are not read, such as {self._uncalculated[0]}"
            sheet.warnings.append(f"{cause}. Open the file in a spreadsheet and save it.")
        return sheet

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
            self._uncalculated.append(f"{get_column_letter(cell['column'])}{cell['row']}")
        return cell

    def _rows(self) -> Iterator[Row]:
        for number, found in self.parse():
            held = (ReadOnlyCell(self._sheet, **one) for one in found if one["value"] is not None)
            if cells := {one.column - 1: cell for one in held if (cell := _cell(one))}:
                yield Row(number, cells)

    def _link(self, rows: list[Row], targets: dict[str, str]) -> None:
        for link in self.hyperlinks.hyperlink:
            if (target := targets.get(link.id, "")).startswith(("http://", "https://", "mailto:")):
                area = CellRange(link.ref)
                address = quote(target + f"#{link.location}" * bool(link.location), safe="/:#?&=%@+,;~!$*'")
                for row in self._within(rows, area, 1):
                    cell = row.cells.get(area.min_col - 1)
                    if cell and cell.text.rstrip("/") != target.removeprefix("mailto:").rstrip("/"):
                        row.cells[area.min_col - 1] = replace(cell, marked_up=f"[{cell.markdown}]({address})")

    def _merge(self, sheet: Sheet) -> None:
        """A merged cell belongs to each of its rows and columns."""
        rows = sheet.rows
        columns = sorted({column for row in rows for column in row.cells})
        for area in self.merged_cells.mergeCell if self.merged_cells else ():
            across = columns[bisect_left(columns, area.min_col - 1) : bisect_left(columns, area.max_col)]
            covered, corner = self._within(rows, area, len(across)), (area.min_row, area.min_col - 1)
            if covered and covered[0].number == area.min_row and (cell := covered[0].cells.get(corner[1])):
                sheet.adjoining.add(area.max_col)
                for row in covered:
                    row.cells |= dict.fromkeys(across, replace(cell, merge=corner))
                    row.bottom = max(row.bottom, area.max_row)
        for row in rows:
            row.cells = dict(sorted(row.cells.items()))

    def _hide(self, sheet: Sheet, filters: list[CellRange]) -> None:
        """What a filter or a folded outline hides is only out of view, and is read."""
        spans = (one for one in self.column_dimensions.values() if _is_put_away(one))
        columns = {column for one in spans for column in range(int(one["min"]) - 1, min(int(one["max"]), 2**14))}
        sheet.adjoining |= {column + 1 for column in columns}
        for row in sheet.rows:
            row.cells = {column: cell for column, cell in row.cells.items() if column not in columns}
            is_filtered = any(area.min_row <= row.number <= area.max_row for area in filters)
            is_hidden = _is_put_away(self.row_dimensions.get(str(row.number), {})) and not is_filtered
            own = [cell for cell in row.cells.values() if not cell.merge] or row.distinct
            row.is_withdrawn = is_hidden or not any(cell.text for cell in own)

    def _within(self, rows: list[Row], area: CellRange, width: int) -> list[Row]:
        first = bisect_left(rows, area.min_row, key=lambda row: row.number)
        found = rows[first : bisect_right(rows, area.max_row, key=lambda row: row.number)]
        self._covered += len(found) * max(width, 1)
        if self._covered > MOST_COVERED:
            raise Unreadable(f"its merged cells and links cover over {MOST_COVERED:,} cells. Unmerge them.")
        return found


def _is_put_away(dimension: Any) -> bool:
    return dimension.get("hidden") in _TRUE and dimension.get("outlineLevel", "0") == "0"


def _cell(source: ReadOnlyCell) -> Cell | None:
    font, value = source.font, source.value
    runs: list[tuple[str, bool]] = []
    for run in value if isinstance(value, CellRichText) else [shown(value, source.number_format)]:
        name, is_struck = (font.name, font.strike) if isinstance(run, str) else (run.font.rFont, run.font.strike)
        runs.append((as_drawn(storable(str(run)), name), bool(is_struck)))
    text = "".join(words for words, is_struck in runs if not is_struck).strip()
    marked_up = ""
    if any(is_struck and words.strip() for words, is_struck in runs):
        stretches = ((is_struck, "".join(run[0] for run in same)) for is_struck, same in groupby(runs, lambda r: r[1]))
        lines = ((is_struck, line.strip()) for is_struck, words in stretches for line in words.split("\n"))
        marked_up = " ".join(f"~~{escape_cell(x)}~~" if is_struck else escape_cell(x) for is_struck, x in lines if x)
    return Cell(text, marked_up, bool(font.b)) if text or marked_up else None
