"""Word documents, by way of HTML."""

import io
import re
from typing import Any

import mammoth

from agent.knowledge.readers.base import Content, Unreadable, check_package
from agent.knowledge.readers.html import parse, to_markdown
from agent.knowledge.readers.markdown import first_heading
from agent.knowledge.readers.page import HEADINGS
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
_FIXED_WIDTH = re.compile("courier|consolas|menlo|monaco|mono\\b|console|cascadia", re.IGNORECASE)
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
    if not any("title" not in heading.get_attribute_list("class") for heading in page.find_all(HEADINGS)):
        for bold in page.select("body > p > strong:only-child"):
            words = bold.get_text().strip()
            if bold.parent and bold.parent.get_text().strip() == words and len(words) <= _LONGEST_HEADING:
                bold.parent.name = "p" if words.endswith((".", "!", ":")) else "h2"
    title = page.select_one("h1.title")
    text = to_markdown(page)
    return Content(text, "converted", one_line(title.get_text()) if title else first_heading(text, alone=True))


def _mark_code(paragraph: Any) -> Any:
    """Word has no code blocks; people choose a style or a fixed-width font."""
    runs = mammoth.transforms.get_descendants_of_type(paragraph, mammoth.documents.Run)
    is_fixed = [bool(_FIXED_WIDTH.search(run.font or "")) for run in runs]
    is_plain = not paragraph.numbering and not (paragraph.style_name or "").lower().startswith("heading")
    if _CODE_STYLE.search(paragraph.style_name or "") or (runs and all(is_fixed) and is_plain):
        return paragraph.copy(style_name="Code")
    mark = mammoth.transforms.run(
        lambda run: run.copy(style_name="Code") if _FIXED_WIDTH.search(run.font or "") else run
    )
    return mark(paragraph) if any(is_fixed) else paragraph
