"""Conditions, roles and dates that the evidence attaches to a statement, and that a claim leaves out.

An entailment model takes "logs are kept" to follow from "on this plan, logs are kept", and cannot tell a condition from
a detail. So grammar finds the phrases that narrow a sentence, and the model is asked only what their nouns name.
"""

import calendar
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from agent.providers.entailment import Entailment
from agent.text.numerals import numbers
from agent.text.terms import COMMON, terms, words
from agent.verification.overlap import names
from agent.verification.weights import PROBES

Narrows = Literal["always", "people", "region", "website"]
"""Whether a phrase narrows its statement, or the probe that decides."""

_CONJUNCTIONS = (
    "(?<!even )if|unless|provided(?= (?:that|the|your?|it|they) )|(?:as|so) long as|assuming|^where|^should|^as an?"
    "|in the event|in case|subject to|except|excluding|until|while|during|when(?:ever)?|(?<!at )once(?! an? | per )"
)
_TIMES = "from|since|as of|starting|beginning|effective|through|after|before|prior to|within|between|by"
_PREPOSITIONS = "on|in|for|with|under|outside|to"
_AUXILIARIES = r"can|cannot|may|must|should|will|is|are|ha(?:s|ve)|do(?:es)?|\w+n't"
_LIMIT = r"\b(?:\w+ than|over|above|under|below|at least) \W?\d"

_STATEMENT_END = re.compile(
    r"^\w+[,:] |^Note that |; |, (?:and|or|so|while|whereas|which) |,? (?:because|but(?! only)) "
)
_PHRASE = re.compile(  # a whole clause, or the preposition of a phrase
    rf"\b(?P<only>only )?(?:(?P<clause>{_CONJUNCTIONS}) (?P<words>.+?)(?=[,:] |[()]|\.?$)"
    rf"|(?P<time>{_TIMES}) |(?P<preposition>{_PREPOSITIONS}) )",
    re.IGNORECASE,
)
_NOUN_END = re.compile(
    rf"[,:] |[()]|\.?$| (?:{_CONJUNCTIONS}|{_TIMES}|{_PREPOSITIONS}|{_AUXILIARIES}|who|that|only)\b"
    rf"|(?<![Oo]nly) (?:an?|the) |(?:(?<=[a-z][^su']s)|(?<=taff)) (?!{_LIMIT}|and |or )"
)
_AFTER_SUBJECT = re.compile(  # a relative clause, an auxiliary, or after a plural what may be a verb
    rf"(?P<relative> (?:who|whose|that|(?<=[sf] )with|working) \S+(?: (?!{_AUXILIARIES})\S+){{0,3}})"
    rf"| (?:{_AUXILIARIES})\b|(?<=[sf]) (?!(?:an?|the|of|{_TIMES}|{_PREPOSITIONS}) )"
)
_NAMED = re.compile(
    r"[A-Z]\S*(?: (?:and|or|of|[^a-z ]\S*)(?!\S))*(?: \S+)?"
)  # a name, and the word that it may qualify
_ONLY = re.compile(r"(?<=\()([^()]+) only(?=\))")
_WISH = re.compile(r"you(?:'d| \w+)? (?:want|wish|like|prefer|need to)\b|(?:possible|necessary|needed|prompted)$")

_SCOPES = frozenset(terms("plan tier edition subscription licence license version platform app region country role"))
_DETAIL_NOUNS = """page screen menu tab dialog window panel sidebar section field file folder
example instance addition general fact particular practice order details reasons purposes default"""
_DETAILS = frozenset(_DETAIL_NOUNS.split())
"""A place on the screen, or a turn of speech. Not stems: "Windows" and "orders" can narrow."""
_QUANTIFIERS = ("all ", "any ", "each ", "every ", "most ", "some ", "this ", "that ", "these ")
_EVERYONE = frozenset(terms("user customer employee staff people team member company only all every most time"))
_ADJECTIVE_ENDINGS = ("ed", "ly", "ive", "al", "ate", "ble", "ent", "ic", "ary")
_CALENDAR = frozenset((*calendar.month_name[1:], *calendar.day_name))


@dataclass(frozen=True, slots=True)
class Condition:
    text: str
    key: frozenset[str]
    """The terms that tell it from its alternatives: "Enterprise", and not "plan"."""
    narrows: Narrows = "always"
    noun: str = ""
    """What a probe asks about."""
    after: frozenset[str] = frozenset()
    """The terms that a trailing phrase follows, and so bears on. Empty when it bears on the whole statement."""


def unstated(claim: str, sentences: Sequence[str], thread: Set[str]) -> list[Condition]:
    """The conditions on what the claim repeats, of which neither it nor the thread has the terms."""
    said = {*terms(claim, without=()), *(each.value for each in numbers(claim))}
    statements = [(set(terms(text)), text, conditions) for text, conditions in _statements(sentences)]
    found: list[Condition] = []
    left, least = said, 1
    while statements:  # a claim may join several
        held, text, conditions = max(statements, key=lambda each: (len(left & each[0]), -len(each[0])))
        if len(left & held) < least:
            break
        left, least = left - held, 2
        conditions = [each for each in conditions if each.key and (not each.after or said & each.after)]
        for each in conditions:
            text = text.replace(each.text, "")
        core = set(terms(text))
        if said & core and (len(said & core) >= len(core) / 2 or len(said & held) >= len(set(terms(claim))) / 2):
            found += [each for each in conditions if not _is_stated(each.key - core or each.key, said, thread)]
    return found


async def is_dropped(condition: Condition, rewordings: Sequence[str], entailment: Entailment) -> bool:
    """Whether it narrows anything, and none of the texts says it in other words. With no model, it is dropped."""
    if condition.narrows != "always" and not await PROBES[condition.narrows].narrows(entailment, condition.noun):
        return False
    for text in rewordings:
        if (await entailment.odds(text, condition.text) or 0) > 0:
            return False
    return True


def _is_stated(key: Set[str], said: Set[str], thread: Set[str]) -> bool:
    """One term in the claim is enough, but a long thread has one term of a clause by chance."""
    if key & said and (figures := set(filter(str.isdigit, key))) and figures.isdisjoint(said | thread):
        return False  # "if you cancel", for "if you cancel within 21 days"
    is_shortened = any(len(term) > 2 and each.startswith(term) for term in said - COMMON for each in key)  # "admin"
    return bool(key & said) or is_shortened or len(key & thread) >= len(key) / 3


def _statements(sentences: Sequence[str]) -> Iterator[tuple[str, list[Condition]]]:
    """Each with its conditions: also those that open its sentence, its row, or the line that introduces its list."""
    introduction: list[Condition] = []
    for sentence in sentences:
        if " | " in sentence:
            column, _, label = sentence.partition(" | ")[0].partition(": ")
            is_scope = _SCOPES.intersection(terms(column))
            yield sentence, [*introduction, Condition(f"{column}: {label}", _key(label if is_scope else ""))]
            continue
        opening = introduction
        for text in _STATEMENT_END.split(sentence):
            start, phrases = _phrases(text)
            opening = [each for each in phrases if not each.after] or opening
            yield text, [*opening, *(each for each in phrases if each.after), *_subject(text[start:])]
        introduction = opening if sentence.endswith(":") else []


def _phrases(text: str) -> tuple[int, list[Condition]]:
    """Where the main clause starts, and each clause or prepositional phrase that may narrow it."""
    start, found = 0, [Condition(aside[0], _key(aside[1])) for aside in _ONLY.finditer(text)]
    for phrase in _PHRASE.finditer(text):
        noun, is_fronted = "" if phrase["clause"] else _noun(text[phrase.end() :]), phrase.start() == start
        noun = named[0] if (named := _NAMED.match(noun)) else noun
        before = text[start : phrase.start()]
        if is_fronted and ", " in text[start:]:
            start = text.index(", ", start) + 2
        if narrows := _narrows(phrase, noun, is_fronted, text[start:]):
            key = frozenset(terms(phrase["words"])) if phrase["clause"] else _key(f"a {noun}")
            after = terms(before.rpartition(" and ")[2])[-2:] if terms(before)[1:] else ()
            found.append(Condition(phrase[0] + noun, key, narrows, noun, frozenset(after)))
    return start, found


def _narrows(phrase: re.Match[str], noun: str, is_fronted: bool, main: str) -> Narrows | None:
    """None for a detail, a wish ("if you want to") or a step's place in a procedure ("when you are done, press")."""
    word = (phrase["clause"] or phrase["time"] or phrase["preposition"]).lower()
    if phrase["only"]:
        return "always"
    if phrase["clause"]:
        return None if _WISH.match(phrase["words"]) or (word in ("when", "once") and not _subject(main)) else "always"
    if noun.startswith(_QUANTIFIERS) or _DETAILS.intersection(words(noun)):
        return None
    if phrase["time"]:
        is_deadline = is_fronted and word in ("after", "before") and " can " in main
        if is_deadline or numbers(noun) or _CALENDAR.intersection(noun.split()):
            return "always"
    elif word != "to" and (is_fronted or _is_scope(noun)):
        return "always"
    if is_fronted or noun.startswith(("the ", "your ", "our ", "its ", "their ")):
        return None
    if word in ("on", "in", "outside") and names(f"a {noun}"):
        is_availability = phrase.string.endswith(("available ", "supported "), 0, phrase.start())
        return "always" if is_availability else "website" if word == "on" else "region"
    if word == "on" and noun.endswith("s"):  # "on public holidays"
        return "always"
    return "people" if word in ("for", "to", "by") and (noun.endswith("s") or noun.startswith(("a ", "an "))) else None


def _subject(text: str) -> list[Condition]:
    """Who or what the statement is about, where a claim could say it of more: "staff" for "full-time staff"."""
    noun = _noun(text)
    following = _AFTER_SUBJECT.match(text, len(noun))
    if not following or len(noun.split()) > 5 or _PHRASE.match(text):
        return []
    relative, (qualifiers, _, head) = following["relative"] or "", noun.rpartition(" ")
    is_sure = noun.lower().startswith("only ") or _is_scope(noun)
    found = [
        Condition(noun + relative, frozenset(terms(relative))),
        Condition(noun, _key(noun), "always" if is_sure else "people", noun),
    ]
    if not {"the", "and", "or"}.intersection(words(qualifiers)):
        narrows: Narrows = "always" if is_sure or qualifiers.endswith(_ADJECTIVE_ENDINGS) else "people"
        found.append(Condition(noun, _key(qualifiers), narrows, noun, after=frozenset(terms(head))))
    return found


def _is_scope(noun: str) -> bool:
    """As "the free tier" and "files over 2 GB" are, and "every plan" is not."""
    is_limited = _SCOPES.intersection(terms(noun)) or re.search(_LIMIT, noun)
    return bool(is_limited) and not noun.lower().startswith(_QUANTIFIERS)


def _noun(text: str) -> str:
    """The noun phrase that opens it: up to the next grammar word, or to its plural."""
    return _NOUN_END.split(text, maxsplit=1)[0]


def _key(noun: str) -> frozenset[str]:
    """Its names and figures, or else its terms."""
    telling = {*names(noun), *(each.value for each in numbers(noun))}
    return frozenset(telling - _SCOPES or set(terms(noun)) - _SCOPES - _EVERYONE)
