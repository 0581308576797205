"""Whether each number of a claim is in the evidence, with the same unit, and said of the same thing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from agent.text.numerals import MONTHS, UNITS, Number, numbers
from agent.text.terms import COMMON, stem, terms
from agent.verification.identifiers import without_literals

_CLAUSE_BREAK = re.compile(r"[,;] | \| | (?:and|but|while|whereas) ")
_PERIOD = re.compile(r"\b(?:(half)(?: an?)?|an?|per|each|every) (minute|hour|day|week|month|year)\b", re.IGNORECASE)
_SCALES: dict[str, dict[str, float]] = {
    "second": {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800},
    "month": {"month": 1, "year": 12},
    "metre": {"millimetre": 0.001, "centimetre": 0.01, "metre": 1, "kilometre": 1000},
    "gram": {"gram": 1, "kilogram": 1000},
}
"""A month is no fixed number of days, so the two are never equal."""
_ORDINAL_NAMES = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_ORDINALS = {str(number): name for number, name in enumerate(_ORDINAL_NAMES.split(), 1)}
_SIZES = {unit: (base, size) for base, sizes in _SCALES.items() for unit, size in sizes.items()}


@dataclass(frozen=True, slots=True)
class _Mention:
    number: Number
    topic: frozenset[str]
    """What it is said of."""

    @property
    def kind(self) -> str:
        counted = self.number.counted
        return self.number.unit or (stem(counted) if counted and counted not in COMMON else "")


def in_units_of(claim: str, evidence: str) -> str:
    """The claim with each quantity as the evidence gives it: "14 days" for "two weeks"."""
    known = {size: (text, unit) for text, unit, size in _quantities(evidence)}
    for text, unit, size in _quantities(claim):
        if size in known and known[size][1] != unit:
            claim = re.sub(rf"(?<![\w.]){re.escape(text)}\b", known[size][0], claim)
    return claim


def _quantities(text: str) -> Iterator[tuple[str, str, tuple[str, Decimal]]]:
    """The words, unit and size of each. "Business days" are left out, as they convert to nothing."""
    found = [(each[0], each[2].lower(), "0.5" if each[1] else "1") for each in _PERIOD.finditer(text)]
    for number in numbers(text):
        unit = re.compile(r"[ -]?([a-z]+)").match(text, number.end)
        if unit and unit[1] in UNITS and number.value.count(".") < 2 and "," not in number.value:
            found.append((text[number.start : unit.end()], UNITS[unit[1]], number.value))
    for words, name, value in found:
        if name in _SIZES:
            yield words, name, (_SIZES[name][0], Decimal(value) * Decimal(str(_SIZES[name][1])))


def misstated(claim: str, sentences: Sequence[str], *, foreign: bool, same_language: bool) -> str | None:
    """What is wrong with the first number that is wrong."""
    text = without_literals(claim)
    said = [each for each in _mentions(text, foreign, inherit=False) if not _is_a_manner_of_speech(each.number)]
    if not said and not _PERIOD.search(text):
        return None
    known = _distinct(each for line in sentences for each in _mentions(without_literals(line), foreign, inherit=True))
    evidence = " ".join(sentences)
    for mention in _distinct(said):
        number = mention.number
        shown = "-" * number.value.startswith("-") + text[number.start : number.end]
        same = [each for each in known if each.number.readings & number.readings]
        alike = [each for each in known if mention.kind and each.kind == mention.kind]
        rivals = [each for each in alike if not each.number.readings & number.readings]
        if not same:
            if not _is_given_otherwise(number, shown, evidence, bool(rivals)):
                return f"{shown} is not in the evidence"
        elif not any(each.kind == mention.kind for each in same):
            other_unit = all(each.number.unit for each in same) and (number.unit or rivals)
            if other_unit or (
                (rivals or (number.spelled and number.unit))
                and all(each.kind for each in same)
                and (same_language or number.unit)
            ):
                return f"{shown} counts something else in the evidence"
        elif same_language and _belongs_to_a_rival(mention, same, rivals):
            return f"{shown} is said of something else in the evidence"
    return _changed_period(text, evidence) if same_language else None


def _mentions(sentence: str, foreign: bool, *, inherit: bool) -> Iterator[_Mention]:
    """A clause without a number belongs to them all. In "125% of the rate, and 150% on Sundays", so does the rate."""
    found = numbers(sentence, foreign=foreign)
    if not found:
        return
    edges = [0, *(mark.end() for mark in _CLAUSE_BREAK.finditer(sentence)), len(sentence)]
    clauses = [(start, end, _topic(sentence[start:end])) for start, end in pairwise(edges)]
    is_row = " | " in sentence
    for number in found:
        others = [each.start for each in found if each.value != number.value and each.unit == number.unit]
        topic: set[str] = set()
        for start, end, words in clauses:
            own = start <= number.start < end
            free = not any(start <= other < end for other in others)
            if own or (start == 0 if is_row else free or (inherit and end <= number.start)):
                topic |= words
        yield _Mention(number, frozenset(topic))


def _distinct(mentions: Iterable[_Mention]) -> list[_Mention]:
    return list({(each.number.readings, each.kind, each.topic): each for each in mentions}.values())


def _topic(clause: str) -> set[str]:
    return {term for term in terms(clause) if not numbers(term)}


def _is_a_manner_of_speech(number: Number) -> bool:
    """As in "one of them" and "once it is done"."""
    return number.spelled and number.value == "1" and not number.unit


def _is_given_otherwise(number: Number, shown: str, evidence: str, has_rivals: bool) -> bool:
    if number.unit:
        return number.value == "1" and number.unit in {name for _, name in _PERIOD.findall(evidence.lower())}
    if re.search(rf"(?<![\d.,])(?<![A-Z]-){re.escape(shown)}(?![.,]?\d)", evidence) and shown == number.value:
        return not has_rivals  # inside a name, as in "RHEL7"
    if number.counted in ("st", "nd", "rd", "th") and number.value in _ORDINALS:
        return _ORDINALS[number.value] in evidence.lower()
    if number.counted[:1] == "월":  # Korean numbers its months
        return any(month in evidence for n, month in enumerate(MONTHS, 1) if str(n) == number.value)
    return not has_rivals and number.spelled and len(number.value) == 1  # a count of what the evidence lists


def _belongs_to_a_rival(mention: _Mention, same: Sequence[_Mention], rivals: Sequence[_Mention]) -> bool:
    """Another number of its kind has everything that the claim says of this one, and more."""
    own = [mention.topic & each.topic for each in same]
    theirs = [mention.topic & each.topic for each in rivals]
    return any(len(more) >= 0.6 * len(mention.topic) and all(shared < more for shared in own) for more in theirs)


def _changed_period(claim: str, evidence: str) -> str | None:
    """Such as 4 euros a year for 4 euros a month, or "an hour" for 90 minutes."""
    singulars = re.findall(r"\b[a-z]*[a-rt-z]\b", evidence.lower().replace("annual", "year "))
    named = {UNITS.get(word) for word in singulars}
    for period in _PERIOD.finditer(claim):
        is_missing = period[0].lower() not in evidence.lower() if period[1] else period[2].lower() not in named
        if is_missing and any(_quantities(evidence)):
            return f'"{period[0]}" is not in the evidence'
    return None
