"""Tables as text for a monospaced block, since no chat platform draws them everywhere."""

from collections.abc import Sequence

from rich.cells import cell_len

MAX_WIDTH = 72


def table_text(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns; or, when those would wrap in a chat window, one record a row."""
    widths = [max(1, *map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    if rows and sum(widths) + 2 * (len(widths) - 1) > MAX_WIDTH:
        return "\n\n".join(record(header, row) for row in rows)
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in (header, ["-" * width for width in widths], *rows)
    )


def record(header: Sequence[str], row: Sequence[str]) -> str:
    return "\n".join(f"{name}: {cell}".rstrip() if name else cell for name, cell in zip(header, row, strict=True))
