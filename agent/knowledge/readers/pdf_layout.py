"""Recovering headings, paragraphs, lists, code and tables from the way that a PDF's lines are set."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from agent.knowledge.readers.base import markdown_table
from agent.knowledge.readers.pdf_lines import NUMBERING, SENTENCE_END, Cell, TextLine
from agent.knowledge.readers.sheet_headers import is_amount
from agent.text.plain import escape

_ITEM_MARK = re.compile(r"[•●○◦▪■‣·]\s*|[–*-] +|(?P<number>\d{1,2}[.)] +)")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d{1,3}|[ivx]+)(?: ?(?:/|of|sur) ?\d+)?\W*", re.IGNORECASE)
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5,} ?\d+$")
_CONTENTS = {"contents", "table of contents", "sommaire", "table des matières", "목차"}
_WORDS_OF_A_TITLE = 4
_LARGER = 1.12
_LONGEST_HEADING = 120
_LONGEST_BOLD_HEADING = 70


def to_markdown(pages: Sequence[Sequence[TextLine]]) -> tuple[str, list[str]]:
    """The title, if one stands out, and each page's text."""
    if any(bare := _without_page_matter(pages)):
        pages = bare
    lines = [line for page in pages for line in page]
    body = _commonest_size(lines)
    all_fixed = sum(line.fixed_width for line in lines) > 0.9 * len(lines)
    gaps = [one.bottom - two.bottom for one, two in pairwise(lines) if 0 < one.bottom - two.bottom < 3 * body]
    leading = sorted(gaps)[len(gaps) // 4] if gaps else body
    blocks = [list(_blocks(page, leading / body)) for page in pages]
    headings = [block for page in blocks for block in page if _is_heading(block, body)]
    sizes = sorted({round(block[0].size) for block in headings}, reverse=True)
    largest = [block for block in headings if round(block[0].size) == sizes[0]]
    opening = _joined(headings[0]) if headings and headings[0] in blocks[0][:1] else ""
    if len(largest) == 1 and largest[0] in blocks[0]:
        title = _joined(largest[0])
    else:  # a short or numbered heading is only the first of several chapters
        title = opening if len(opening.split()) >= _WORDS_OF_A_TITLE and not NUMBERING.match(opening) else ""

    def shown(block: list[TextLine]) -> str:
        if _is_heading(block, body):
            return f"{'#' * min(6, sizes.index(round(block[0].size)) + 1)} {escape(_joined(block))}"
        if all(line.fixed_width for line in block) and not all_fixed:
            return _code(block)
        return _table(block) if len(block) > 1 and block[0].is_row else _paragraph(block)

    return title, ["\n\n".join(map(shown, page)).replace("\n```\n\n```\n", "\n\n") for page in blocks]


def _without_page_matter(pages: Sequence[Sequence[TextLine]]) -> list[list[TextLine]]:
    """Running heads and feet, page numbers, and the table of contents."""
    every = [line for page in pages for line in page]
    body = _commonest_size(every)

    def shape(line: TextLine) -> tuple[str, int]:
        return re.sub(r"(?i)^\d+\b|(?:\bpage )\d+|\b\d+$", "", line.text), round(line.bottom)

    repeats = Counter(key for page in pages for key in {shape(line) for line in page if line.in_margin})

    def is_page_matter(line: TextLine, page: Sequence[TextLine]) -> bool:
        if line.filled_in:
            return False
        is_outermost = line.bottom in (min(one.bottom for one in page), max(one.bottom for one in page))
        is_running = line.in_margin and line.size <= body * _LARGER and repeats[shape(line)] >= max(2, len(pages) / 3)
        if is_running and (line.size < body or not line.text.endswith(".")):
            return True
        return bool(_CONTENTS_ENTRY.search(line.text) or (is_outermost and _PAGE_NUMBER.fullmatch(line.text)))

    return [list(_without_contents(line for line in page if not is_page_matter(line, page))) for page in pages]


def _without_contents(lines: Iterable[TextLine]) -> Iterator[TextLine]:
    within = False
    for line in lines:
        within = line.text.lower() in _CONTENTS or (within and line.is_row and line.cells[-1].text.isdigit())
        if not within:
            yield line


def _commonest_size(lines: Sequence[TextLine]) -> float:
    weights: Counter[float] = Counter()
    for line in lines:
        weights[line.size] += len(line.text)
    return max(weights, key=weights.__getitem__) or 1


def _blocks(page: Sequence[TextLine], leading: float) -> Iterator[list[TextLine]]:
    block: list[TextLine] = []
    for line in page:
        if block and not _continues(block, line, leading):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _continues(block: Sequence[TextLine], line: TextLine, leading: float) -> bool:
    last = block[-1]
    drop = (last.bottom - line.bottom) / (line.size or 1)
    if last.filled_in or line.filled_in:
        is_mid_sentence = line.text[0].islower() and not SENTENCE_END.search(last.text)
        return is_mid_sentence and 0 < drop < 2 and not block[0].is_row
    if line.text[0] in "☐☑☒" and not block[0].is_row:
        return False
    if last.fixed_width or line.fixed_width:
        is_code = line.fixed_width and all(one.fixed_width for one in block)
        if is_code or last.text.endswith((".", ":")) or all(one.fixed_width for one in block):
            return is_code and 0 < drop < 1.3 * leading
    if block[0].is_row:
        return _continues_table(block, line, drop)
    if abs(last.size - line.size) > 0.6 or last.bold != line.bold or _ITEM_MARK.match(line.text):
        return False
    if last.text[-1].isalpha() and line.text[0].islower() and drop < 0:
        return True  # the sentence goes on in the next column
    is_indented = line.left > last.left + 0.8 * line.size and last.text.endswith((".", ":")) and len(block) > 1
    starts_table = line.is_row and not line.text[0].islower()
    return 0 < drop < 1.25 * max(leading, 1.2) and not is_indented and not starts_table


def _continues_table(block: Sequence[TextLine], line: TextLine, drop: float) -> bool:
    """Another row, or more of a cell whose text wraps."""
    stays_in_a_column = sum(cell.left < line.cells[-1].right and cell.right > line.left for cell in block[0].cells) == 1
    is_inside = line.left > block[0].cells[0].right or (0 < drop < 1.5 and line.text[0].islower())
    return -6 < drop < 4 and (line.is_row or (stays_in_a_column and is_inside))


def _is_heading(block: Sequence[TextLine], body: float) -> bool:
    first, words = block[0], _joined(block)
    is_label = len(words) <= _LONGEST_HEADING and sum(map(str.isalpha, words)) >= 2 and not words.endswith((".", ","))
    if not is_label or first.is_row or first.filled_in:
        return False
    is_bold = first.bold and first.size >= body and len(words) <= _LONGEST_BOLD_HEADING and not words.endswith(":")
    return first.size >= body * _LARGER or is_bold


def _joined(block: Sequence[TextLine]) -> str:
    text = "\n".join(line.text for line in block)
    text = re.sub(r"(?<![\w-])([^\W\d_]{2,})[-\xad]\n(?=[a-zà-ÿ]{2,}(?![\w-]))", r"\1", text)
    return re.sub(r"(?<=\w-)\n|(?<=[\u3000-\u9fff])\n", "", text).replace("\n", " ")


def _paragraph(block: Sequence[TextLine]) -> str:
    text = _joined(block)
    mark = _ITEM_MARK.match(text)
    return (mark["number"] or "- ") + escape(text[mark.end() :]) if mark else escape(text)


def _code(block: Sequence[TextLine]) -> str:
    margin = min(line.left for line in block)
    width = median_low([(line.cells[-1].right - line.left) / len(line.text) for line in block]) or 1
    return "\n".join(["```", *(" " * round((line.left - margin) / width) + line.text for line in block), "```"])


def _are_amounts(texts: Iterable[str]) -> bool:
    return all(is_amount(text) and len(text.split()) <= 2 and not text.endswith(("-", "–")) for text in texts)


def _table(block: Sequence[TextLine]) -> str:
    columns = max((line.cells for line in block), key=len)

    def column_of(cell: Cell) -> int:
        overlaps = [min(cell.right, column.right) - max(cell.left, column.left) for column in columns]
        return overlaps.index(max(overlaps))

    grid: list[list[str]] = []
    for line in block:
        # An amount does not wrap onto another, so that is a new row whose first cell is empty.
        stacked = ((grid[-1][column_of(cell)].strip(), cell.text) for cell in line.cells)
        if not grid or (line.is_row and column_of(line.cells[0]) == 0) or any(map(_are_amounts, stacked)):
            grid.append([""] * len(columns))
        for cell in line.cells:
            grid[-1][column_of(cell)] += f" {escape(cell.text)}"
    grid = [[cell.strip() for cell in row] for row in grid]
    if all(len(row) % 2 == 0 and all(label.endswith(":") or not label for label in row[::2]) for row in grid):
        pairs = (f"{label} {value}".strip() for row in grid for label, value in zip(row[::2], row[1::2], strict=True))
        return "\n\n".join(filter(None, pairs))  # labels with their values: the first is no header for the rest
    return markdown_table(grid)
