"""How likely it is that the best passages answer the question: a logistic model over a few general signals.

`benchmarks/grading.py` fits the weights, and checks them on questions and whole sets that they were not fitted on.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from agent.knowledge.inquiry import Inquiry
from agent.knowledge.ranking import Candidate, share
from agent.knowledge.terms import EXACT, subjects

WEIGHTS = {
    "bias": -0.92,
    "reading": 1.09,
    "meaning": 0.3,
    "coverage": 0.25,
    "missing_names": -0.96,
    "thread": 1.29,
    "few_passages": 2.14,
    "report": 1.02,
    "lead_of_report": 1.06,
    "score_lead_of_report": 0.7,
}

UNKNOWN_SUBJECT = 2.0
"""Taken off the logit when a short question turns on a name that no passage holds. Models read past one such word."""

PINPOINTED = 1.2
"""Added when a short question's words all stand in a reference entry or a table, which models underrate."""

WEAK_MEANING, WEAK_SCORE = 0.3, 0.5
"""What a rival is taken to reach at the least, so that nothing stands out merely for being alone."""

FEW_PASSAGES, MANY_PASSAGES = 30, 600


@dataclass(frozen=True, slots=True)
class Signals:
    """About the best document. None is what cannot be judged, for want of a model or a shared language."""

    reading: float | None
    """The reranker's logit."""
    meaning: float | None
    """The similarity of the vectors."""
    coverage: float | None
    """The share of the question's terms that the best passage holds, rare ones counting most."""
    missing_names: float
    """The share of the question that is names and identifiers which the document lacks."""
    unknown_subject: bool
    thread: float
    """Its similarity to the conversation so far."""
    lead: float | None
    """How far its similarity stands out from every other document's."""
    score_lead: float
    """The same for its whole score."""
    terms: int
    passages: int
    """How many it was chosen from."""
    pinpointed: bool = False


def signals(
    inquiry: Inquiry, ranked: Sequence[Candidate], *, passages: int, contested: bool, same_language: bool
) -> Signals:
    """Unless `contested`, a close rival is no sign of doubt: web results were all chosen for fitting."""
    best = ranked[0]
    own = [each for each in ranked if each.document == best.document]
    missing = inquiry.names.difference(*(each.held for each in own)) if same_language else frozenset()
    rivals = [each for each in ranked if _is_rival(each, best)]
    meaning, thread, lead = best.own.meaning, best.thread.meaning or 0, None
    if meaning is not None and contested:
        nearest_rival = max([WEAK_MEANING, *(each.own.meaning or 0 for each in rivals)])
        lead = max(each.own.meaning or 0 for each in own) - nearest_rival
    if meaning is not None and inquiry.in_thread:
        meaning += max(0, 0.8 * thread - meaning) * best.coverage**0.5
    return Signals(
        reading=max((each.reading for each in own if each.reading is not None), default=None),
        meaning=meaning,
        coverage=best.coverage if same_language and inquiry.importance else None,
        missing_names=share(inquiry, missing),
        unknown_subject=any(inquiry.importance[term] == 1 for term in missing.intersection(subjects(inquiry.text))),
        thread=thread,
        lead=lead,
        score_lead=best.score - max([WEAK_SCORE, *(each.score for each in rivals)]),
        terms=len(inquiry.importance),
        passages=passages,
        pinpointed=same_language and _is_pinpointed(inquiry, best),
    )


def features(seen: Signals) -> dict[str, float]:
    """The three measures of relevance are put on one scale, so that those that are known stand in for the others."""
    scales = {
        "reading": (seen.reading, 0, 4.5),
        "meaning": (seen.meaning, 0.5, 0.16),
        "coverage": (seen.coverage, 0.6, 0.27),
    }
    known = {name: (value - middle) / spread for name, (value, middle, spread) in scales.items() if value is not None}
    relevance = dict.fromkeys(scales, statistics.fmean(known.values()) if known else -3.0) | known
    # Among few passages a fair match is seldom chance; among thousands, something always comes near.
    few = _unit(math.log(MANY_PASSAGES / max(seen.passages, 1)) / math.log(MANY_PASSAGES / FEW_PASSAGES))
    # A long report reads well beside every page on its product, so standing out takes the reranker's place.
    report = 0.0 if seen.lead is None else _length(seen) * (1 - few)
    return {
        "bias": 1.0,
        **relevance,
        "reading": relevance["reading"] * (1 - report),
        "missing_names": 4 * seen.missing_names,
        "thread": 2 * seen.thread * (1 - few),
        "few_passages": few,
        "report": report,
        "lead_of_report": report * 8 * (seen.lead or 0),
        "score_lead_of_report": report * 4 * seen.score_lead,
    }


def penalty(seen: Signals) -> float:
    return (UNKNOWN_SUBJECT * seen.unknown_subject - PINPOINTED * seen.pinpointed) * (1 - _length(seen))


def confidence(seen: Signals) -> float:
    logit = sum(WEIGHTS[name] * value for name, value in features(seen).items()) - penalty(seen)
    return 1 / (1 + math.exp(-logit))


def _length(seen: Signals) -> float:
    """0 for a question of up to five terms, 1 for a report of fifteen or more."""
    return _unit((seen.terms - 5) / 10)


def _unit(value: float) -> float:
    return min(max(value, 0), 1)


def _is_pinpointed(inquiry: Inquiry, best: Candidate) -> bool:
    identifiers = {name for name in inquiry.names if name.startswith(EXACT) and not name.removeprefix(EXACT).isalnum()}
    is_table = 2 * sum(line.startswith("|") for line in best.passage.text.splitlines()) > best.passage.text.count("\n")
    return best.coverage >= 0.85 and inquiry.names <= best.held and (bool(identifiers) or is_table)


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """A copy of the same words is none, nor is an edition that was not meant."""
    is_copy = other.passage.text == best.passage.text
    return other.document != best.document and not is_copy and (best.passed_over or not other.passed_over)
