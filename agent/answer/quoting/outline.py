"""A document as sections of quotable units, and the part that each section plays: problem, cause or fix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import takewhile

from agent.answer.quoting.orders import gives_orders
from agent.evidence import Passage
from agent.text.sentences import LIST_MARK, Span, sentence_bounds, split, wraps
from agent.text.terms import unmarked

PATH = " › "
LONGEST_ITEM = 450
"""A list item longer than this is cut into its sentences."""


class Role(Enum):
    BODY = auto()
    PROBLEM = auto()
    CAUSE = auto()
    FIX = auto()
    ASIDE = auto()


_ROLES = {
    Role.FIX: r"(?:the |recommended |suggested |possible |temporary |local |problem )?"
    r"(?:answer|solutions?|r[eé]solution|fix(?:es)?|workarounds?|remed(?:y|iation))(?:(?:/| and )\w+)?"
    r"|(?:user|recommended|corrective) (?:action|response)|problem conclusion"
    r"|(?:resolving|solving|fixing|how to (?:fix|resolve|solve))(?: the \w+| it| this)?"
    r"|what to do|réponse|해결(?: ?방법|책)?|답변",
    Role.CAUSE: r"(?:root |possible |likely )?(?:causes?|reasons?)|explanation|why (?:it|this) happens|원인",
    Role.PROBLEM: r"(?:the )?(?:problem|issue|error|symptom|question)s?(?: ?\(?(?:abstract|description|message)\)?)?"
    r"|abstract|what happens|what you see|problème|symptômes?|증상|문제|질문",
    Role.ASIDE: r"related(?: \w+)?|see also|references|further reading|disclaimer|(?:change|revision) history"
    r"|acknowledge?ments?|feedback|environment|applies to|keywords|(?:table of )?contents|(?:\w+ )?navigation",
}
_LABEL = re.compile(r"[*_]*([^\W\d][\w ]{0,30}?)[*_]* ?:[*_]*(?:\s+|$)")
_FIX_CUE = re.compile(r"to (?:fix|resolve|solve|correct|work around) (?:this|it|the (?:problem|issue|error))\b", re.I)
_CALLOUT = re.compile(r"(?:note|important|warning|caution|tip|danger|info|example)s?:?", re.IGNORECASE)
_ADDRESS = re.compile(r"\[(?:https?:/)?/[^\s\]]*\]|https?://\S+")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


@dataclass(frozen=True, slots=True, eq=False)
class Unit:
    """A sentence, list item, code block or table row."""

    passage: Passage
    span: Span
    plain: str
    """Its words without markup or addresses."""
    header: "Unit | None" = None
    """For a row, the row that names its columns."""

    @property
    def kind(self) -> str:
        return self.span.kind

    @property
    def number(self) -> int | None:
        """For a numbered step."""
        mark = LIST_MARK.match(self.span.text) if self.kind == "step" else None
        named = re.match(r"step (\d+)\b", self.plain, re.IGNORECASE)
        return int(mark["number"]) if mark and mark["number"] else int(named[1]) if named else None

    @property
    def leads_in(self) -> bool:
        return self.kind != "code" and self.plain.endswith((":", "："))

    def shares_block(self, other: "Unit") -> bool:
        return self.passage is other.passage and self.span.block == other.span.block


@dataclass(slots=True, eq=False)
class Section:
    heading: str
    path: str
    role: Role
    inline: bool = False
    """Its heading is a line of the passage, so how deep it lies is unknown."""
    units: list[Unit] = field(default_factory=list)
    caption: Unit | None = None
    """An inline heading, as words to quote should it prove to be only a label."""

    @property
    def is_step(self) -> bool:
        return bool(re.match(r"(?:step|étape) \d+\b|\d{1,2}[.)] ", self.heading, re.IGNORECASE))


def outline(passages: Sequence[Passage]) -> list[Section]:
    """The sections of these passages of one document, which are in order. Sections without words are left out."""
    reader = _Reader()
    for passage in passages:
        reader.read(passage)
    return _rejoined([section for section in reader.sections if section.units and not _is_blank(section)])


def _rejoined(sections: Sequence[Section]) -> list[Section]:
    """A bold "Note", or any label between step 2 and step 3, begins no section."""
    result: list[Section] = []
    for at, section in enumerate(sections):
        labelled = takewhile(lambda each: each.caption is not None, sections[at:])
        ahead = next((unit.number for each in labelled for unit in each.units if unit.number), None)
        behind = next((unit.number for unit in reversed(result[-1].units) if unit.number), None) if result else None
        interrupts = behind is not None and ahead == behind + 1
        if result and section.caption and (interrupts or _CALLOUT.fullmatch(section.heading)):
            result[-1].units += [section.caption, *section.units]
        else:
            result.append(section)
    return result


def role_of(heading: str) -> Role | None:
    name = heading.strip(" :?#").lower()
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, name)), None)


class _Reader:
    def __init__(self) -> None:
        self.sections: list[Section] = []
        self._last: Passage | None = None
        self._header: Unit | None = None

    def read(self, passage: Passage) -> None:
        self._enter(passage)
        hidden = [comment.span() for comment in _COMMENT.finditer(passage.text)]
        spans, tainted = split(passage.text), -1
        for before, span in zip([None, *spans], spans, strict=False):
            plain = _plain(span)
            if span.kind != "code" and any(start <= span.start < end for start, end in hidden):
                continue
            if gives_orders(plain) or span.block == tainted:
                # What follows an order in its paragraph is the rest of the order.
                tainted = span.block if span.kind == "sentence" else -1
            elif re.search(r"[^\W_]", plain) or "://" in span.text:
                self._place(Unit(passage, span, plain), opens=before is None or before.block != span.block)
        self._last = passage

    def _enter(self, passage: Passage) -> None:
        last, path = self._last, passage.section.split(PATH)
        if last and passage.position == last.position + 1:
            seen = {section.heading for section in self.sections if section.inline}
            if passage.section in (last.section, "") or path[-1] in seen:
                return
        role = next(filter(None, [role_of(path[-1]), *(role_of(part) is Role.FIX and Role.FIX for part in path)]), None)
        self.sections.append(Section(path[-1], passage.section, role or Role.BODY, inline=passage.section.isupper()))
        self._header = None

    def _place(self, unit: Unit, *, opens: bool) -> None:
        current, text = self.sections[-1], unit.span.text
        if unit.kind == "row":
            self._place_row(unit)
            return
        self._header = None
        is_question = opens and unit.kind == "sentence" and unit.plain.endswith("?") and _fills_line(unit)
        if unit.kind == "heading" and not text.startswith("#") and _is_announced(current) and not role_of(unit.plain):
            current.units.append(_as_sentence(unit))  # a command in capitals
        elif unit.kind == "heading" or (unit.kind == "sentence" and text.isupper() and role_of(unit.plain)):
            self._open(unit, unit.plain, role_of(unit.plain) or Role.BODY)
            if not text.startswith("#") and not role_of(unit.plain):
                self.sections[-1].caption = _as_sentence(unit)
        elif is_question and current.role in (Role.BODY, Role.ASIDE) and not _is_announced(current):
            self._open(unit, unit.plain, Role.BODY)
        elif unit.kind == "sentence" and (label := _LABEL.match(text)) and (role := _label_role(label[1])):
            self._open(unit, label[1], role)
            if rest := text[label.end() :]:
                span = replace(unit.span, start=unit.span.end - len(rest), text=rest)
                self.sections[-1].units.append(Unit(unit.passage, span, _plain(span)))
        elif not _is_title(unit):
            if current.role in (Role.PROBLEM, Role.CAUSE) and _FIX_CUE.match(unit.plain):
                self._open(unit, "", Role.FIX)
            self.sections[-1].units += _pieces(unit)

    def _place_row(self, unit: Unit) -> None:
        below = unit.passage.text[unit.span.end :].lstrip().partition("\n")[0]
        if re.fullmatch(r"[\s|:]*-[-\s|:]*", below):
            self._header = unit
        else:
            self.sections[-1].units.append(replace(unit, header=self._header))

    def _open(self, unit: Unit, heading: str, role: Role) -> None:
        self.sections.append(Section(heading, unit.passage.section, role, inline=True))


def _label_role(label: str) -> Role | None:
    """Only the labels that cannot be a line of a log or a form, as "Error:" and "Reason:" can."""
    role = {"Q": Role.PROBLEM, "A": Role.FIX}.get(label) or role_of(label)
    return None if role is Role.ASIDE or label.lower() in ("error", "reason") else role


def _plain(span: Span) -> str:
    mark = LIST_MARK.match(span.text) if span.kind == "step" else None
    return " ".join(_ADDRESS.sub(" ", unmarked(span.text[mark.end() if mark else 0 :])).split())


def _as_sentence(unit: Unit) -> Unit:
    return replace(unit, span=replace(unit.span, kind="sentence"))


def _is_blank(section: Section) -> bool:
    """A template's "Workarounds: None"."""
    only = section.units[0].plain if len(section.units) == 1 and section.role is not Role.BODY else ""
    return only.lower().rstrip(".") in ("none", "none known", "n/a", "unknown")


def _is_announced(section: Section) -> bool:
    return bool(section.units) and section.units[-1].leads_in


def _fills_line(unit: Unit) -> bool:
    return not unit.passage.text[unit.span.end :].partition("\n")[0].strip()


def _is_title(unit: Unit) -> bool:
    """Exported pages often begin with their own title."""
    passage = unit.passage
    if passage.position or unit.span.block or not passage.title or unit.kind != "sentence":
        return False
    line, _, rest = passage.text.strip().partition("\n")
    is_sentence = line.rstrip().endswith((".", ":")) or wraps(line, rest)
    return bool(rest) and unit.span.start < len(line) and line.startswith(passage.title) and not is_sentence


def _pieces(unit: Unit) -> list[Unit]:
    if unit.kind != "step" or len(unit.span.text) <= LONGEST_ITEM:
        return [unit]
    whole, pieces = unit.span, []
    for start, end in sentence_bounds(whole.text):
        text = whole.text[start:end].strip()
        first = whole.start + whole.text.index(text, start)
        span = Span(first, first + len(text), text, "sentence" if start else "step", whole.block)
        pieces.append(Unit(unit.passage, span, _plain(span)))
    return pieces
