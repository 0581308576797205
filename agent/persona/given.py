"""Which of a customer's traits the user gave. The model proposes them; only the user's own words count."""

import re
from collections.abc import Collection, Mapping

from agent.persona.state import TRAITS, Customer, Traits
from agent.text.terms import terms

_AGE = re.compile(
    r"""(?<!depuis\ )\b(\d{1,3})(?:[ -]?(?:(?:years?|yrs?)[ -]old\b|y/?o\b|ans\b(?!\ d['’]))|\ ?[살세])
    |\b(?:aged?|age\ (?:to|of|is)|(?:make|turn)\ (?:her|him|them)|s?he(?:['’]s|\ is|\ was|\ were|\ should\ be)|who\ is)
        :?\ (\d{1,3})\b(?=\s*(?:$|[,.;!?]|and\b|instead\b|now\b|with\b|please\b))
    |(?:^|[,(]\ ?)(\d{2})\s*(?:$|[,)])""",
    re.VERBOSE | re.IGNORECASE,
)
_DECADE = re.compile(r"\b(?:her|his|their) (?:early |mid[ -]|late )?([1-9]0)['’]?s\b|([1-9]0)대", re.IGNORECASE)
_NOUNS = {
    "female": r"\b(?:female|woman|women|girl|lady|mother|mom|mum|grandmother|widow|femme|mère)\b|여성|여자|엄마|할머니",
    "male": r"\b(?:male|man|men|boy|guy|father|dad|grandfather|widower|homme|père)\b|남성|남자|아빠|할아버지",
}
_PRONOUNS = {"female": r"\b(?:she|her|elle)\b|그녀", "male": r"\b(?:he|his|him)\b"}
_SOMEBODY_ELSE = re.compile(
    r"(?<!make )\b(?:her|his|their|son|sa|(?:for|of|with|to|has) an?) (?:(?!an? )\w+ |\d+[ -]years?[ -]old )?$", re.I
)

_ORDERING = frozenset(terms("make change set turn move age aged years old job location instead now actually ok"))

WORDED = ("job", "location", "interest", "hobby")


def stated(text: str, proposed: Mapping[str, str], *, is_change: bool) -> Traits:
    """The traits that the text gives. In "make her a man" the pronoun is the old sex, so a change ignores it."""
    traits: Traits = {}
    for name in WORDED:
        value = proposed.get(name, "")
        if is_in(value, text) and value not in traits.values():
            traits[name] = value
    ages = (int(next(filter(None, match.groups()))) for match in _AGE.finditer(text) if _is_theirs(match))
    if age := next((age for age in ages if 0 < age <= 120), None):
        traits["age"] = age
    if sex := _sex(text, _NOUNS) or (None if is_change else _sex(text, _PRONOUNS)):
        traits["sex"] = sex
    return traits


def settled(
    proposed: Traits, given: Traits, text: str, before: Customer | None, changed: Collection[str]
) -> tuple[Traits, list[str]]:
    """The customer's traits, and the names of those that the user gave.

    What was given overrules the model. A revision keeps every trait that the change does not touch.
    """
    traits, names = dict(proposed), set(given)
    echoed = {name for name in WORDED if is_in(str(proposed[name]), text) and proposed[name] not in given.values()}
    names |= echoed
    if before:
        # A small model calls every field changed, so it is heard only when the change says more than was understood.
        says_more = set(terms(text)) - set(terms(" ".join(map(str, given.values())))) - _ORDERING
        kept = set(TRAITS) - names - ({*changed, "info"} if says_more else set())
        traits |= {name: before["traits"][name] for name in kept}
        names |= {name for name in before["given"] if traits[name] == before["traits"][name]}
    if "age" not in given and (decade := _DECADE.search(text)):
        traits["age"] = int(decade[1] or decade[2]) + int(proposed["age"]) % 10
        names.add("age")
    return traits | given, [name for name in TRAITS if name in names]


def with_age(story: str, old: str | int, new: str | int) -> str:
    """For a rewritten story in which the model left the age as it was."""
    return (
        story if re.search(rf"(?<!\d){new}(?!\d)", story) else re.sub(rf"(?<!\d){old}(?!\d)", str(new), story, count=1)
    )


def is_in(value: str, text: str) -> bool:
    wanted = set(terms(value))
    return bool(wanted) and wanted <= set(terms(text))


def _sex(text: str, words: Mapping[str, str]) -> str | None:
    found = [
        (match.start(), sex)
        for sex, pattern in words.items()
        for match in re.finditer(pattern, text, re.IGNORECASE)
        if _is_theirs(match)
    ]
    return min(found)[1] if found else None


def _is_theirs(match: re.Match[str]) -> bool:
    """Not in "shops for her father" or "has a 5-year-old boy"."""
    return not _SOMEBODY_ELSE.search(match.string[: match.start()])
