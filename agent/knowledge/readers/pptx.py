"""PowerPoint through anydoc, once each slide holds only what its audience sees, in reading order. A slide is a page."""

import io
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import accumulate, chain, groupby
from operator import attrgetter, itemgetter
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
_OFF_SLIDE = "*/*/*[(p:xfrm|*/a:xfrm)[not(@rot != 0)][*/@x > {} or */@y > {} or 0 > */@x + */@cx or 0 > */@y + */@cy]]"
_WORDED = ".//a:t[normalize-space()] | .//a:graphic | .//p:cNvPr/@descr"
_TITLE = "*/*/p:ph[@type='title' or @type='ctrTitle']"
_TEXT_BOX = "self::*[p:spPr/a:xfrm[a:off][a:ext]][not(*/*/p:ph)]/p:txBody//a:t[normalize-space()]"
_MOST_BOXES = 200
_OVERLAP = 180_000  # half a centimetre: boxes are drawn larger than their words


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    check_package(data, limits)
    deck, end = Presentation(io.BytesIO(data)), uuid4().hex
    unseen = f"{_UNSEEN} | {_OFF_SLIDE.format(deck.slide_width, deck.slide_height)}"
    for slide in deck.slides:
        is_hidden = slide.element.get("show") in ("0", "false")
        for element in slide.element.xpath("p:cSld/p:spTree/*[position() > 2]" if is_hidden else unseen):
            element.getparent().remove(element)
        for key in [key for key, one in slide.part.rels.items() if one.reltype.endswith(("/notesSlide", "/comments"))]:
            slide.part.rels.pop(key)
        _join_grids(slide.shapes)
        _tidy(slide.shapes)
        (mark := slide.shapes.add_textbox(0, 0, 0, 0)).text = end
        mark.element.getparent().append(mark.element)
    deck.save(package := io.BytesIO())
    pages = [page.strip() for page in converted(package, "pptx").split(end)[:-1]] if deck.slides else []
    if not any(pages):
        raise Unreadable(NO_TEXT)
    title = first_heading(pages[0]) if deck.slides[0].element.xpath(".//p:ph[@type='ctrTitle']") else ""
    # An empty heading ends the last slide's section, and a title alone is its slide's text.
    pages = [page if page.startswith("#") else f"##\n\n{page}" for page in pages]
    return Content(BREAK.join(page if "\n" in page else f"{page}\n\n{page[3:]}" for page in pages), "pages", title)


def _join_grids(shapes: Any) -> None:
    """Lined-up boxes become a table, since a value's label may be beside it or above it. Plain columns stay."""
    rows: list[list[Any]] = []
    for box in sorted((one for one in shapes if one.element.xpath(_TEXT_BOX)), key=attrgetter("top")):
        above = rows.pop() if rows and box.top - rows[-1][0].top < _OVERLAP else []
        rows.append(sorted([*above, box], key=attrgetter("left")))
    for lefts, [*grid] in groupby(rows, lambda row: [round(box.left / _OVERLAP / 4) for box in row]):
        boxes, first, last = [*chain(*grid)], grid[0][0], grid[-1][-1]
        if len(grid) > 2 and len(set(lefts)) > 1 and (len(grid) > len(lefts) or _ordered(boxes)[1] is not grid[1][0]):
            place = first.left, first.top, last.left + last.width - first.left, last.top + last.height - first.top
            cells = list(shapes.add_table(len(grid) + 1, len(lefts), *place).table.iter_cells())
            for cell, box in zip(cells[len(lefts) :], boxes, strict=True):  # under a blank header
                cell.text_frame._txBody[:] = box.element.txBody[:]


def _ordered(shapes: list[Any]) -> list[Any]:
    boxes = [(one.top or 0, one.left or 0, one.height or 0, one.width or 0, index) for index, one in enumerate(shapes)]
    return sorted((shapes[box[4]] for box in _in_order(boxes)), key=lambda one: not one.element.xpath(_TITLE))


def _tidy(shapes: Any) -> None:
    for shape in _ordered([one for one in shapes if one.element.xpath(_WORDED)]):
        (element := shape.element).getparent().append(element)
        _tidy(getattr(shape, "shapes", ()))
        for picture in element.xpath("p:nvPicPr/p:cNvPr"):
            picture.set("descr", picture_words(picture.get("descr", "")))
        for raised in element.xpath("(p:txBody | .//a:tc)//a:r[a:rPr/@baseline > 0][number(a:t) = number(a:t)]"):
            raised.text = f"^{raised.text}"  # 10³ must not read as 103
        for cell in element.xpath(".//a:tc"):  # a row is read alone, so it repeats a merged cell
            if cell.hMerge or cell.vMerge:
                above = cell.getparent().getprevious()
                cell[:] = deepcopy(cell.getprevious() if cell.hMerge else above.tc_lst[cell.col_idx])[:]
            cell.attrib.clear()
        for value in shape.chart.element.xpath(".//c:numCache//c:v") if getattr(shape, "has_chart", False) else ():
            form = value.getparent().getparent().findtext("{*}formatCode") or "General"
            with suppress(ValueError, OverflowError, TypeError):
                value.text = shown(from_excel(float(value.text)) if is_date_format(form) else float(value.text), form)


def _in_order(boxes: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Cut at the widest gap that crosses them all, so that a column stays whole, and so does a row."""
    cuts = []
    for axis in (0, 1) if len(boxes) <= _MOST_BOXES else ():
        ordered = sorted(boxes, key=itemgetter(axis))
        ends = enumerate(accumulate((box[axis] + box[axis + 2] for box in ordered[:-1]), max), 1)
        cuts += [(ordered[at][axis] - end, at, ordered) for at, end in ends]
    gap, at, ordered = max(cuts, key=itemgetter(0), default=(-_OVERLAP, 0, []))
    return _in_order(ordered[:at]) + _in_order(ordered[at:]) if gap > -_OVERLAP else sorted(boxes)
