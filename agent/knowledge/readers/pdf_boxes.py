"""Tick boxes that are only drawn, as on a form that was printed or flattened."""

from collections.abc import Iterator, Sequence

from pdfminer.utils import Rect

from agent.knowledge.readers.pdf_annotations import TICKED, UNTICKED, Annotation, is_sign
from agent.knowledge.readers.pdf_glyphs import Glyph, Shape

_NARROWEST = 7
_MOST_SHAPES = 1000  # more are a picture


def drawn_boxes(shapes: Sequence[Shape], glyphs: Sequence[Glyph]) -> Iterator[Annotation]:
    """A square outline is a box. Other outlines may be icons, unless one of their size is empty and another is not."""
    found: list[tuple[Shape, bool]] = []
    for shape in sorted(shapes if len(shapes) <= _MOST_SHAPES else (), key=lambda one: (-one.width, not one.is_frame)):
        left, bottom, right, top = shape.box
        is_square = shape.width >= _NARROWEST and abs(top - bottom - shape.width) < 0.12 * shape.width
        if not is_square or shape.is_slanted or any(_holds(other.box, shape.box) for other, _ in found):
            continue
        if any(_sticks_out(one.box, shape) for one in shapes):
            continue
        level = [glyph for glyph in glyphs if bottom < glyph.middle < top and glyph.text.strip()]
        inside = [glyph for glyph in level if left < glyph.centre < right]
        if len(level) > len(inside) and all(map(is_sign, inside)):
            marks = (one for one in shapes if _holds(shape.box, one.box) and one.width > 0.25 * shape.width)
            found.append(
                (shape, bool(inside) or any(one.is_slanted or one.width < 0.75 * shape.width for one in marks))
            )
    for shape, is_ticked in found:
        if shape.is_frame or any(state != is_ticked and abs(one.width - shape.width) < 1 for one, state in found):
            yield Annotation("box", shape.box, TICKED if is_ticked else UNTICKED)


def _sticks_out(box: Rect, shape: Shape) -> bool:
    """As the parts of a drawing do."""
    left, bottom, right, top = shape.box
    overlaps = box[0] < right and box[2] > left and box[1] < top and box[3] > bottom
    return overlaps and max(left - box[0], bottom - box[1], box[2] - right, box[3] - top) > shape.width / 5


def _holds(outer: Rect, inner: Rect) -> bool:
    return outer[0] < (inner[0] + inner[2]) / 2 < outer[2] and outer[1] < (inner[1] + inner[3]) / 2 < outer[3]
