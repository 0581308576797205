"""What a PDF's page draws: each glyph with its place, turned so that its line runs level."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pdfminer.layout import LTChar
from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFFont, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import PDFStream, resolve1
from pdfminer.utils import MATRIX_IDENTITY, Matrix, Rect, apply_matrix_pt, apply_matrix_rect, decode_text, mult_matrix

UNREAD = "\0"
"""The text of a glyph that keeps its place in the line, but says nothing."""

_BULLET_GLYPH = 127
_DINGBATS = str.maketrans("345678lmnopqrH", "✓✓✗✗✗✗●○■☐☐☐☐★")
_LONGEST_CLUSTER = 8
_THICKEST_STROKE = 2.5
_WIDEST_BOX = 24
_DEGREES_A_TURN = 15


@dataclass(slots=True)
class Glyph:
    text: str
    left: float
    right: float
    bottom: float
    size: float
    font: str

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return self.bottom + self.size / 2


@dataclass(frozen=True, slots=True)
class Shape:
    box: Rect
    is_frame: bool
    """An outline of level and upright sides."""
    is_slanted: bool
    """Straight strokes, some of them askew, like a tick's."""

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]


class Drawing(PDFTextDevice):
    """One page's, once an interpreter has run."""

    def __init__(self, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        self.glyphs: defaultdict[int, list[Glyph]] = defaultdict(list)
        """By the angle of their lines, in the order drawn."""
        self.strokes: list[Rect] = []
        self.small_shapes: list[Shape] = []
        self.flattened: list[tuple[Rect, list[Glyph]]] = []
        """Text fields that were made part of the page, and still bear their mark."""
        self.has_picture = False
        self._page: Matrix = MATRIX_IDENTITY
        self._figures: list[Rect] = []
        self._spans: list[tuple[str, list[Glyph]]] = []

    def placed(self, box: Rect, angle: int) -> Rect:
        """A box given in the page's own terms, among the glyphs of that angle."""
        return apply_matrix_rect(mult_matrix(self._page, levelling(angle)), box)

    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        self._page = ctm

    def begin_figure(self, name: str, bbox: Rect, matrix: Matrix) -> None:
        self._figures.append(apply_matrix_rect(mult_matrix(matrix, self.ctm or MATRIX_IDENTITY), bbox))

    def end_figure(self, name: str) -> None:
        self._figures.pop()

    def render_image(self, name: str, stream: PDFStream) -> None:
        self.has_picture = True

    def paint_path(self, graphicstate: Any, stroke: bool, fill: bool, evenodd: bool, path: Sequence[Any]) -> None:
        points = [apply_matrix_pt(self.ctm or MATRIX_IDENTITY, step[-2:]) for step in path if len(step) > 2]
        if not points:
            return
        xs, ys = zip(*points, strict=True)
        box = min(xs), min(ys), max(xs), max(ys)
        short, long = sorted([box[2] - box[0], box[3] - box[1]])
        if short <= _THICKEST_STROKE:
            self.strokes.append(box)
        elif long <= _WIDEST_BOX:
            is_straight = all(len(step) <= 3 for step in path)
            is_askew = any(min(abs(x1 - x0), abs(y1 - y0)) > 1 for (x0, y0), (x1, y1) in pairwise(points))
            self.small_shapes.append(Shape(box, stroke and is_straight and not is_askew, is_straight and is_askew))

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        self._spans.append((string(props.get("ActualText")) if isinstance(props, dict) else "", []))
        if tag.name == "Tx" and self._figures:
            self.flattened.append((self._figures[-1], self._spans[-1][1]))

    def end_tag(self) -> None:
        """A span may spell out a cluster of shaped glyphs, which the font alone cannot."""
        text, glyphs = self._spans.pop() if self._spans else ("", [])
        if text and 0 < len(glyphs) <= _LONGEST_CLUSTER:
            widest = max(glyphs, key=lambda glyph: glyph.right - glyph.left)
            if all(abs(glyph.bottom - widest.bottom) < widest.size for glyph in glyphs):
                for glyph in glyphs:
                    glyph.text = ""
                    if glyph.right > glyph.left:
                        widest.left, widest.right = min(widest.left, glyph.left), max(widest.right, glyph.right)
                widest.text = text

    def render_char(
        self, matrix: Matrix, font: PDFFont, fontsize: float, scaling: float, rise: float, cid: int, *paint: Any
    ) -> float:
        try:
            text = font.to_unichr(cid)
        except PDFUnicodeNotDefined:
            text = "•" if cid == _BULLET_GLYPH else UNREAD
        a, b, c, d, _, _ = matrix
        is_mirrored = (a * d - b * c) * scaling < 0
        sign = math.copysign(1, a if is_mirrored else fontsize * scaling)
        angle = round(math.degrees(math.atan2(b * sign, a * sign)) / _DEGREES_A_TURN) * _DEGREES_A_TURN % 360
        level = mult_matrix(matrix, levelling(angle)) if angle else matrix
        set_in = LTChar(level, font, fontsize, scaling, rise, text, font.char_width(cid), font.char_disp(cid), *paint)
        name = str(font.fontname)
        text = text.translate(_DINGBATS) if "Dingbats" in name else text
        glyph = Glyph(text, set_in.x0, set_in.x1, set_in.y0, set_in.size, name)
        self.glyphs[angle].append(glyph)
        if self._spans:
            self._spans[-1][1].append(glyph)
        return set_in.adv


def levelling(angle: int) -> Matrix:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return cos, -sin, sin, cos, 0, 0


def string(value: object) -> str:
    """A PDF's text string, or nothing for any other object."""
    value = resolve1(value)
    data = value.get_data() if isinstance(value, PDFStream) else value
    if not isinstance(data, bytes):
        return ""
    return data[3:].decode(errors="replace") if data.startswith(b"\xef\xbb\xbf") else decode_text(data)


def strike(glyphs: Sequence[Glyph], strokes: Iterable[Rect]) -> None:
    """Struck words are withdrawn. A stroke that runs on past the words that it crosses is part of a picture."""
    by_height = sorted(glyphs, key=lambda glyph: glyph.middle)
    heights = [glyph.middle for glyph in by_height]
    for left, bottom, right, top in strokes:
        height = (bottom + top) / 2
        if right - left <= max(top - bottom, _THICKEST_STROKE):
            continue
        near = by_height[bisect_left(heights, height - 8) : bisect_left(heights, height + 8)]
        crossed = [one for one in near if left < one.centre < right and abs(one.middle - height) < 0.23 * one.size]
        if sum(one.right - one.left for one in crossed) > 0.7 * (right - left):
            for glyph in crossed:
                glyph.text = UNREAD if glyph.text.strip() else glyph.text
