"""What was added on top of a PDF's page: a form's fields, typed notes, stamps and corrections."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from pdfminer.pdfinterp import PDFPageInterpreter
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import PDFStream, dict_value, int_value, list_value, resolve1
from pdfminer.psparser import PSLiteral, literal_name
from pdfminer.utils import Rect, choplist, get_bound

from agent.knowledge.readers.pdf_glyphs import UNREAD, Drawing, Glyph, string
from agent.knowledge.readers.pdf_lines import words
from agent.text.plain import one_line

Kind = Literal["value", "box", "note", "strike", "insertion"]
Facts = dict[str, Any]

TICKED, UNTICKED = "☑", "☐"

_NOT_SHOWN = 1 << 1 | 1 << 5
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16
_DEEPEST_FIELD = 32


@dataclass(frozen=True, slots=True)
class Annotation:
    kind: Kind
    box: Rect
    text: str = ""
    name: str = ""
    """What the form itself calls a field."""


def annotations(page: PDFPage, drawing: Drawing, angle: int) -> Iterator[Annotation]:
    """Placed among the glyphs of that angle. Comments that open on a click are not part of the page."""
    for facts in map(dict_value, list_value(page.annots)):
        corners = _points(facts.get("Rect"))
        if len(corners) != 2 or int_value(facts.get("F")) & _NOT_SHOWN:
            continue
        box = drawing.placed(get_bound(corners), angle)
        match _name(facts.get("Subtype")):
            case "Widget":
                yield from _field(_inherited(facts), box, drawing)
            case "FreeText":
                yield Annotation("note", box, one_line(string(facts.get("Contents"))) or _shown(facts, drawing))
            case "Stamp":
                yield Annotation("note", box, _shown(facts, drawing))
            case "Caret":
                yield Annotation("insertion", box, one_line(string(facts.get("Contents"))))
            case "StrikeOut":
                for line in list(choplist(4, _points(facts.get("QuadPoints")))) or [corners]:
                    yield Annotation("strike", drawing.placed(get_bound(line), angle))


def correct(glyphs: Sequence[Glyph], added: Iterable[Annotation]) -> None:
    """Strikes and inserts words, and rubs out the blanks and squares that are printed beneath fields."""
    for one in added:
        left, bottom, right, top = one.box
        if one.kind == "insertion":
            level = [glyph for glyph in glyphs if glyph.bottom < top and glyph.bottom + glyph.size > (bottom + top) / 2]
            if one.text and level:
                min(level, key=lambda glyph: abs(glyph.right - (left + right) / 2)).text += f" {one.text} "
            continue
        level = [glyph for glyph in glyphs if bottom < glyph.middle < top and glyph.text.strip()]
        beneath = [glyph for glyph in level if left < glyph.centre < right]
        if one.kind == "strike":
            rubbed_out = beneath
        elif one.kind == "box":
            rubbed_out = list(filter(is_sign, beneath))
        else:
            rubbed_out = [glyph for pair in pairwise(level) if pair[0].text == pair[1].text == "_" for glyph in pair]
        for glyph in rubbed_out:
            glyph.text = UNREAD if one.kind == "strike" else ""


def is_sign(glyph: Glyph) -> bool:
    """Such as stands in a box."""
    return glyph.text in ("x", "X") or not glyph.text.isalnum()


def _field(facts: Facts, box: Rect, drawing: Drawing) -> Iterator[Annotation]:
    kind, name = _name(facts.get("FT")), one_line(string(facts.get("TU")) or string(facts.get("T")))
    value = resolve1(facts.get("V"))
    if int_value(facts.get("Ff")) & _PUSH_BUTTON:
        return
    if int_value(facts.get("Ff")) & _PASSWORD:
        yield Annotation("value", box, "(hidden)", name)
    elif kind == "Btn":
        states = resolve1(dict_value(facts.get("AP")).get("N"))
        state = _name(facts.get("AS")) or _name(value)
        is_on = state not in ("", "Off") and ("AS" in facts or not isinstance(states, dict) or state in states)
        yield Annotation("box", box, TICKED if is_on else UNTICKED, name)
    elif kind in ("Tx", "Ch"):
        pairs = (pair for pair in map(resolve1, list_value(facts.get("Opt"))) if isinstance(pair, list) and pair)
        wording = {string(pair[0]): string(pair[-1]) for pair in pairs}
        chosen = [string(one) or _name(one) for one in (value if isinstance(value, list) else [value])]
        text = one_line(", ".join(wording.get(one, one) for one in chosen))
        is_formatted = "F" in dict_value(facts.get("AA"))  # such as 0.15, shown as 15%
        yield Annotation("value", box, (is_formatted and _shown(facts, drawing)) or text, name)


def _inherited(facts: Facts) -> Facts:
    parent = facts
    for _ in range(_DEEPEST_FIELD):
        parent = dict_value(parent.get("Parent"))
        facts = parent | facts
    return facts


def _shown(facts: Facts, page: Drawing) -> str:
    """The words of its own appearance."""
    stream = resolve1(dict_value(facts.get("AP")).get("N"))
    if not isinstance(stream, PDFStream):
        return ""
    drawing = Drawing(page.rsrcmgr)
    PDFPageInterpreter(page.rsrcmgr, drawing).render_contents(dict_value(stream.get("Resources")), [stream])
    return " ".join(map(words, drawing.glyphs.values()))


def _name(value: object) -> str:
    value = resolve1(value)
    return literal_name(value) if isinstance(value, PSLiteral) else ""


def _points(value: object) -> tuple[Any, ...]:
    return tuple(choplist(2, (one for one in map(resolve1, list_value(value)) if isinstance(one, int | float))))
