"""PowerPoint through anydoc, once each slide holds only what its audience sees, in reading order. A slide is a page."""

import io
from contextlib import suppress
from copy import deepcopy
from itertools import accumulate
from typing import Any
from uuid import uuid4

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel
from pptx import Presentation

from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import Content, Unreadable, check_package
from agent.knowledge.readers.markdown import first_heading
from agent.knowledge.readers.number_formats import shown
from agent.knowledge.readers.odt import NO_TEXT, converted
from agent.knowledge.readers.pictures import picture_words
from agent.settings.ingest import IngestSettings

_UNSEEN = ".//*[*/p:cNvPr[@hidden='1' or @hidden='true']] | .//a:hlinkClick[@action]"
_WORDED = ".//a:t[normalize-space()] | .//a:graphic | .//p:cNvPr/@descr"
_TITLE = "*/*/p:ph[@type='title' or @type='ctrTitle']"
_OVERLAP = 180_000  # half a centimetre: boxes are drawn larger than their words


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    check_package(data, limits)
    deck, end = Presentation(io.BytesIO(data)), uuid4().hex
    for slide in deck.slides:
        is_hidden = slide.element.get("show") in ("0", "false")
        for element in slide.element.xpath("p:cSld/p:spTree/*[position() > 2]" if is_hidden else _UNSEEN):
            element.getparent().remove(element)
        for key in [key for key, one in slide.part.rels.items() if one.reltype.endswith(("/notesSlide", "/comments"))]:
            slide.part.rels.pop(key)
        _tidy(slide.shapes)
        (mark := slide.shapes.add_textbox(0, 0, 0, 0)).text = end
        mark.element.getparent().append(mark.element)
    deck.save(package := io.BytesIO())
    pages = [page.strip() for page in converted(package, "pptx").split(end)[:-1]] if deck.slides else []
    if not any(pages):
        raise Unreadable(NO_TEXT)
    title = first_heading(pages[0]) if deck.slides[0].element.xpath(".//p:ph[@type='ctrTitle']") else ""
    # An empty heading ends the last slide's section, and a title alone is its slide's text.
    pages = [
        f"##\n\n{page}" if page[:1] != "#" else page if "\n" in page else f"{page}\n\n{page[3:]}" for page in pages
    ]
    return Content(BREAK.join(pages), "pages", title)


def _tidy(shapes: Any) -> None:
    for shape in sorted(
        _in_order([one for one in shapes if one.element.xpath(_WORDED)]), key=lambda one: not one.element.xpath(_TITLE)
    ):
        (element := shape.element).getparent().append(element)
        _tidy(getattr(shape, "shapes", ()))
        for picture in element.xpath("p:nvPicPr/p:cNvPr"):
            picture.set("descr", picture_words(picture.get("descr", "")))
        for raised in element.xpath("p:txBody//a:r[a:rPr/@baseline > 0][number(a:t) = number(a:t)]"):
            raised.text = f"^{raised.text}"  # 10³ must not read as 103
        for row in element.xpath(".//a:tr[a:tc/@vMerge or a:tc/@hMerge]"):  # a row is read alone
            for column, cell in enumerate(row.tc_lst):
                origin = (
                    row.tc_lst[column - 1] if cell.hMerge else row.getprevious().tc_lst[column] if cell.vMerge else None
                )
                cell[:] = cell[:] if origin is None else deepcopy(origin)[:]
        for cell in element.xpath(".//a:tc"):
            cell.attrib.clear()
        for value in (
            shape.chart.element.xpath(".//c:numCache[c:formatCode]//c:v") if getattr(shape, "has_chart", 0) else ()
        ):
            form = value.getparent().getparent().findtext("{*}formatCode")
            with suppress(ValueError, OverflowError, TypeError):
                value.text = shown(from_excel(float(value.text)) if is_date_format(form) else float(value.text), form)


def _in_order(shapes: list[Any]) -> list[Any]:
    """Cut at the widest gap that crosses them all, so that a column stays whole, and so does a row."""
    cuts = []
    for side, size in (("left", "width"), ("top", "height")):
        spans = sorted((getattr(one, side) or 0, index, getattr(one, size) or 0) for index, one in enumerate(shapes))
        ends = enumerate(accumulate((start + length for start, _, length in spans[:-1]), max), 1)
        cuts += [(spans[at][0] - end, -abs(len(spans) - 2 * at), at, spans) for at, end in ends]
    gap, _, at, spans = max(cuts, default=(-_OVERLAP, 0, 0, []))
    if gap <= -_OVERLAP:
        return sorted(shapes, key=lambda one: (one.top or 0, one.left or 0))
    return [one for half in (spans[:at], spans[at:]) for one in _in_order([shapes[span[1]] for span in half])]
