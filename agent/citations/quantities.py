"""Whether each number of a claim is in the evidence, with the same unit, and said of the same thing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent.citations.literals import without_literals
from agent.citations.numerals import UNITS, Number, implied, numbers
from agent.text.terms import COMMON, stem, terms

_CLAUSE_BREAK = re.compile(r"[,;] | \| | (?:and|but|while|whereas) ")
_DURATIONS = frozenset(("second", "minute", "hour", "day", "week", "month", "year"))
_MONTH = re.compile(r"\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:r?uary|ch|il|e|y|ust|t|[a-z]*ber)?\b")
_PERIOD = re.compile(r"\b(?:a|an|per|each|every|the next) (second|minute|hour|day|week|month|year|kilomet..|mile)\b")


@dataclass(frozen=True, slots=True)
class _Mention:
    number: Number
    topic: frozenset[str]
    """What it is said of."""

    @property
    def kind(self) -> str:
        counted = self.number.counted
        return self.number.unit or (stem(counted) if counted and counted not in COMMON else "")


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
            if other_unit or (rivals and all(each.kind for each in same) and (same_language or number.unit)):
                return f"{shown} counts something else in the evidence"
        elif same_language and _belongs_to_a_rival(mention, same, rivals + _other_durations(mention, known)):
            return f"{shown} is said of something else in the evidence"
    return _changed_period(text, evidence) or _changed_month(text, evidence) if same_language else None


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
        return number.value == "1" and number.unit in {UNITS.get(name) for name in _PERIOD.findall(evidence.lower())}
    if re.search(rf"(?<![\d.,])(?<![A-Z]-){re.escape(shown)}(?![.,]?\d)", evidence) and shown == number.value:
        return not has_rivals  # inside a name, as in "RHEL7"
    return not has_rivals and (number.spelled or number.counted[:1] == "월") and number.value in implied(evidence)


def _other_durations(mention: _Mention, known: Sequence[_Mention]) -> list[_Mention]:
    others = _DURATIONS - {mention.kind} if mention.kind in _DURATIONS else frozenset()
    return [each for each in known if each.kind in others]


def _belongs_to_a_rival(mention: _Mention, same: Sequence[_Mention], rivals: Sequence[_Mention]) -> bool:
    """Another number of its kind has everything that the claim says of this one, and more."""
    own = [mention.topic & each.topic for each in same]
    theirs = [mention.topic & each.topic for each in rivals]
    return any(len(more) >= 0.6 * len(mention.topic) and all(shared < more for shared in own) for more in theirs)


def _changed_period(claim: str, evidence: str) -> str | None:
    """Such as 4 euros a year for 4 euros a month."""
    periods = _PERIOD.findall(evidence.lower())
    named = {UNITS.get(word) for word in re.findall(r"[a-z]+", evidence.lower().replace("annual", "year "))}
    for period in _PERIOD.finditer(claim.lower()):
        if periods and UNITS.get(period[1]) not in named:
            return f'"{period[0]}" is not in the evidence'
    return None


def _changed_month(claim: str, evidence: str) -> str | None:
    months = set(_MONTH.findall(evidence.title()))
    is_in_digits = re.search(r"\d[-/]\d\d?[-/]\d", evidence)
    for month in _MONTH.finditer(claim, 1):
        if months and month[1] not in months and not is_in_digits:
            return f"{month[0]} is not in the evidence"
    return None
