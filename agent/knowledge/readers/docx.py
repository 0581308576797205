"""Word documents, by way of HTML."""

import io
import re
from typing import Any

import mammoth
from bs4 import Tag

from agent.knowledge.readers.base import FIXED_WIDTH_FONT, Content, Unreadable, check_package
from agent.knowledge.readers.html import parse, to_markdown
from agent.knowledge.readers.markdown import first_heading
from agent.settings.ingest import IngestSettings
from agent.text.plain import one_line

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1.title:fresh",
        "p[style-name='Code'] => pre:separator('\\n')",
        "r[style-name='Code'] => code",
        "p[style-name^='toc '] => !",
        "p[style-name='TOC Heading'] => !",
    ]
)
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim", re.IGNORECASE)
_LONGEST_HEADING = 80


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    check_package(data, limits)
    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=lambda image: [],
        transform_document=mammoth.transforms.paragraph(_mark_code),
    )
    page = parse(converted.value)
    if not page.get_text().strip():
        raise Unreadable("it is empty, or holds only pictures. Add its text, or exclude it.")
    for mark in page.select("a[id]:not([href])"):  # no viewer opens a document at a bookmark
        mark.unwrap()
    if not page.select(":is(h1, h2, h3, h4, h5, h6):not(.title)"):
        _bold_lines_to_headings(page)
    title = page.select_one("h1.title")
    text = to_markdown(page)
    return Content(text, "converted", one_line(title.get_text()) if title else first_heading(text, alone=True))


def _bold_lines_to_headings(page: Tag) -> None:
    for paragraph in page.select("body > p:has(> strong:only-child)"):
        words = paragraph.get_text().strip()
        is_all_bold = paragraph.strong and paragraph.strong.get_text().strip() == words
        if is_all_bold and len(words) <= _LONGEST_HEADING and not words.endswith((".", "!", ":")):
            paragraph.name = "h2"


def _mark_code(paragraph: Any) -> Any:
    """Word has no code blocks; people choose a style or a fixed-width font."""
    runs = mammoth.transforms.get_descendants_of_type(paragraph, mammoth.documents.Run)
    is_fixed = [bool(FIXED_WIDTH_FONT.search(run.font or "")) for run in runs]
    is_plain = not paragraph.numbering and not (paragraph.style_name or "").lower().startswith("heading")
    if _CODE_STYLE.search(paragraph.style_name or "") or (runs and all(is_fixed) and is_plain):
        return paragraph.copy(style_name="Code")
    return mammoth.transforms.run(_mark_inline_code)(paragraph) if any(is_fixed) else paragraph


def _mark_inline_code(run: Any) -> Any:
    return run.copy(style_name="Code") if FIXED_WIDTH_FONT.search(run.font or "") else run
