"""The claim check: whether the words that a claim cites support it.

Rules come first, and no model can overrule them. The entailment model reads only what they leave open.
"""

import asyncio
import math
import re
from dataclasses import dataclass

from agent.citations import literals, polarity, quantities
from agent.citations.numerals import UNITS
from agent.citations.overlap import Overlap, measure, statements
from agent.providers.entailment import Entailment
from agent.settings import Settings
from agent.text.language import detect
from agent.text.sentences import LIST_MARK, split
from agent.text.terms import terms, unmarked, words

SURE = 6.5
"""The model's log odds stay within about this, either way."""

LONGEST_SENTENCE = 1500
"""The model would not read a longer one to its end."""

CLOSE_WORDING = 0.75
"""The share of its terms that a claim must keep in a language that the model does not read."""

_OPENING = re.compile(
    r"^\W*(?:(?:yes|no|oui|non|네|예|아니요|아니오)\**\s*[,.!:;—–]|(?:step|étape) \d+\**\s*[:.)])\**", re.I
)
_MARK = re.compile(r"(?<![\w\]])\[\d{1,2}\](?![(\w])")
_CONDITION = re.compile(r"\b(?:if|unless|only|except|when|while|until|whether|provided|false|myth|wrong)\b")
_AMOUNT = re.compile(r"([€$£])(\d+(?:[.,]\d+)*)\b(?! [mb]illion)")
_UNSAID = "the evidence does not say this"


@dataclass(frozen=True, slots=True)
class Verdict:
    supported: bool
    score: float
    """0 to 1; supported from 0.5."""
    reason: str = ""
    """Why it failed, in a few words, for the trace."""
    cross_language: bool = False
    """The claim is not in the language of its evidence, so only numbers and identifiers were checked."""


@dataclass(frozen=True, slots=True)
class _Open:
    """A sentence of the claim that the rules could not settle."""

    text: str
    overlap: Overlap


class ClaimChecker:
    def __init__(self, entailment: Entailment) -> None:
        self._entailment = entailment

    @classmethod
    def from_settings(cls, settings: Settings) -> "ClaimChecker":
        """Cheap: the model loads when a claim first needs it."""
        return cls(Entailment.from_settings(settings))

    async def check(self, claim: str, evidence: str, *, context: str = "", language: str = "") -> Verdict:
        """`context` is the title and section, which a claim may draw on.

        `language` is taken for the claim's when it is too short to tell.
        """
        screened = await asyncio.to_thread(_screen, claim, evidence, context, language)
        if isinstance(screened, Verdict):
            return screened
        score = 1.0
        for sentence in screened:
            score = min(score, await self._weigh(sentence))
            if score < 0.5:
                break
        return _verdict(score)

    async def _weigh(self, sentence: _Open) -> float:
        overlap = sentence.overlap
        if (at_best := support(overlap, SURE)) < 0.5:
            return at_best
        if (at_worst := support(overlap, -SURE)) >= 0.5:
            return at_worst
        odds = await self._entailment.odds(_spelled_out(overlap.premise), _spelled_out(sentence.text))
        return _by_wording_alone(overlap) if odds is None else support(overlap, odds)


def support(overlap: Overlap, odds: float) -> float:
    """The chance that a claim is supported, from its wording and the model's log odds.

    A model that has read all the evidence is believed. One that has read a selection is often wrong to doubt, so
    the wording counts for more; those weights are a logistic regression (docs/claim-check.md).
    """
    if overlap.anywhere == 0:
        return 0.0
    if overlap.whole:
        total = odds + (1.5 if overlap.missing == 0 else 0) - 2 * min(overlap.missing_names, 2)
    else:
        total = 0.31 * odds + 3.1 * overlap.nearby + 0.8 * overlap.pairs - 0.4 * min(overlap.missing_names, 2) - 2
    return 1 / (1 + math.exp(-total))


def _spelled_out(text: str) -> str:
    """The model takes "€4" and "4 euros" for different amounts."""
    return _AMOUNT.sub(lambda amount: f"{amount[2]} {UNITS[amount[1]]}s", text)


def _by_wording_alone(overlap: Overlap) -> float:
    """With no model, one new word could be the false one."""
    return 0.6 if overlap.together == 1 and overlap.pairs >= 0.5 else 0.45 * overlap.together


def _screen(claim: str, evidence: str, context: str, language: str) -> Verdict | list[_Open]:
    claim = _without_opening(claim)
    if not words(claim) or not words(evidence):
        return _refusal("there is nothing to check")
    prose = [text for span in split(claim) if span.kind != "code" and (text := _bare(span.text))]
    if max(map(len, prose), default=0) > LONGEST_SENTENCE:
        return _refusal("a sentence is too long to check")
    sentences, context = statements(evidence), unmarked(context)
    evidence_language = detect(f"{context}\n{unmarked(evidence)}")
    claim_language = detect(" ".join(prose), default=language or evidence_language) if prose else evidence_language
    # A claim that is all the evidence's own words is in its language, whatever the detector makes of them.
    across = claim_language != evidence_language and not set(words(" ".join(prose))) <= set(words(evidence))
    foreign = across or evidence_language != "en"

    if literal := literals.invented(claim, f"{context}\n{evidence}"):
        return _refusal(f"{literal} is not in the evidence", across)
    for text in prose:
        if fault := quantities.misstated(text, [context, *sentences], foreign=foreign, same_language=not across):
            return _refusal(fault, across)
    if across:
        return Verdict(True, 0.5, cross_language=True)

    unsettled = []
    for text in prose:
        if _is_copied(text, sentences):
            continue
        if fault := polarity.reversal(text, sentences) or literals.misplaced(text, sentences):
            return _refusal(fault)
        unsettled.append(_Open(text, measure(text, sentences, context)))
    if foreign:
        return _verdict(min((each.overlap.nearby for each in unsettled), default=1) - CLOSE_WORDING + 0.5)
    return unsettled


def _without_opening(claim: str) -> str:
    """A step's number, a citation mark and a leading "Yes," assert nothing."""
    claim = claim.strip()
    mark = LIST_MARK.match(claim)
    claim = _OPENING.sub("", claim[mark.end() :] if mark else claim).strip()
    return claim if "`" in claim else _MARK.sub("", claim)


def _bare(sentence: str) -> str:
    mark = LIST_MARK.match(sentence)
    return unmarked(sentence[mark.end() :] if mark else sentence)


def _is_copied(claim: str, sentences: list[str]) -> bool:
    """It is a sentence of the evidence, or most of one whose other words neither deny nor limit it."""
    said = _spaced(claim)
    for sentence in sentences:
        before, found, after = _spaced(sentence).partition(said)
        if found and not sentence.endswith("?"):
            rest = f"{before} {after}"
            if len(terms(rest)) <= len(terms(said)) and not polarity.is_negative(rest) and not _CONDITION.search(rest):
                return True
    return False


def _spaced(text: str) -> str:
    return f" {' '.join(word for word in words(text) if word not in ('a', 'an', 'the'))} "


def _verdict(score: float) -> Verdict:
    return Verdict(score >= 0.5, max(0.0, score), "" if score >= 0.5 else _UNSAID)


def _refusal(reason: str, cross_language: bool = False) -> Verdict:
    return Verdict(False, 0.0, reason, cross_language)
