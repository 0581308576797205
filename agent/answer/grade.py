"""How likely it is that the best passages answer the question: a logistic model over a few general signals.

`benchmarks/grading.py` fits the weights, and checks them on questions and whole sets that they were not fitted on.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from agent.knowledge.inquiry import Inquiry
from agent.knowledge.ranking import Candidate, share

WEIGHTS = {
    "bias": 0.3,
    "reading": 0.5,
    "meaning": 0.4,
    "coverage": 0.5,
    "missing_names": -1.3,
    "lead": 0.9,
    "lead_of_report": 1.4,
}

WEAK_SCORE, WEAK_MEANING = 0.5, 0.3
"""What a rival is taken to reach at the least, so that nothing stands out merely for being alone."""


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
    lead: float | None
    """How far its score stands out from the next document's."""
    meaning_lead: float | None
    terms: int


def signals(inquiry: Inquiry, ranked: Sequence[Candidate], *, contested: bool, same_language: bool) -> Signals:
    """Unless `contested`, a close rival is no sign of doubt: web results were all chosen for fitting."""
    best = ranked[0]
    own = [each for each in ranked if each.document == best.document]
    rivals = [each for each in ranked if contested and _is_rival(each, best)]
    held = frozenset().union(*(each.held for each in own))
    meaning, meaning_lead = best.own.meaning, None
    if meaning is not None:
        nearest_rival = max([WEAK_MEANING, *(each.own.meaning or 0 for each in rivals)])
        meaning_lead = max(each.own.meaning or 0 for each in own) - nearest_rival
        if inquiry.in_thread and best.thread.meaning is not None:
            meaning += max(0, 0.8 * best.thread.meaning - meaning) * best.coverage**0.5
    reading = max((each.reading for each in own if each.reading is not None), default=None)
    lead = best.score - max(WEAK_SCORE, rivals[0].score if rivals else 0)
    return Signals(
        reading=reading,
        meaning=meaning,
        coverage=best.coverage if same_language else None,
        missing_names=share(inquiry, inquiry.names - held) if same_language else 0,
        lead=lead if contested and reading is not None else None,
        meaning_lead=meaning_lead if contested else None,
        terms=len(inquiry.importance),
    )


def features(seen: Signals) -> dict[str, float]:
    """The three measures of relevance are put on one scale, so that those that are known stand in for the others."""
    scales = {
        "reading": (seen.reading, 0, 4.5),
        "meaning": (seen.meaning, 0.5, 0.16),
        "coverage": (seen.coverage, 0.6, 0.27),
    }
    known = {name: (value - middle) / spread for name, (value, middle, spread) in scales.items() if value is not None}
    typical = statistics.fmean(known.values()) if known else -3.0
    # A long report resembles every document on its product, so only standing out says much about it.
    report = min(max((seen.terms - 5) / 10, 0), 1)
    return {
        "bias": 1.0,
        **(dict.fromkeys(scales, typical) | known),
        "missing_names": 4 * seen.missing_names,
        "lead": 0.3 if seen.lead is None else 4 * seen.lead,
        "lead_of_report": report * 8 * (seen.meaning_lead or 0),
    }


def confidence(seen: Signals) -> float:
    return 1 / (1 + math.exp(-sum(WEIGHTS[name] * value for name, value in features(seen).items())))


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """A copy of the same words is none, nor is an edition that was not meant."""
    is_copy = other.passage.text == best.passage.text
    return other.document != best.document and not is_copy and (best.passed_over or not other.passed_over)
