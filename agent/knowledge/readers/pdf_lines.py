"""A PDF's glyphs as lines, split into cells at wide gaps."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pdfminer.utils import Rect

from agent.knowledge.readers import pdf_bidi
from agent.knowledge.readers.base import FIXED_WIDTH_FONT
from agent.knowledge.readers.pdf_glyphs import Glyph
from agent.text.plain import one_line

NUMBERING = re.compile(r"\d+(?:\.\d+)*[.)]?|[•●○◦▪■‣·–*☐☑☒✓✗-]|[a-z][.)]")
COLONS = (":", "：")
SENTENCE_END = re.compile(r"[.!?。！？؟۔।][\"'”’»)]*$")

_CELL_GAP = 1.1
_WIDEST_SPACE = 2
_BOLD = re.compile("bold|black|heavy|cmbx|-medi", re.IGNORECASE)
_SHAPED_LETTERS = [*range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD)]  # ligatures, and Arabic's presentation forms
_PLAIN_LETTERS = {
    **{shape: unicodedata.normalize("NFKC", chr(shape)).lstrip() for shape in _SHAPED_LETTERS},
    **dict(zip([0xF0A7, 0xF0B7, 0xF06F, 0xF0A8, 0xF0FE, 0xF0FD, 0xF0FC, 0xF0FB], "••☐☐☑☒✓✗", strict=True)),  # Wingdings
    **dict.fromkeys([*range(9), 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0xFEFF], ""),
}
_PRIVATE_PLANES = "\U000f0000"


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    left: float
    right: float
    """A right-to-left page is mirrored, so that on every page reading starts at the left."""
    bottom: float
    size: float
    bold: bool = False
    fixed_width: bool = False
    in_margin: bool = False


@dataclass(frozen=True, slots=True)
class TextLine:
    cells: tuple[Cell, ...]
    size: float
    bottom: float
    bold: bool
    fixed_width: bool
    in_margin: bool
    filled_in: bool
    """It holds a form's value or a note, so it is neither a heading nor the rest of the line above."""

    @classmethod
    def of(cls, cells: Iterable[Cell], *, filled_in: bool = False) -> "TextLine":
        cells = tuple(sorted(cells, key=lambda cell: cell.left))
        return cls(
            cells,
            max(cells, key=lambda cell: len(cell.text)).size,
            min(cell.bottom for cell in cells),
            all(cell.bold for cell in cells) and not filled_in,
            all(cell.fixed_width for cell in cells) and not filled_in,
            any(cell.in_margin for cell in cells) and not filled_in,
            filled_in,
        )

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def right(self) -> float:
        return self.cells[-1].right

    @property
    def is_row(self) -> bool:
        """Rather than a numbered line, or one whose words were spread to fill the column."""
        gaps = [two.left - one.right for one, two in pairwise(self.cells)]
        if self.filled_in or (len(gaps) == 1 and NUMBERING.fullmatch(self.cells[0].text)):
            return False
        return max(gaps, default=0) > _WIDEST_SPACE * self.size


def text_lines(glyphs: Iterable[Glyph], page: Rect, fields: Sequence[Rect], *, backwards: bool) -> Iterator[TextLine]:
    """In the order drawn, which for most programs is the order read. A cell also ends at each of a form's fields."""
    for line in _level(glyph for glyph in glyphs if glyph.text):
        if not (ink := [glyph for glyph in line if glyph.text.strip()]):
            continue
        size, bottom = _commonest_size(ink), min(glyph.bottom for glyph in line)
        in_margin = not 0.1 < (bottom - page[1]) / (page[3] - page[1] or 1) < 0.9
        stops = [(left + right) / 2 for left, low, right, high in fields if low < bottom + size / 2 < high]
        by_place = backwards or pdf_bidi.has_right_to_left("".join(glyph.text for glyph in ink))
        cells = [
            Cell(
                text,
                *((-run[-1].right, -run[0].left) if backwards else (run[0].left, run[-1].right)),
                bottom,
                _commonest_size(run),
                all(_BOLD.search(font) for font in fonts),
                all(FIXED_WIDTH_FONT.search(font) for font in fonts),
                in_margin,
            )
            for run in _runs(_as_seen(line) if by_place else line, size, stops)
            if (text := _text(run, by_place=by_place, backwards=backwards))
            if (fonts := {glyph.font for glyph in run if glyph.text.strip()})
        ]
        if len(cells) > 1 and not by_place and cells[0].text[0] in "[(" and cells[0].left > cells[-1].left:
            tag, first, *rest = cells  # drawn first at the far margin, and no column of a table
            cells = [replace(first, text=f"{tag.text} {first.text}", fixed_width=False), *rest]
        if cells:
            yield TextLine.of(cells)


def words(glyphs: Iterable[Glyph]) -> str:
    return " ".join(line.text for line in text_lines(glyphs, (0, 0, 0, 0), (), backwards=False))


def _level(glyphs: Iterable[Glyph]) -> Iterator[list[Glyph]]:
    """Glyphs join a line across any gap, so that a table's row stays one line."""
    line: list[Glyph] = []
    last = None
    for glyph in glyphs:
        if last and not _is_mark(glyph):
            shared = min(last.bottom + last.size, glyph.bottom + glyph.size) - max(last.bottom, glyph.bottom)
            if shared <= min(last.size, glyph.size) / 2:
                yield line
                line = []
        line.append(glyph)
        last = last if _is_mark(glyph) else glyph
    yield line


def _is_mark(glyph: Glyph) -> bool:
    return glyph.text >= "\u0300" and not any(unicodedata.category(one) != "Mn" for one in _plain(glyph.text))


def _commonest_size(glyphs: Iterable[Glyph]) -> float:
    return Counter(round(glyph.size, 1) for glyph in glyphs).most_common(1)[0][0]


def _as_seen(line: Sequence[Glyph]) -> list[Glyph]:
    """From left to right, with each vowel sign behind the letter that it stands on."""
    letters = sorted((replace(glyph) for glyph in line if not _is_mark(glyph)), key=lambda glyph: glyph.centre)
    ink = [glyph for glyph in letters if glyph.text.strip()]
    for mark in filter(_is_mark, line if ink else ()):
        place = mark.centre + 0.1 * mark.size
        min(ink, key=lambda glyph: max(glyph.left - place, place - glyph.right)).text += mark.text
    return letters


def _runs(line: Iterable[Glyph], size: float, stops: Sequence[float]) -> Iterator[list[Glyph]]:
    run: list[Glyph] = []
    spaces: list[Glyph] = []
    for glyph in line:
        if not glyph.text.strip():
            spaces.append(glyph)
            continue
        if run and (
            glyph.left - run[-1].right > _CELL_GAP * size
            or glyph.right < run[0].left - size / 2
            or (glyph.left - run[-1].right > size / 5 and any(run[-1].centre < stop <= glyph.centre for stop in stops))
        ):
            yield run
            run = []
        run += [*spaces, glyph] if run else [glyph]
        spaces = []
    if run:
        yield run


def _text(run: Sequence[Glyph], *, by_place: bool, backwards: bool) -> str:
    pieces = [run[0].text]
    for one, two in pairwise(run):
        if two.left - one.right > 0.1 * max(two.size, two.right - two.left):
            pieces.append(" ")
        first, second = (two, one) if backwards else (one, two)
        if second.size < 0.8 * first.size and first.text[-1].isdigit() and second.text.isdigit():
            pieces.append("^")  # a footnote's mark must not become another digit of the number
        pieces.append(two.text)
    if by_place:
        pieces = [pdf_bidi.as_read([*filter(None, map(_plain, pieces))], on_right_to_left_page=backwards)]
    return one_line(_plain("".join(pieces)))


def _plain(text: str) -> str:
    return "".join(letter for letter in text.translate(_PLAIN_LETTERS) if letter < _PRIVATE_PLANES)
