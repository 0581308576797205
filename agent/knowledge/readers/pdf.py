"""A PDF's text as lines with their type size and place, page by page."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LAParams, LTChar, LTFigure, LTImage, LTPage, LTTextLine
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdffont import PDFFont
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import resolve1
from pdfminer.utils import decode_text

from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import FIXED_WIDTH_FONT, Content, Unreadable
from agent.knowledge.readers.pdf_layout import Cell, TextLine, to_markdown
from agent.settings.ingest import IngestSettings
from agent.text.plain import one_line

# Characters join a line across any gap, so that a table's row stays one line. Columns of prose stay apart all the
# same, because they are drawn one after the other.
_LAYOUT = LAParams(char_margin=1000)
_CELL_GAP = 1.1
_FEWEST_LETTERS_A_PICTURE = 30
_BOLD = re.compile("bold|black|heavy|cmbx|-medi", re.IGNORECASE)
_MACHINE_TITLE = re.compile(r"untitled|anonymous|unspecified|^microsoft |^document\d*$|\.\w{2,4}$", re.IGNORECASE)
_PLAIN_LETTERS = {
    **{ligature: unicodedata.normalize("NFKC", chr(ligature)) for ligature in range(0xFB00, 0xFB07)},
    **dict.fromkeys([0xF0A7, 0xF0B7], "•"),  # in Wingdings and Symbol
    **dict.fromkeys([*range(9), 0x200B], ""),
}
_BULLET_GLYPH = 127
_PRIVATE_PLANES = "\U000f0000"

logging.getLogger("pdfminer").setLevel(logging.ERROR)


class _Device(PDFPageAggregator):
    def handle_undefined_char(self, font: PDFFont, cid: int) -> str:
        """For a glyph that the file gives no letter for. It keeps its place in the line until `_cleaned`."""
        return "•" if cid == _BULLET_GLYPH else "\0"


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    try:
        document = PDFDocument(PDFParser(io.BytesIO(data)))
    except PDFEncryptionError:
        raise Unreadable("it is encrypted with a password. Save a copy without one.") from None
    pages: list[list[TextLine]] = []
    pictured: list[int] = []
    for layout in _layouts(document, limits):
        parts = list(_drawn(layout))
        pictured += [len(pages) + 1] if any(isinstance(part, LTImage) for part in parts) else []
        characters = [part for part in parts if isinstance(part, LTChar) and part.upright]
        lines = layout.group_objects(_LAYOUT, characters) if characters else []
        pages.append([line for one in lines if (line := _line(one, layout.height))])
    letters = sum(character.isalpha() for page in pages for line in page for character in line.text)
    if not pages:
        raise Unreadable("it is corrupt, and has no pages. Export it again.")
    if not letters or letters < _FEWEST_LETTERS_A_PICTURE * len(pictured):
        raise Unreadable("it has no text layer, so it is scanned or blank. Run it through OCR first.")
    title, texts = to_markdown(pages)
    scanned = tuple(number for number in pictured if not texts[number - 1])
    return Content(BREAK.join(texts), "pages", title or _declared_title(document), scanned_pages=scanned)


def _layouts(document: PDFDocument, limits: IngestSettings) -> Iterator[LTPage]:
    pages = list(islice(PDFPage.create_pages(document), limits.max_pdf_pages + 1))
    if len(pages) > limits.max_pdf_pages:
        raise Unreadable(
            f"it is over the limit of {limits.max_pdf_pages:,} pages. Split it, or raise FOOTNOTE_MAX_PDF_PAGES."
        )
    resources = PDFResourceManager()
    device = _Device(resources)
    interpreter = PDFPageInterpreter(resources, device)
    for page in pages:
        interpreter.process_page(page)
        yield device.get_result()


def _drawn(container: Iterable[Any]) -> Iterator[Any]:
    for part in container:
        yield from _drawn(part) if isinstance(part, LTFigure) else [part]


def _line(line: LTTextLine, page_height: float) -> TextLine | None:
    ink = [part for part in line if isinstance(part, LTChar) and part.get_text().strip()]
    if not ink:
        return None
    size = Counter(round(character.size, 1) for character in ink).most_common(1)[0][0]
    cells = tuple(cell for cell in _cells(line, size) if cell.text)
    bold, fixed = (all(pattern.search(str(one.fontname)) for one in ink) for pattern in (_BOLD, FIXED_WIDTH_FONT))
    in_margin = not 0.1 < line.y0 / (page_height or 1) < 0.9
    return TextLine(cells, size, line.y0, bold, fixed, in_margin) if cells else None


def _cells(line: LTTextLine, size: float) -> Iterator[Cell]:
    text, left = "", 0.0
    last: LTChar | None = None
    for part in line:
        if isinstance(part, LTChar) and part.get_text().strip():
            if last and part.x0 - last.x1 > _CELL_GAP * size:
                yield Cell(_cleaned(text), left, last.x1)
                text, last = "", None
            if last is None:
                left = part.x0
            elif part.size < 0.8 * last.size and text[-1].isdigit() and part.get_text().isdigit():
                text += "^"  # a footnote's mark must not become another digit of the number
            last = part
        text += part.get_text()
    if last:
        yield Cell(_cleaned(text), left, last.x1)


def _cleaned(text: str) -> str:
    return one_line("".join(letter for letter in text.translate(_PLAIN_LETTERS) if letter < _PRIVATE_PLANES))


def _declared_title(document: PDFDocument) -> str:
    titles = (resolve1(facts.get("Title")) for facts in document.info)
    title = next((decode_text(one).strip() for one in titles if isinstance(one, bytes)), "")
    return "" if _MACHINE_TITLE.search(title) else title
