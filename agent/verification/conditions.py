"""Conditions, roles and dates that the evidence attaches to a statement, and that a claim leaves out.

An entailment model takes "logs are kept" to follow from "on this plan, logs are kept". So grammar finds the phrases
that narrow a sentence, and the model is asked only what grammar cannot tell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agent.providers.entailment import Entailment
from agent.text.numerals import MONTHS, numbers
from agent.text.terms import terms
from agent.verification.negation import affirmed
from agent.verification.weights import PROBES

Test = Literal["always", "people", "region", "website"]

_CONJUNCTIONS = (
    r"(?<!even )(?<!as )(?<!ally )(?<!arly )if|unless|"
    r"provided(?= (?:that|the|your?|it|they) )|(?<=, )provid(?:ed|ing)|(?:as|so) long as|"
    r"assuming|on condition|"
    r"^where|^should|^as an?|in the event|in case|"
    r"subject to|except|excluding|until|(?<!even )when(?:ever)?|(?<!at )once(?! an? | per )"
)
_TIMES = r"from|since|as of|starting|beginning|effective|through|after|before|prior to|within|during|between|while|by"
_PREPOSITIONS = r"on|in|for|with|under|outside|to"
_AUXILIARIES = r"can|cannot|may|must|should|will|would|might|is|are|was|were|ha(?:s|ve)|do(?:es)?|\w+n't"
_MONTHS = "|".join(MONTHS)
_LIMIT = r"\b(?:than|over|above|under|below|least) \W?\d"

_MARKER = re.compile(
    rf"\b(?P<only>only )?(?:(?P<clause>{_CONJUNCTIONS})|(?P<time>{_TIMES})|(?P<place>{_PREPOSITIONS})) ", re.I
)
_CLAUSE_END = re.compile(r"[,:](?: (?!\d{4})|$)|\)| [-–—(]|\.?$")
_PHRASE_END = re.compile(rf"{_CLAUSE_END.pattern}| (?:{_CONJUNCTIONS}|{_TIMES}|{_PREPOSITIONS}|{_AUXILIARIES})\b")
_STATEMENT_END = re.compile(
    r"; |, (?:and|or|so|while|whereas|(?=which)|as (?!long|of))\b ?|,? (?:because|but(?! only)) "
)
_CONNECTIVE = re.compile(r"^(?:\w+[,:]|note that|but|(?:for|by) (?:example|default),) ", re.I)
_ASIDE = re.compile(
    r"(?:example|instance|addition|general|fact|particular|short|practice|order|contrast|others?|best|more|further|details|"
    r"this|that|these|some|most|all|any|every|each)\b|.*(?:reason|purpose)s$",
    re.I,
)
_PURPOSE = re.compile(r"you(?:'d| \w+)? (?:want|wish|like|prefer|need to)\b|(?:possible|necessary|needed|prompted)$")
_NAMES = re.compile(r"(?:[a-z]*[A-Z][\w-]*(?: v?\d[\w.+/]*)?(?:,? (?:and |or )?(?=[a-z]*[A-Z]))?)+")
_SUBJECT = re.compile(
    r"(?i:(?:only )?(?:the|an?) .*?(?= \w+s\b))"
    rf"|(?:\S+ ){{0,2}}?(?:\S+[^s']s|[Ss]taff) (?!(?:the|an?|of|{_TIMES}|{_PREPOSITIONS}) )"
)
_ADJECTIVE = re.compile(r"\w+(?:(?:ed|ly|ive|al|ate|ble|ent|ic|ary) |-)")
_STATEMENT = re.compile(rf"(?:you|we|it|they|the|an?|[A-Z]\w*|\w+[^s]s) |.* (?:{_AUXILIARIES}) ")
"""As against an instruction."""
_US = re.compile(r"\bUS\b")
"""In lower case, the country would be lost as a pronoun."""
_DATE = re.compile(rf"\d|\b(?:[A-Z][a-z]+day|{_MONTHS})\b")

_SCOPES = frozenset(
    terms("plan tier edition subscription licence license version platform app region country role approval")
)
_PLACES = frozenset(terms("page screen menu tab dialog window panel sidebar section field file folder"))
_EVERYONE = frozenset(
    terms("user customer employee staff people team everyone anyone company workspace account only all every most")
)


@dataclass(frozen=True, slots=True)
class Condition:
    text: str
    key: frozenset[str]
    """The terms that tell it from its alternatives: "Enterprise", and not "plan"."""
    test: Test = "always"
    """The probe that decides whether it is a condition at all."""
    marker: str = ""
    """The word that introduces it. Empty for a subject or a row's label."""
    is_clause: bool = False
    after: frozenset[str] = frozenset()
    """The terms that a trailing phrase follows, and so bears on. Empty when it bears on the whole statement."""


@dataclass(frozen=True, slots=True)
class _Statement:
    text: str
    terms: frozenset[str]
    inherited: tuple[Condition, ...]
    """Conditions that open its sentence, its row, or the line that introduces its list."""


@dataclass(frozen=True, slots=True)
class Thread:
    """The words of the question and of the whole reply."""

    terms: frozenset[str]
    affirmed: frozenset[str]
    """Someone who is "not on Enterprise" has not stated that condition."""

    @classmethod
    def of(cls, *texts: str) -> "Thread":
        text = ". ".join(texts)
        return cls(_said(text), affirmed(_US.sub("USA", text)))


def unstated(claim: str, sentences: Sequence[str], thread: Thread) -> list[Condition]:
    """The conditions on what the claim repeats, of which neither it nor the thread has the words."""
    said = _said(claim)
    statements = list(_statements(sentences))
    found: list[Condition] = []
    left, least = said, 1
    while (best := max((len(left & each.terms) for each in statements), default=0)) >= least:
        source = min((each for each in statements if len(left & each.terms) == best), key=lambda each: len(each.terms))
        found += _dropped(claim, source, thread)
        left, least = left - source.terms, 2
    return list(dict.fromkeys(found))


async def is_dropped(condition: Condition, rewordings: Sequence[str], entailment: Entailment) -> bool:
    """Whether it narrows anything, and none of the texts says it in other words. With no model, it is dropped."""
    if condition.test != "always":
        phrase = condition.text.partition(" ")[2] if condition.marker and condition.test == "people" else condition.text
        if await PROBES[condition.test].holds(entailment, phrase) is (condition.test == "website"):
            return False
    for text in rewordings:
        if await PROBES["restated"].holds(entailment, text, condition.text):
            return False
    return True


def _statements(sentences: Sequence[str]) -> Iterator[_Statement]:
    introduction: tuple[Condition, ...] = ()
    for sentence in sentences:
        fronted = introduction
        if " | " in sentence:
            column, _, label = sentence.partition(" | ")[0].partition(": ")
            if label and not _SCOPES.isdisjoint(_terms(column)):
                fronted += (Condition(f"{column}: {label}", _key(label)),)
            yield _Statement("", frozenset(_terms(sentence)), fronted)
            continue
        for part in _STATEMENT_END.split(sentence):
            text = _CONNECTIVE.sub("", part)
            own = tuple(each for each in _phrases(text) if not each.after)
            fronted = () if text.startswith("which") else own or fronted
            yield _Statement(text, frozenset(_terms(text)), fronted)
        introduction = fronted if sentence.endswith(":") else ()


def _dropped(claim: str, source: _Statement, thread: Thread) -> list[Condition]:
    said = _said(claim)
    trailing = [each for each in _phrases(source.text) if each.after and (each.is_clause or said & each.after)]
    main = source.text
    for each in (*source.inherited, *trailing):
        main = main.replace(each.text, "")
    core = frozenset(_terms(main)) if source.text else source.terms
    figures = [{each.value for each in numbers(text) if each.unit} for text in (claim, source.text)]
    is_repeated = len(said & core) >= len(core) / 2 or len(said & source.terms) >= len(said) / 2
    if not (said & core and is_repeated) or (all(figures) and figures[0].isdisjoint(figures[1])):
        return []
    conditions = [each for each in (*source.inherited, *trailing, *_subject(source.text, said)) if each.key]
    kept = [each for each in conditions if _is_stated(each, core, said, thread)]
    # Of "30 days on Free and 7 years on Enterprise", one is enough.
    settled = {each.marker for each in kept if each.after}
    # The model has already judged a condition that the claim puts in its own words.
    reworded = any(each.is_clause and each.key - source.terms for each in _phrases(claim))
    return [
        each
        for each in conditions
        if each not in kept and not (reworded if each.is_clause else each.after and each.marker in settled)
    ]


def _phrases(text: str) -> Iterator[Condition]:
    """Each clause or prepositional phrase that may narrow the text."""
    for aside in re.finditer(r"(?<=\()([^()]+) only(?=\))", text):
        yield Condition(aside[0], _key(aside[1]))
    opening = 0  # where the main clause may begin
    for marker in _MARKER.finditer(text):
        rest, word = text[marker.end() :], (marker["clause"] or marker["time"] or marker["place"]).lower()
        is_clause, fronted = bool(marker["clause"]), marker.start() == opening
        body = _CLAUSE_END.split(rest, maxsplit=1)[0]
        if fronted and rest.startswith(",", len(body)):
            opening = marker.end() + len(body) + 2
        elif not is_clause:
            body = _noun_phrase(rest)
        before, main = text[opening : marker.start()], text[opening:]
        if marker["only"]:
            test: Test | None = "always"
        elif is_clause:
            test = "always" if _is_conditional(word, body, main) else None
        else:
            test = None if _ASIDE.match(body) else _test(word, body, before, fronted)
        if test:
            preceding = _terms(before)
            after = preceding[-1 if word in ("to", "by") else -2 :] if len(preceding) > 1 or is_clause else []
            yield Condition(marker[0] + body, _key(body, is_clause), test, word, is_clause, frozenset(after))


def _is_conditional(word: str, body: str, main: str) -> bool:
    """Not a wish ("if you want to"), an activity ("when editing") or a step's place in a procedure."""
    if word in ("if", "when", "where") and _PURPOSE.match(body):
        return False
    if word not in ("when", "once") or _NAMES.search(body) or _SCOPES & set(_terms(body)):
        return True
    return bool(_STATEMENT.match(main)) and not re.match(r"\w+ing\b", body)


def _noun_phrase(text: str) -> str:
    """Its beginning, up to the next grammar word, or to the end of a name: "the Business plan"."""
    phrase = _PHRASE_END.split(text, maxsplit=1)[0]
    name = _NAMES.match(phrase, len(phrase) - len(re.sub("^(?:the|an?) ", "", phrase)))
    if not name or _DATE.search(name[0]):
        return phrase
    noun = "".join(phrase[name.end() :].split()[:1])
    return (
        f"{phrase[: name.end()]} {noun}"
        if noun.endswith("s") or (_SCOPES | _PLACES) & set(_terms(noun))
        else phrase[: name.end()]
    )


def _test(word: str, body: str, before: str, fronted: bool) -> Test | None:
    """What decides whether a preposition's phrase is a condition. None when it is a detail."""
    found = set(_terms(body.replace("Windows", "")))
    is_generic = not re.match(r"(?:the|your|our|its|their|\w+ing)\b", body) and not numbers(body)
    if word == "to" or (word == "by" and not _DATE.search(body)):
        is_noun = re.fullmatch(r"(?:\S+ ){0,2}(?:\S+s|staff)|an? .+", body)
        return "people" if is_generic and is_noun and not fronted else None
    if word not in _PREPOSITIONS.split("|"):
        is_dated = _DATE.search(body) or any(each.unit for each in numbers(body))
        is_deadline = word in ("before", "after") and re.search(r"\b(?:can|may|is|are) ", before)
        return "always" if is_dated or is_deadline or word in ("during", "while") else None
    if found & _PLACES or ">" in body:
        return None
    if fronted or found & _SCOPES or re.search(rf"[a-zA-Z] v?\d+\.\d|^\d{{4}}$|{_LIMIT}|\b(?:{_MONTHS})\b", body):
        return "always"
    if word == "for":
        return "people" if is_generic else None
    if word == "on" and is_generic and re.fullmatch(r"(?:\w+ )?[a-z]+[^s]s", body):
        return "always"  # "on public holidays"
    if word == "in" and _NAMES.match(body) and re.search(r"\b(?:is|are) (?:not )?\w+ $", before):
        return "always"  # "is available in Firefox"
    if word == "on" and _NAMES.match(body.removeprefix("a ")):
        return "website"
    return "region" if word in ("in", "outside") and _NAMES.match(body.removeprefix("the ")) else None


def _subject(text: str, said: frozenset[str]) -> Iterator[Condition]:
    """Who or what the statement is about, where a claim could say it of more: "staff" for "full-time staff"."""
    while _MARKER.match(text) and ", " in text:
        text = text.partition(", ")[2]
    subject, *predicate = re.split(
        rf" (?:{_AUXILIARIES})\b(?<!who .{{3}})(?<!who .{{4}})(?<!that .{{3}})", text, maxsplit=1
    )
    relative = re.search(rf"\b(?:who|whose|that) .+|(?<=s )with .+|{_LIMIT}\S*", subject)
    if relative and (predicate or subject.count(" ", 0, relative.start()) <= 2):
        words = relative[0] if predicate else " ".join(relative[0].split()[:4])
        yield Condition(subject[: relative.start()] + words, _key(words, True), is_clause=True)
    is_bounded = bool(predicate) and len(subject.split()) <= 5
    # With no auxiliary to end it, a subject ends with its plural noun, or before its verb in -s.
    guess = _SUBJECT.match(subject)
    noun = _PHRASE_END.split(subject)[0] if is_bounded else guess[0].strip() if guess else ""
    noun = re.sub(r"(?i)(?<=team|taff) members?$", "", noun)
    if not 0 < len(found := _terms(noun)) < 5 or _MARKER.match(text):
        return
    head, is_definite = found[-1], noun.lower().startswith("the ")
    is_qualified = len(found) > 1 and not is_definite and _ADJECTIVE.match(re.sub("(?i)^(?:an?|only) ", "", noun))
    if head in _SCOPES:
        yield Condition(noun, _key(noun))
    elif re.search(" and | or ", noun):
        yield Condition(noun, _key(noun.lower()), "people")
    elif head in _EVERYONE or is_qualified or (head in said and not is_definite):
        is_sure = head in _EVERYONE or is_qualified
        yield Condition(noun, _key(noun[0].lower() + noun[1:]) - {head}, "always" if is_sure else "people")
    elif noun.lower().startswith("only "):
        yield Condition(noun, frozenset([head]))
    elif re.search(r"(?i:^the |^an? )|s$", noun):  # a bare name is the product's
        yield Condition(noun, frozenset([head]), "people")


def _key(phrase: str, is_clause: bool = False) -> frozenset[str]:
    phrase = re.sub(r"(?i)-time\b|(?<=team|taff) members?", "", phrase)  # "full-time" is told by its first half
    telling = " ".join([*_NAMES.findall(phrase), *(each.value for each in numbers(phrase))])
    generic = _SCOPES if _SCOPES & set(_terms(phrase)) and telling else _SCOPES | _EVERYONE  # "the Team plan"
    keys = (frozenset(_terms(text)) - generic for text in ("" if is_clause else telling, phrase))
    return next(filter(None, keys), frozenset())


def _terms(text: str) -> list[str]:
    return terms(_US.sub("USA", text))


def _said(text: str) -> frozenset[str]:
    return frozenset([*_terms(text), *(each.value for each in numbers(text))])


def _is_stated(condition: Condition, core: frozenset[str], said: frozenset[str], thread: Thread) -> bool:
    """One word in the claim is enough, but a long thread has one word of a clause by chance."""
    key = condition.key - core or condition.key
    return (
        _count(key, said) > 0 or _count(key, thread.terms if condition.is_clause else thread.affirmed) >= len(key) / 3
    )


def _count(key: frozenset[str], found: frozenset[str]) -> int:
    """A word counts in its longer and shorter forms: "admin" and "administrator", "Mac" and "macOS"."""
    pairs = ((word, *sorted((word, other), key=len)) for word in key for other in found)
    return len(
        {word for word, short, long in pairs if short == long or (short[2:].isalpha() and long.startswith(short))}
    )
