"""Which editions a question means: the current ones, unless it names another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.evidence import Passage
from agent.knowledge.store import Edition

_NUMBER = re.compile(r"\d+(?:\.\d+)*")


@dataclass(frozen=True, slots=True)
class Preference:
    question: str
    """Without the edition's name, which the passages themselves seldom hold."""
    passed_over: frozenset[tuple[str, str]] = frozenset()
    """The collection and name of each source whose edition is not meant."""

    def passes_over(self, passage: Passage) -> bool:
        return (passage.collection, passage.source) in self.passed_over

    def without_twins(self, passages: Sequence[Passage]) -> list[Passage]:
        """Another edition's section gives way to the same section of the edition that is meant."""
        meant = {place for p in passages if p.edition and not self.passes_over(p) for place in _places(p)}
        return [p for p in passages if not (self.passes_over(p) and meant.intersection(_places(p)))]


def preference(editions: Sequence[Edition], question: str, earlier: Sequence[str] = ()) -> Preference:
    """`earlier` holds the asker's other messages, the latest first: an edition named once stays meant."""
    naming = ([edition for edition in editions if _mention(edition).search(text)] for text in (question, *earlier))
    named = next(filter(None, naming), [])
    looking_back = {edition.collection for edition in named if not edition.current}
    passed_over = frozenset(
        (edition.collection, edition.source)
        for edition in editions
        if edition not in named and (not edition.current or edition.collection in looking_back)
    )
    bare = question
    for edition in named:
        bare = _mention(edition).sub(" ", bare)
    return Preference(bare if any(map(str.isalpha, bare)) else question, passed_over)


def _mention(edition: Edition) -> re.Pattern[str]:
    """The label, or its number where that reads as a version: "version 2", "v2.3", "2026", "Tauri 2", not "2 days"."""
    label = edition.label.strip()
    forms = [] if label.isdecimal() else [r"\s+".join(map(re.escape, label.split())) + r"(?:\.[\dx]+)*"]
    if match := _NUMBER.search(label):
        number = re.escape(match[0].removesuffix(".0")) + r"(?:\.[\dx]+)*"
        unmistakable = re.fullmatch(r"(?:19|20)\d\d|\d+\.\d.*", match[0])
        forms.append(rf"(?:v|(?:version|release|edition)\s+v?){number}")
        forms.append(re.escape(match[0]) if unmistakable else rf"(?:in|on|for|with|using) (?-i:[A-Z])\w+ {number}")
    return re.compile(rf"(?<![\w.])(?:{'|'.join(forms)})(?!\w)", re.IGNORECASE)


def _places(passage: Passage) -> list[tuple[str, str, str]]:
    return [(passage.collection, name, passage.section) for name in (passage.document, passage.title) if name]
