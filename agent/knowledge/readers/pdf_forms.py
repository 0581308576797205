"""Putting each of a form's values beside its own label, and each note beside its paragraph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from agent.knowledge.readers.pdf_annotations import TICKED, UNTICKED, Annotation
from agent.knowledge.readers.pdf_lines import COLONS, SENTENCE_END, Cell, TextLine

_BLANK = "(blank)"
_WORDS_OF_A_LABEL = 5
_LONGEST_UNIT = 6


@dataclass(slots=True, eq=False)
class _Field:
    added: Annotation
    left: float
    bottom: float
    right: float
    top: float
    heading: Cell | None = None
    """The label over it or under it, or at the head of its column."""
    in_grid: bool = False


@dataclass(slots=True, eq=False)
class _Row:
    middle: float
    cells: Sequence[Cell] = ()
    fields: list[_Field] = field(default_factory=list)

    def parts(self) -> list[Cell | _Field]:
        parts: list[Cell | _Field] = [*self.cells, *self.fields]
        return sorted(parts, key=lambda part: part.left + part.right)


def filled_in(lines: Sequence[TextLine], added: Sequence[Annotation], size: float) -> list[TextLine]:
    rows = [_Row(line.bottom + line.size / 2, line.cells) for line in lines]
    fields = sorted((_Field(one, *one.box) for one in added), key=lambda one: (-one.top, one.left))
    for one in fields:
        row = _row_of(one, rows, size)
        row.fields.append(one)
        if one.added.kind == "value" and one.top - one.bottom < 2.2 * size:
            _cover(one, row)
    for row, below in pairwise(rows):
        _unwrap(row, below, size)
    columns: set[Cell] = set()
    free = [cell for row in rows if not row.fields for cell in row.cells]
    for one in fields:
        one.heading = _heading(one, free, fields, size) if one.added.kind != "note" else None
    for row in sorted(rows, key=lambda row: -row.middle):
        parts = row.parts()
        has_grid = any(_is_grid(one, two) for one, two in pairwise(parts))
        has_label = bool(row.cells) and not row.cells[0].text.endswith(COLONS)
        for one in row.fields:
            one.in_grid = has_grid or (has_label and one.heading in columns)
            columns |= {one.heading} if has_grid and row.cells and one.heading else set()
    used: set[Cell] = set()
    said = {row: _joined(list(_phrases(row, used, size))) for row in rows if row.fields}
    read = []
    for row in rows:
        if row.fields:
            parts = row.parts()
            bottom = row.cells[0].bottom if row.cells else row.middle - size / 2
            read.append(TextLine.of([Cell(said[row], parts[0].left, parts[-1].right, bottom, size)], filled_in=True))
        elif cells := [cell for cell in row.cells if cell not in used]:
            read.append(TextLine.of(cells))
    return read


def _row_of(one: _Field, rows: list[_Row], size: float) -> _Row:
    """The line that it is level with, or else a new one in its place on the page."""
    middle = one.top - min(one.top - one.bottom, 2 * size) / 2

    def distance(row: _Row) -> tuple[bool, float]:
        gap = min(max(part.left - one.right, one.left - part.right, 0) for part in row.parts())
        is_after = one.added.kind != "box" and row.parts()[0].left > one.left + size
        return is_after, gap / 20 + abs(row.middle - middle)

    level = [row for row in rows if one.bottom - size / 5 < row.middle < one.top + size / 5]
    if one.added.kind == "note":
        level = [row for row in level if _awaits_value(row, one)]
    if level:
        return min(level, key=distance)
    above = [at for at, row in enumerate(rows) if row.middle > middle - size / 2 and row.parts()[0].left < one.right]
    at = min(reversed(above), key=lambda at: rows[at].middle, default=-1) + 1
    while one.added.kind == "note" and 0 < at < len(rows) and _is_one_sentence(rows[at - 1], rows[at], size):
        at += 1
    rows.insert(at, _Row(middle))
    return rows[at]


def _cover(one: _Field, row: _Row) -> None:
    """What is printed inside a field of one line is no label: it is a unit, or else the value hides it."""
    inside = [cell for cell in row.cells if one.left - cell.size / 2 < cell.left and cell.right < one.right]
    is_level = abs(row.middle - (one.top + one.bottom) / 2) < (one.top - one.bottom) / 4
    inside = [cell for cell in inside if is_level and not cell.text.endswith(COLONS)]
    shown = [cell for cell in inside if len(cell.text) <= _LONGEST_UNIT or not one.added.text]
    shown = [cell for cell in shown if not one.added.text or not any(map(str.isdigit, cell.text))]
    before = [cell.text for cell in shown if cell.left < (one.left + one.right) / 2]
    text = " ".join([*before, one.added.text, *(cell.text for cell in shown[len(before) :])])
    one.added = replace(one.added, text=text.strip())
    row.cells = [cell for cell in row.cells if cell not in inside]


def _unwrap(row: _Row, below: _Row, size: float) -> None:
    """A label may go on in a second line, beside its field."""
    if row.fields and not below.fields and len(row.cells) == len(below.cells) == 1:
        [label], [rest] = row.cells, below.cells
        is_beside = max(label.right, rest.right) < min(one.left for one in row.fields)
        is_next = 0 < row.middle - below.middle < 1.5 * size and abs(rest.left - label.left) < size
        if is_beside and is_next and rest.text[0].islower() and not rest.text.endswith("."):
            row.cells, below.cells = [replace(label, text=f"{label.text} {rest.text}")], []


def _awaits_value(row: _Row, note: _Field) -> bool:
    """A form without fields is filled by typing notes on it."""
    before = [cell.text for cell in row.cells if cell.left < note.left]
    if not before or any(cell.left > note.left and cell.left - note.right < 2 * cell.size for cell in row.cells):
        return bool(before)
    is_short = len(before[-1].split()) <= _WORDS_OF_A_LABEL and not SENTENCE_END.search(before[-1])
    return is_short or before[-1].endswith(COLONS)


def _is_one_sentence(one: _Row, two: _Row, size: float) -> bool:
    is_next = bool(one.cells and two.cells) and 0 < one.middle - two.middle < 1.7 * size
    return is_next and not SENTENCE_END.search(one.cells[-1].text)


def _heading(one: _Field, free: Sequence[Cell], fields: Sequence[_Field], size: float) -> Cell | None:
    def is_in_line(other: Cell | _Field) -> bool:
        is_centred = abs(other.left + other.right - one.left - one.right) < 2 * size
        overlaps = other.left < one.right and other.right > one.left
        return overlaps and (is_centred or other.left > one.left - size)

    def is_caption(cell: Cell) -> bool:
        gap = one.bottom - cell.bottom - cell.size
        heads_next = any(-size / 2 < cell.bottom - down.top < gap and is_in_line(down) for down in fields)
        return not heads_next and not cell.text.endswith(COLONS)

    labels = [cell for cell in free if is_in_line(cell) and cell.size < 1.25 * size and not cell.text.endswith(".")]
    choices: list[tuple[float, Cell | None]] = [
        *((cell.bottom - one.top, cell) for cell in labels if cell.bottom + cell.size / 2 > one.top),
        *(
            (one.bottom - cell.bottom - cell.size / 2, cell)
            for cell in labels
            if 0 < one.bottom - cell.bottom - cell.size / 2 < size * 1.2 and is_caption(cell)
        ),
        *((up.bottom - one.top, up.heading) for up in fields if up.top > one.top + size / 2 and is_in_line(up)),
    ]
    gap, cell = min(choices, key=lambda choice: choice[0], default=(0, None))
    return cell if gap < 2.5 * size else None


def _phrases(row: _Row, used: set[Cell], size: float) -> Iterator[str]:
    """Each label with its value, and the row's other words. Headings that it takes are added to `used`."""
    parts = row.parts()
    labels_follow = _labels_follow(parts)
    phrase = ""
    for before, part, after in zip([None, *parts[:-1]], parts, [*parts[1:], None], strict=True):
        if isinstance(part, Cell):
            follows_field = isinstance(before, _Field) and phrase
            goes_on = before is not None and _goes_on(before, part, size)
            is_next_label = isinstance(after, _Field) and part.text[0].isupper() and after.added.kind != "box"
            if phrase in (TICKED, UNTICKED) or (follows_field and goes_on and not is_next_label):
                phrase += f" {part.text}"
            else:
                yield phrase
                phrase = part.text
            continue
        is_box, value = part.added.kind == "box", part.added.text or _BLANK
        beside = after if is_box and labels_follow else before
        if part.heading and (part.in_grid or not isinstance(beside, Cell)):
            used.add(part.heading)
            yield _as_label(phrase) if isinstance(before, Cell) else phrase
            yield f"{value} {part.heading.text}" if is_box else f"{_as_label(part.heading.text)} {value}"
            phrase = ""
        elif is_box and isinstance(beside, Cell):
            yield phrase if labels_follow else f"{phrase} {value}"
            phrase = value if labels_follow else ""
        elif phrase and not is_box:
            in_sentence = isinstance(after, Cell) and not after.text[0].isupper() and _goes_on(part, after, size)
            phrase = f"{phrase if in_sentence or isinstance(before, _Field) else _as_label(phrase)} {value}"
        else:
            yield phrase
            has_words = isinstance(after, Cell) and _goes_on(part, after, size)
            name = "" if has_words else part.added.name
            phrase = f"{value} {name}" if is_box else f"{_as_label(name)} {value}".strip()
    yield phrase


def _goes_on(before: Cell | _Field, words: Cell, size: float) -> bool:
    """Such as a unit, or the rest of a sentence."""
    return (words.left - before.right < 1.5 * size or words.text[0].islower()) and not words.text.endswith(COLONS)


def _is_grid(one: Cell | _Field, two: Cell | _Field) -> bool:
    return isinstance(one, _Field) and isinstance(two, _Field) and one.heading not in (None, two.heading)


def _labels_follow(parts: Sequence[Cell | _Field]) -> bool:
    """Whether a row's boxes stand ahead of their words. Its ends tell, or else which words are nearer."""
    boxes = [at for at, part in enumerate(parts) if isinstance(part, _Field) and part.added.kind == "box"]
    if not boxes or boxes[0] == 0 or boxes[-1] == len(parts) - 1:
        return boxes[:1] == [0]
    lead, last = parts[boxes[0] - 1], parts[boxes[-1] + 1]
    if isinstance(last, Cell) and last.text.endswith(COLONS):
        return len(boxes) > 1
    if isinstance(lead, Cell) and lead.text.endswith((*COLONS, "?")) and len(boxes) > 1:
        return True
    before = sum(parts[at].left - parts[at - 1].right for at in boxes)
    return sum(parts[at + 1].left - parts[at].right for at in boxes) < 2 * before


def _as_label(text: str) -> str:
    return f"{text}:" if text[-1:].isalnum() or text.endswith((")", "*")) else text


def _joined(phrases: Sequence[str]) -> str:
    kept = [phrase for phrase in phrases if phrase]
    return "".join(phrase + (" " if phrase.endswith((*COLONS, "?")) else "; ") for phrase in kept[:-1]) + kept[-1]
