"""One page of a PDF as lines in reading order, with its form filled in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from pdfminer.pdfpage import PDFPage
from pdfminer.utils import MATRIX_IDENTITY, apply_matrix_rect

from agent.knowledge.readers.base import Unreadable
from agent.knowledge.readers.pdf_annotations import Annotation, annotations, correct
from agent.knowledge.readers.pdf_bidi import is_right_to_left
from agent.knowledge.readers.pdf_boxes import drawn_boxes
from agent.knowledge.readers.pdf_forms import filled_in
from agent.knowledge.readers.pdf_glyphs import Drawing, Glyph, levelling, strike
from agent.knowledge.readers.pdf_lines import TextLine, text_lines, words
from agent.knowledge.readers.pdf_order import in_reading_order, written_in

_USUAL_SIZE = 10
_MOST_ANNOTATIONS = 1000
_MIRROR = (-1, 0, 0, 1, 0, 0)


def page_lines(page: PDFPage, drawing: Drawing) -> tuple[list[TextLine], bool]:
    """Also whether a table may really be columns. The page is turned to where most of its text is level."""
    angle, *others = sorted(drawing.glyphs, key=lambda angle: -len(drawing.glyphs[angle])) or [0]
    glyphs = drawing.glyphs[angle]
    size = median([glyph.size for glyph in glyphs if glyph.size] or [_USUAL_SIZE])
    backwards = is_right_to_left("".join(glyph.text for glyph in glyphs))
    facing = _MIRROR if backwards else MATRIX_IDENTITY

    def lines_at(angle: int, added: Sequence[Annotation] = ()) -> list[TextLine]:
        fields = [one.box for one in added if one.kind in ("value", "box")]
        return list(
            text_lines(drawing.glyphs[angle], drawing.placed(page.mediabox, angle), fields, backwards=backwards)
        )

    strike(glyphs, (apply_matrix_rect(levelling(angle), stroke) for stroke in drawing.strokes))
    added = [*annotations(page, drawing, angle), *_flattened(drawing, angle)]
    if len(added) > _MOST_ANNOTATIONS:
        raise Unreadable(f"a page has over {_MOST_ANNOTATIONS:,} fields and notes. Export it without them.")
    if not any(one.kind == "box" for one in added):
        shapes = [replace(one, box=apply_matrix_rect(levelling(angle), one.box)) for one in drawing.small_shapes]
        added += drawn_boxes(shapes, glyphs)
    correct(glyphs, added)
    lines = lines_at(angle, added)
    if values := list(written_in(lines)):
        for cell in values:
            box = apply_matrix_rect(facing, (cell.left, cell.bottom, cell.right, cell.bottom + cell.size))
            added.append(Annotation("value", box, cell.text))
            _lift([one for one in glyphs if box[0] < one.centre < box[2] and box[1] < one.middle < box[3]])
        correct(glyphs, added[-len(values) :])
        lines = lines_at(angle, added)
    lines, may_be_columns = in_reading_order(lines)
    if fields := [one for one in added if one.kind in ("value", "box") or (one.kind == "note" and one.text)]:
        lines = filled_in(lines, [replace(one, box=apply_matrix_rect(facing, one.box)) for one in fields], size)
    turned = (line for other in others for line in lines_at(other))
    # A watermark, however large, is no heading.
    return [*lines, *(replace(line, size=min(line.size, size), bold=False) for line in turned)], may_be_columns


def _flattened(drawing: Drawing, angle: int) -> Iterator[Annotation]:
    for box, glyphs in drawing.flattened:
        left, bottom, right, top = apply_matrix_rect(levelling(angle), box)
        if right - left > 1.2 * (top - bottom) or words(glyphs).isalnum():  # LibreOffice marks its tick boxes too
            yield Annotation("value", (left, bottom, right, top), words(glyphs))
            _lift(glyphs)


def _lift(glyphs: Sequence[Glyph]) -> None:
    """Off the page, where the blank beneath them stays."""
    for glyph in glyphs:
        glyph.text = "_" if glyph.text == "_" else ""
