"""The claim check: whether the words that a claim cites support it.

Rules come first, and no model can overrule them. The entailment model reads only what they leave open.
"""

import asyncio
import re
from dataclasses import dataclass

from agent.providers.entailment import Entailment
from agent.settings.search import SearchSettings
from agent.text.language import detect
from agent.text.markdown import segments, unmarked
from agent.text.numerals import UNITS
from agent.text.sentences import split, without_list_mark
from agent.text.terms import terms, words
from agent.verification import arguments, conditions, identifiers, negation, quantities
from agent.verification.overlap import Overlap, measure, statements
from agent.verification.weights import probability

SURE = 6.5
"""The model's log odds stay within about this, either way."""

LONGEST_SENTENCE = 1500
"""The model would not read a longer one to its end."""

MOST_SENTENCES = 100
"""Of one claim. Each is compared with each of the evidence's."""

CITED_SENTENCES = 6
"""Longer evidence is a document, not a citation: what one sentence limits, another may say in full."""

MOST_CONDITIONS = 4
"""For one sentence. Each may cost calls to the model."""

CLOSE_WORDING = 0.75
"""The share of its terms that a claim must keep in a language that the model does not read."""

_MARKS = re.compile(r"(?<!\s)(?:\s*[\[(]S\d+(?:\s*[,;]\s*S\d+)*[\])]|(?:^|\s+)(?:\[\d\d?\])+(?=[\s.,]|$))|^S\d+:\s*")
_OPENING = re.compile(
    r"^\W*(?:(?:yes|no|oui|non|네|예|아니요|아니오)\**\s*[,.!:;—–]|(?:step|étape) \d+\**\s*[:.)])\**", re.I
)
_AMOUNT = re.compile(r"([€$£])(\d+(?:[.,]\d+)*)\b(?! [mb]illion)")
_INNER_WORD = re.compile(r"(?<=[ -])[A-Za-zÀ-ԯḀ-ỿ]+")
_UNSAID = "the evidence does not say this"


@dataclass(frozen=True, slots=True)
class Verdict:
    supported: bool
    score: float
    """0 to 1; supported from 0.5."""
    reason: str = ""
    """Why it failed, in a few words, for the trace and for the model that mends it."""
    cross_language: bool = False
    """The claim is not in the language of its evidence, so only numbers and identifiers were checked."""
    incomplete: bool = False
    """Its only fault is a dropped condition, role or date, which `reason` quotes."""


@dataclass(frozen=True, slots=True)
class _Unsettled:
    """A sentence of the claim that the rules could not settle."""

    text: str
    overlap: Overlap
    is_copied: bool
    unstated: list[conditions.Condition]


class ClaimChecker:
    def __init__(self, entailment: Entailment) -> None:
        self._entailment = entailment

    @classmethod
    def from_settings(cls, settings: SearchSettings) -> "ClaimChecker":
        """Cheap: the model loads when a claim first needs it."""
        return cls(Entailment.from_settings(settings))

    async def check(
        self, claim: str, evidence: str, *, context: str = "", language: str = "", asked: str = "", beside: str = ""
    ) -> Verdict:
        """`context` is the title and section, which a claim may draw on.

        `language` is taken for the claim's when it is too short to tell. `asked` is what the asker wrote, and `beside`
        the rest of the reply: either may state a condition, and `asked` a command's argument, but neither is evidence.
        """
        screened = await asyncio.to_thread(_screen, claim, evidence, context, language, asked, beside)
        if isinstance(screened, Verdict):
            return screened
        score = 1.0
        for sentence in screened:
            score = min(score, await self._weigh(sentence))
            if score < 0.5:
                return _verdict(score)
        if dropped := [text for sentence in screened for text in await self._dropped(sentence, asked)]:
            quoted = " and ".join(f'"{text}"' for text in dict.fromkeys(dropped))
            return Verdict(False, 0.0, f"it leaves out a condition that the evidence sets: {quoted}", incomplete=True)
        return _verdict(score)

    async def _dropped(self, sentence: _Unsettled, asked: str) -> list[str]:
        # A claim with no word of its own cannot have put a condition in other words.
        rewordings = [text for text in (sentence.text if sentence.overlap.anywhere < 1 else "", asked) if text]
        dropped: list[str] = []
        for condition in sentence.unstated[:MOST_CONDITIONS]:
            is_quoted = any(condition.text in text for text in dropped)
            if not is_quoted and await conditions.is_dropped(condition, rewordings, self._entailment):
                dropped.append(condition.text)
        return dropped

    async def _weigh(self, sentence: _Unsettled) -> float:
        overlap = sentence.overlap
        if sentence.is_copied:
            return 1.0
        if (at_best := support(overlap, SURE)) < 0.5:
            return at_best
        if (at_worst := support(overlap, -SURE)) >= 0.5:
            return at_worst
        odds = await self._entailment.odds(_spelled_out(overlap.premise), _spelled_out(sentence.text))
        return _by_wording_alone(overlap) if odds is None else support(overlap, odds)


def support(overlap: Overlap, odds: float) -> float:
    """The chance that a claim is supported, from its wording and the model's log odds.

    A model that has read only a selection is often wrong to doubt, so there the wording counts for more.
    """
    features = {
        "odds": odds,
        "anywhere": overlap.anywhere,
        "nearby": overlap.nearby,
        "pairs": overlap.pairs,
        "missing_names": overlap.missing_names,
    }
    return probability("short" if overlap.whole else "long", features)


def _spelled_out(text: str) -> str:
    """The model takes "€4" and "4 euros" for different amounts."""
    return _AMOUNT.sub(lambda amount: f"{amount[2].replace(',', '')} {UNITS[amount[1]]}s", text)


def _by_wording_alone(overlap: Overlap) -> float:
    """With no model, one new word could be the false one."""
    is_same = overlap.together == 1 and overlap.pairs >= 0.5 and not overlap.missing_names
    return 0.6 if is_same else 0.45 * overlap.together


def _screen(
    claim: str, evidence: str, context: str, language: str, asked: str, beside: str
) -> Verdict | list[_Unsettled]:
    claim = arguments.as_documented(_without_opening(claim), evidence, asked)
    if not words(claim) or not words(evidence):
        return _refusal("there is nothing to check")
    spans = split(identifiers.outside(claim, "fence"))
    prose = [text for span in spans if (text := unmarked(without_list_mark(span.text)))]
    if max(map(len, prose), default=0) > LONGEST_SENTENCE:
        return _refusal("a sentence is too long to check")
    if len(prose) > MOST_SENTENCES:
        return _refusal("it has too many sentences to check")
    sentences, context = statements(evidence), unmarked(context)
    evidence_language = _language(f"{context}\n{unmarked(evidence)}", "en")
    claim_language = _language(" ".join(prose), language or evidence_language) if prose else evidence_language
    # A claim in the evidence's own words is in its language, whatever the detector makes of them. Half of them are
    # enough when the reply is meant to be in that language.
    said, least = set(words(" ".join(prose))), 0.5 if language == evidence_language else 1
    across = claim_language != evidence_language and len(said.intersection(words(evidence))) < least * len(said)
    spoken = claim_language if across else evidence_language
    foreign = across or evidence_language != "en"

    if literal := identifiers.invented(claim, f"{context}\n{evidence}"):
        return _refusal(f"{literal} is not in the evidence", across)
    prose = list(quantities.in_units_of(prose, spoken, " ".join(sentences), evidence_language))
    if fault := quantities.misstated(prose, spoken, [context, *sentences], evidence_language):
        return _refusal(fault, across)
    if across:
        return Verdict(True, 0.5, cross_language=True)

    unsettled = []
    thread = negation.affirmed(asked).union(terms(" ".join([unmarked(beside), *prose])))
    for text in prose:
        is_copied = _is_copied(text, sentences)
        if not is_copied and (fault := negation.reversal(text, sentences) or identifiers.misplaced(text, sentences)):
            return _refusal(fault)
        overlap = measure(text, sentences, context)
        is_cited = overlap.whole or len(sentences) <= CITED_SENTENCES
        unstated = conditions.unstated(text, sentences, thread) if is_cited and not foreign else []
        unsettled.append(_Unsettled(text, overlap, is_copied, unstated))
    if foreign:
        return _verdict(min((each.overlap.nearby for each in unsettled), default=1) - CLOSE_WORDING + 0.5)
    return unsettled


def _language(text: str, default: str) -> str:
    """Names are left out: "Ask Jürgen Müller" is English."""
    return detect(_INNER_WORD.sub(lambda word: "" if word[0].istitle() else word[0], text), default)


def _without_opening(claim: str) -> str:
    """A step's number, a citation mark and a leading "Yes," assert nothing."""
    return _OPENING.sub("", without_list_mark(without_marks(claim))).strip()


def without_marks(text: str) -> str:
    """Citation marks are for code to add."""
    parts = segments(text.strip())
    return "".join(_MARKS.sub("", each.text) if each.kind == "text" else each.text for each in parts).strip()


def _is_copied(claim: str, sentences: list[str]) -> bool:
    return any(words(claim) == words(sentence) and not sentence.endswith("?") for sentence in sentences)


def _verdict(score: float) -> Verdict:
    return Verdict(score >= 0.5, max(0.0, score), "" if score >= 0.5 else _UNSAID)


def _refusal(reason: str, cross_language: bool = False) -> Verdict:
    return Verdict(False, 0.0, reason, cross_language)
