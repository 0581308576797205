"""Whether each number of a claim is in the evidence, with the same unit, and said of the same thing."""

import calendar
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from agent.text.numerals import UNITS, Number, numbers, ordinals, size
from agent.text.terms import terms, words
from agent.verification.identifiers import without_identifiers

_CLAUSE_BREAK = re.compile(r"[,;] | \| | (?:and|but|while|whereas) ")
_PERIOD = re.compile(r"\b(?:(half)(?: an?)?|an?|per|each|every) (minute|hour|day|week|month|year)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Mention:
    readings: frozenset[str]
    unit: str
    kind: str
    """Its unit, or else the stem of what it counts."""
    topic: frozenset[str]
    """What it is said of."""


def in_units_of(claims: Sequence[str], language: str, evidence: str, evidence_language: str) -> Iterator[str]:
    """Each sentence of a claim with its quantities as the evidence gives them: "14 days" for "two weeks"."""
    known = {amount: (evidence[place], unit) for place, unit, amount in _quantities(evidence, evidence_language)}
    for claim in claims:
        for place, unit, amount in sorted(_quantities(claim, language), key=lambda each: -each[0].start):
            if amount in known and known[amount][1] != unit:
                claim = claim[: place.start] + known[amount][0] + claim[place.stop :]
        yield claim


def _quantities(text: str, language: str = "en") -> Iterator[tuple[slice, str, tuple[Decimal, str] | None]]:
    """The place, unit and size of each. "Business days" are left out, as they convert to nothing."""
    for period in _PERIOD.finditer(text):
        yield slice(*period.span()), period[2].lower(), size("0.5" if period[1] else "1", period[2].lower())
    lowered = text.lower()
    for number in numbers(text, language):
        unit = "".join(words(text[number.end : number.end + 15])[:1])
        if UNITS.get(unit) == number.unit and (amount := size(number.value, number.unit)):
            yield slice(number.start, lowered.find(unit, number.end) + len(unit)), number.unit, amount


def misstated(claims: Sequence[str], language: str, sentences: Sequence[str], evidence_language: str) -> str | None:
    """What is wrong with the first number that is wrong in the sentences of a claim."""
    claims, evidence = list(map(without_identifiers, claims)), " ".join(sentences)
    said = [[each for each in _mentions(claim, language) if not each[0].is_pronoun] for claim in claims]
    lines = map(without_identifiers, sentences if any(said) else ())
    known = {mention for line in lines for _, mention in _mentions(line, evidence_language)}
    is_comparable = language == evidence_language
    for claim, own in zip(claims, said, strict=True):
        for number, mention in own:
            shown = "-" * number.value.startswith("-") + claim[number.start : number.end]
            same = {each for each in known if each.readings & number.readings}
            rivals = [each for each in known if mention.kind and each.kind == mention.kind and each not in same]
            if not same:
                if not _is_given_otherwise(number, evidence, evidence_language, bool(rivals)):
                    return f"{shown} is not in the evidence"
            elif all(each.kind != mention.kind for each in same):
                if (number.unit and all(each.unit for each in same)) or (rivals and all(each.kind for each in same)):
                    return f"{shown} counts something else in the evidence"
            elif is_comparable and _belongs_to_a_rival(mention, same, rivals):
                return f"{shown} is said of something else in the evidence"
        if is_comparable and (fault := _changed_period(claim, evidence)):
            return fault
    return None


def _mentions(sentence: str, language: str) -> Iterator[tuple[Number, _Mention]]:
    """A clause without a number belongs to them all."""
    if not (found := numbers(sentence, language)):
        return
    edges = [0, *(mark.end() for mark in _CLAUSE_BREAK.finditer(sentence)), len(sentence)]
    topics = [_topic(sentence[start:end]) for start, end in pairwise(edges)]
    places = [bisect_right(edges, number.start) - 1 for number in found]
    values: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))  # by unit, then by clause
    for number, place in zip(found, places, strict=True):
        values[number.unit][place].add(number.value)
    shared: dict[tuple[str, ...], set[str]] = defaultdict(set)  # by unit, and by the clause's values in that unit
    is_row = " | " in sentence
    for unit, held in values.items():
        for place, said in enumerate(topics[:1] if is_row else topics):
            shared[(unit,) if is_row else (unit, *held[place])] |= said
    for number, place in zip(found, places, strict=True):
        topic = topics[place] | shared[number.unit,] | shared[number.unit, number.value]
        kind = number.unit or "".join(terms(number.counted)[:1])
        yield number, _Mention(number.readings, number.unit, kind, frozenset(topic))


def _topic(clause: str) -> set[str]:
    return {term for term in terms(clause) if not term[0].isdigit()}


def _is_given_otherwise(number: Number, evidence: str, language: str, has_rivals: bool) -> bool:
    if number.unit:
        return number.value == "1" and number.unit in {name for _, name in _PERIOD.findall(evidence.lower())}
    if number.counted in ("st", "nd", "rd", "th"):
        return number.value in map(str, ordinals(evidence, [language]).values())
    if number.counted[:1] == "월":  # Korean numbers its months
        return any(month in evidence for n, month in enumerate(calendar.month_name) if str(n) == number.value != "0")
    is_a_count = number.spelled and len(number.value) == 1  # of what the evidence lists
    # Or it is in a name, as in "RHEL7".
    return not has_rivals and (is_a_count or any(number.value == each.value for each in numbers(evidence)))


def _belongs_to_a_rival(mention: _Mention, same: Set[_Mention], rivals: Sequence[_Mention]) -> bool:
    """Another number of its kind has everything that the claim says of this one, and more."""
    own = {mention.topic & each.topic for each in same}
    theirs = {mention.topic & each.topic for each in rivals}
    return any(len(more) >= 0.6 * len(mention.topic) and all(shared < more for shared in own) for more in theirs)


def _changed_period(claim: str, evidence: str) -> str | None:
    """Such as 4 euros a year for 4 euros a month, or "an hour" for 90 minutes."""
    for period in _PERIOD.finditer(claim):
        named = {UNITS.get(word) for word in words(evidence) if not word.endswith("s")}
        is_missing = period[0].lower() not in evidence.lower() if period[1] else period[2].lower() not in named
        if is_missing and any(_quantities(evidence)):
            return f'"{period[0]}" is not in the evidence'
    return None
