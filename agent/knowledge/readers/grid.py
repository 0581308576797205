"""A sheet's cells, as a person sees them. A CSV file is a sheet with no formatting."""

import re
from dataclasses import dataclass, field

from agent.knowledge.document import BREAK
from agent.text.plain import escape

_URL = re.compile(r"(https?://\S+)")


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    """Without what is struck out."""
    marked_up: str = ""
    """Markdown, if it has a strike or a link."""
    is_bold: bool = False
    merge: tuple[int, int] | None = None
    """The first row and column of the merged cell that covers this place."""

    @property
    def markdown(self) -> str:
        return self.marked_up or escape_cell(self.text)


@dataclass(slots=True)
class Row:
    number: int
    cells: dict[int, Cell]
    """Those that hold anything, from left to right. The first column is 0."""
    bottom: int = 0
    """The last row that its merged cells reach."""
    is_withdrawn: bool = False
    """Hidden or struck out. It is not read, but may hold the label of the rows below."""

    def text(self, column: int) -> str:
        return self.cells[column].text if column in self.cells else ""

    @property
    def texts(self) -> list[str]:
        return [self.text(column) for column in range(max(self.cells, default=-1) + 1)]

    @property
    def distinct(self) -> list[Cell]:
        """A merged cell counts once."""
        return list({cell.merge or column: cell for column, cell in self.cells.items()}.values())

    @property
    def is_lone(self) -> bool:
        first = next(iter(self.cells.values()))
        return len(self.cells) == 1 or (bool(first.merge) and all(cell == first for cell in self.cells.values()))

    @property
    def is_bold(self) -> bool:
        return all(cell.is_bold for cell in self.cells.values())


@dataclass(slots=True)
class Sheet:
    title: str
    rows: list[Row]
    """Those that hold anything."""
    declared_headers: set[tuple[int, int]] = field(default_factory=set)
    """The first row and column of each range that is formatted as a table."""
    adjoining: set[int] = field(default_factory=set)
    """The columns just after a hidden or merged one, which holds nothing but leaves no gap."""
    warnings: list[str] = field(default_factory=list)


def escape_cell(text: str) -> str:
    parts = _URL.split(text.replace(BREAK, " "))
    return "".join(part if index % 2 else escape(part) for index, part in enumerate(parts))
