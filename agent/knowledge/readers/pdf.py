"""A PDF's text, page by page, with what was filled in or noted on it."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import islice

from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import resolve1

from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import Content, Unreadable
from agent.knowledge.readers.pdf_glyphs import Drawing, string
from agent.knowledge.readers.pdf_layout import to_markdown
from agent.knowledge.readers.pdf_lines import TextLine
from agent.knowledge.readers.pdf_page import page_lines
from agent.settings.ingest import IngestSettings

_FEWEST_LETTERS_A_PICTURE = 30
_UNCLEAR = (
    "text set side by side (page {pages}) could be columns or a table, and is read across as a table. "
    "If it is columns, add the document as DOCX or HTML instead."
)
_MACHINE_TITLE = re.compile(r"untitled|anonymous|unspecified|^microsoft |^document\d*$|\.\w{2,4}$", re.IGNORECASE)

logging.getLogger("pdfminer").setLevel(logging.ERROR)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    try:
        document = PDFDocument(PDFParser(io.BytesIO(data)))
    except PDFEncryptionError:
        raise Unreadable("it is encrypted with a password. Save a copy without one.") from None
    if resolve1(document.catalog.get("NeedsRendering")):
        raise Unreadable("it is an XFA form, whose pages only Adobe's reader can draw. Print it to a new PDF there.")
    pages: list[list[TextLine]] = []
    pictured: list[int] = []
    unclear: list[int] = []
    for number, (page, drawing) in enumerate(_drawings(document, limits), 1):
        lines, may_be_columns = page_lines(page, drawing)
        pages.append(lines)
        pictured += [number] if drawing.has_picture else []
        unclear += [number] if may_be_columns else []
    letters = sum(character.isalpha() for page in pages for line in page for character in line.text)
    if not pages:
        raise Unreadable("it is corrupt, and has no pages. Export it again.")
    if not letters or letters < _FEWEST_LETTERS_A_PICTURE * len(pictured):
        raise Unreadable("it has no text layer, so it is scanned or blank. Run it through OCR first.")
    title, texts = to_markdown(pages)
    scanned = tuple(number for number in pictured if not texts[number - 1])
    warnings = (_UNCLEAR.format(pages=", ".join(map(str, unclear))),) if unclear else ()
    return Content(
        BREAK.join(texts), "pages", title or _declared_title(document), scanned_pages=scanned, warnings=warnings
    )


def _drawings(document: PDFDocument, limits: IngestSettings) -> Iterator[tuple[PDFPage, Drawing]]:
    pages = list(islice(PDFPage.create_pages(document), limits.max_pdf_pages + 1))
    if len(pages) > limits.max_pdf_pages:
        raise Unreadable(
            f"it is over the limit of {limits.max_pdf_pages:,} pages. Split it, or raise FOOTNOTE_MAX_PDF_PAGES."
        )
    resources = PDFResourceManager()
    for page in pages:
        drawing = Drawing(resources)
        PDFPageInterpreter(resources, drawing).process_page(page)
        yield page, drawing


def _declared_title(document: PDFDocument) -> str:
    title = next(filter(None, (string(facts.get("Title")).strip() for facts in document.info)), "")
    return "" if _MACHINE_TITLE.search(title) else title
