"""Finding which of the bot's earlier claims somebody is asking about. In doubt, none is picked.

It goes by words alone. An embedding puts a claim that was never made as near to a real one as it puts a paraphrase.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from typing import Literal

from agent.citations.matching import holds
from agent.citations.receipts import listed_claims
from agent.conversations.turn_store import Receipt, ThreadReceipts
from agent.intent.similarity import examples, without_subject
from agent.messages import languages
from agent.text.language import detect
from agent.text.numerals import UNITS, Number, numbers, ordinals, size
from agent.text.sentences import split
from agent.text.terms import terms, words

MOST_SHOWN = 3
"""Claims of one answer. When more fit, they are listed."""
READ_CHARACTERS = 2500
LEAST_LIKENESS = 0.85
"""Between a word and the same word mistyped."""

_MARK = re.compile(r"\[(\d{1,3})\]|\b(?:source|reference|citation|footnote) #?(\d{1,2})(?=\W*$)", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:\b(?:step|point|answer|number) |#)([1-9])\b(?![.,]\d)|\b([1-5])(?:st|nd|rd|th)\b", re.I)
_CLAUSE_END = re.compile(r"[,.;:?!]\s")
_FIRST = frozenset(terms("original 첫 처음"))
_LAST = frozenset(terms("last latest dernier dernière 마지막"))
_BEFORE = frozenset(terms("before previous earlier précédent précédente avant 이전"))
_WHOLE = frozenset(terms("answer reply response message question thing réponse 답변"))
_PART = frozenset(terms("point claim sentence passage quote bullet phrase"))


@dataclass(frozen=True, slots=True)
class Recalled:
    outcome: Literal["found", "last_answer", "never_said", "other_words", "which"]
    receipts: Sequence[Receipt] = ()
    """When found, those of one answer. For "other_words" and "which", the claims to choose from."""


@dataclass(frozen=True, slots=True)
class _Pointer:
    figures: Sequence[Number]
    subject: Set[str]
    """Terms that no example uses to ask for a source. The claim must hold them all."""
    hints: Set[str]
    """Terms such as "limit", which may be the claim's or only the asker's."""


def recall(text: str, thread: ThreadReceipts, *, names_a_claim: bool = True) -> Recalled:
    """`text` is a claim's own words, or a request for its source. `names_a_claim` is what triage made of it."""
    text = text[:READ_CHARACTERS]
    pointer, ordered = _pointer(text, thread), _by_order(text, thread)
    if (pointer.figures or pointer.subject) and (copied := _copied(_MARK.sub("", text), thread.receipts)):
        return Recalled("found", copied)
    # Beside a subject, "first" gives an order only with a noun: "the first day of leave" gives none.
    scope = ordered.receipts if ordered and (_WHOLE & set(terms(text)) or _MARK.search(text)) else ()
    if pointer.figures or pointer.subject:
        recalled = _by_content(pointer, scope)
        if recalled.outcome != "found":
            recalled = _by_content(pointer, thread.receipts)
        is_chatter = not (pointer.figures or recalled.receipts or (names_a_claim and not _MARK.search(text)))
        if not is_chatter:
            return recalled if recalled.receipts or pointer.figures else _doubt("other_words", thread.receipts)
    if ordered:
        return ordered
    if len(thread.answers) < 2 or not thread.receipts:
        return Recalled("last_answer")
    if pointer.hints:
        fitting = _fitting(pointer.hints, thread.receipts)
        return _one_answer(fitting) if fitting else _doubt("which", thread.receipts)
    # "The file" or "the link" can be how one asks, or what an earlier answer was about.
    meant = _closest(set(terms(text)), thread.receipts) if names_a_claim else []
    is_earlier = meant and meant[-1].turn != thread.receipts[-1].turn
    return _doubt("which", thread.receipts) if is_earlier else Recalled("last_answer")


def only_points(text: str, thread: ThreadReceipts) -> bool:
    """Whether it is no more than a mark or a place in the order, such as "and the second one?"."""
    if _by_order(text := text[:READ_CHARACTERS], thread) is None:
        return False
    pointer = _pointer(text, thread)
    return not (pointer.subject or pointer.figures or pointer.hints)


def _pointer(text: str, thread: ThreadReceipts) -> _Pointer:
    text = rest = _NUMBERED.sub(" ", _MARK.sub(" ", text))
    figures = [number for number in _numbers(text) if _is_figure(number)]
    for number in reversed(figures):
        rest = f"{rest[: number.start]} {rest[number.end :]}"
    asking, around_a_claim = _vocabulary("sources"), _vocabulary("claim")
    named = set(terms(rest)) - {term for figure in figures if figure.unit for term in terms(figure.counted)}
    around_a_claim |= {term for word in words(rest) if word in UNITS for term in terms(word)}
    named -= {*asking, *terms(" ".join(ordinals(rest, languages()))), *_FIRST, *_LAST, *_BEFORE, *_WHOLE, *_PART}
    mistyped = {term for term in named if get_close_matches(term, asking, 1, LEAST_LIKENESS)}
    subject = named - around_a_claim - {term for term in mistyped if not _fitting({term}, thread.receipts)}
    hints = named & around_a_claim
    if figures:  # in "my boss asks, where is 45 from?", the boss is no part of the claim
        hints |= subject - {term for clause in _CLAUSE_END.split(text) if _numbers(clause) for term in terms(clause)}
    return _Pointer(figures, subject - hints, hints)


@cache
def _vocabulary(label: str) -> frozenset[str]:
    return frozenset(term for text, of in examples() if of == label for term in terms(without_subject(text)))


def _numbers(text: str) -> list[Number]:
    return numbers(text, detect(text, default="en" if "".join(words(text)).isascii() else "fr"))


def _is_figure(number: Number) -> bool:
    """Unlike "the first one" and "two answers ago"."""
    return not number.is_pronoun and _WHOLE.isdisjoint(terms(number.counted))


def _states(text: str, figure: Number) -> bool:
    for number in _numbers(text):
        if number.unit and figure.unit:
            if _measure(number) == _measure(figure):
                return True
        elif number.readings & figure.readings:
            # The unit may stand apart: in "20 vacation days", or in a table's header.
            near = text if "|" in text else " ".join(text[number.end :].split()[:3])
            if not figure.unit or figure.unit in map(UNITS.get, words(near)):
                return True
    return False


def _measure(number: Number) -> object:
    return size(number.value, number.unit) or (number.value, number.unit)


def _copied(text: str, receipts: Sequence[Receipt]) -> list[Receipt]:
    """The claims that the text repeats whole, of the latest answer that has any."""
    whole = [r for r in receipts if len(words(r.citation.claim)) > 3 and holds(text, r.citation.claim)]
    # "Logs are kept for a year." may also be the end of a longer claim, which is then the one that was copied.
    whole = [r for r in whole if not any(r.citation.claim in o.citation.claim != r.citation.claim for o in whole)]
    return [receipt for receipt in whole if receipt.turn == whole[-1].turn]


def _by_content(pointer: _Pointer, receipts: Sequence[Receipt]) -> Recalled:
    if pointer.figures:
        stating = [r for r in receipts if any(_states(r.citation.claim, figure) for figure in pointer.figures)]
        in_claim = [r for r in stating if all(_states(r.citation.claim, figure) for figure in pointer.figures)]
        receipts = in_claim or [r for r in receipts if all(_states(r.citation.quote, f) for f in pointer.figures)]
        if not receipts:
            return _doubt("other_words", stating)
    known = {term for receipt in receipts for term in _around(receipt)}
    wanted = {_as_known(term, known) for term in pointer.subject}
    if fitting := _fitting(wanted, receipts):
        return _one_answer([_narrowed(r, pointer.figures) for r in _fitting(pointer.hints, fitting) or fitting])
    nearest = _closest(wanted, receipts) or (receipts if pointer.figures else [])
    return _doubt("other_words", [_narrowed(receipt, pointer.figures) for receipt in nearest])


def _around(receipt: Receipt) -> set[str]:
    citation = receipt.citation
    return set(terms(f"{citation.claim} {citation.section or citation.title} {receipt.question}"))


def _as_known(term: str, known: Set[str]) -> str:
    """The thread's own form of a term that was mistyped or cut short."""
    if term in known or term[0].isdigit():
        return term
    longer = sorted(other for other in known if len(term) > 4 and other.startswith(term))
    return next(iter(get_close_matches(term, known, 1, LEAST_LIKENESS) or longer), term)


def _fitting(wanted: Set[str], receipts: Sequence[Receipt]) -> list[Receipt]:
    """Of those with every term in or around the claim, the ones that are most about them."""
    holding = [receipt for receipt in receipts if wanted <= _around(receipt)]
    return _closest(wanted, holding) or holding


def _closest(wanted: Set[str], receipts: Sequence[Receipt]) -> list[Receipt]:
    """Those that have the terms most often, between the claim, its heading and the question that it answered."""
    places = [(r.citation.claim, r.citation.section, r.question) for r in receipts]
    counts = [sum(len(wanted & set(terms(text))) for text in texts) for texts in places]
    best = max(counts, default=0)
    return [receipt for receipt, count in zip(receipts, counts, strict=True) if count == best > 0]


def _narrowed(receipt: Receipt, figures: Sequence[Number]) -> Receipt:
    """Of a quoted passage, only the sentences that state the figures. A row or a step needs what stands around it."""
    citation = receipt.citation
    if not figures or not holds(citation.claim, citation.quote):
        return receipt
    stating = [span for span in split(citation.quote) if any(_states(span.text, figure) for figure in figures)]
    if not stating or any(span.kind != "sentence" for span in stating):
        return receipt
    stretch = citation.quote[stating[0].start : stating[-1].end]
    return replace(receipt, citation=citation.model_copy(update={"quote": stretch, "claim": stretch}))


def _one_answer(receipts: Sequence[Receipt]) -> Recalled:
    """Found, if the latest answer among them has all their quotes: a claim that was repeated counts once."""
    latest = [receipt for receipt in receipts if receipt.turn == receipts[-1].turn]
    has_all = {receipt.citation.quote for receipt in receipts} == {receipt.citation.quote for receipt in latest}
    is_few = len({receipt.citation.claim for receipt in latest}) <= MOST_SHOWN
    return Recalled("found", latest) if has_all and is_few else _doubt("which", receipts)


def _doubt(outcome: Literal["other_words", "which"], receipts: Sequence[Receipt]) -> Recalled:
    return Recalled(outcome if receipts else "never_said", receipts)


def _by_order(text: str, thread: ThreadReceipts) -> Recalled | None:
    """None when the text gives no mark and no place in the order."""
    answers = [thread.cited_by(turn) for turn in thread.answers]
    last = next(filter(None, reversed(answers)), [])
    if marks := {int(mark[1] or mark[2]) for mark in _MARK.finditer(text)}:
        marked = [own for answer in answers if (own := [r for r in answer if r.citation.n in marks])]
        in_last = [own for own in marked if own[0].turn == last[0].turn]
        if _by_order(_MARK.sub(" ", text), thread) is None:
            marked = in_last or marked
        return _unless_in_doubt(marked, [receipt for own in marked for receipt in own])

    said = set(terms(text))
    places = {int(n[1] or n[2]) - 1 for n in _NUMBERED.finditer(text)}
    places |= {n - 1 for n in ordinals(text, languages()).values()}
    places |= {place for place, names in ((0, _FIRST), (-1, _LAST)) if said & names}
    if _BEFORE & said and places <= {-1}:
        at = thread.answers.index(thread.in_view) if thread.in_view and not places else -1
        earlier = answers[:at] if len(answers) > 1 else answers
        # "Earlier" is any time before now.
        return _unless_in_doubt(earlier if "earlier" in said else earlier[-1:], thread.receipts)
    if len(places) != 1:
        return _doubt("which", thread.receipts) if places else None

    (place,) = places
    if "step" in said:
        starts = (f"{place + 1}.", f"{place + 1})")
        step = [r for r in last if any(span.text.startswith(starts) for span in split(r.citation.claim))]
        return _unless_in_doubt([step], last)
    if not _WHOLE & said and (listed := listed_claims(thread.last_receipt, thread.receipts)):
        item = next(iter(listed[place:]), [])
        return _one_answer(item) if item else _doubt("which", thread.receipts)
    claims = list(dict.fromkeys(receipt.citation.claim for receipt in last))
    as_answer = answers[place:][:1]
    as_claim = [[r for r in last if r.citation.claim == claim] for claim in claims[place:][:1]]
    if _PART & said:
        return _unless_in_doubt(as_claim, thread.receipts)
    if _WHOLE & said or len(claims) < 2:
        return _unless_in_doubt(as_answer, thread.receipts)
    return _unless_in_doubt(as_claim + as_answer if len(answers) > 1 else as_claim, thread.receipts)


def _unless_in_doubt(readings: Sequence[Sequence[Receipt]], otherwise: Sequence[Receipt]) -> Recalled:
    return Recalled("found", readings[0]) if len(readings) == 1 and readings[0] else _doubt("which", otherwise)
