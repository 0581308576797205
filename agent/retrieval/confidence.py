"""How likely it is that quoting the best passages answers the question: one logistic model.

How well a passage scores depends on the documents and the wording. How far it stands out does not, so most signals
are leads. `benchmarks/confidence.py` fits `confidence.json`, and tries it on sets that it was not fitted on.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from agent.retrieval.query import Query
from agent.retrieval.ranking import UNRELATED, Candidate, coverage, share

LACKING = 0.25
"""Below this confidence, the documents most often lack the answer."""

NOTHING_IN_COMMON = 0.15
"""A cosine below which a passage that shares no word with the question is not worth showing."""

TOO_UNKNOWN = 0.2
"""From this share of a question in names that no passage holds, an answer is less likely than not."""

WEAK_SCORE, WEAK_COSINE = 0.4, 0.3
"""What a rival is taken to reach at the least, so that nothing stands out merely for being alone."""

WEB_RERANK = -2.0
"""Stands in for the rivals of a web result, since all of those were chosen for fitting."""

Signals = Mapping[str, float | None]
"""None is what cannot be judged, for want of a model or a shared language."""


def signals(query: Query, ranked: Sequence[Candidate], *, same_language: bool) -> Signals | None:
    """None when the passages have nothing to do with the question."""
    best, top = ranked[0], ranked[:3]
    shares_words = any(each.own.bm25 or each.thread.bm25 for each in top)
    if not shares_words and not any((each.own.cosine or 0) >= NOTHING_IN_COMMON for each in top):
        return None
    from_web = best.passage.origin == "web"
    own = [each for each in ranked if each.document == best.document]
    rivals = [] if from_web else [each for each in ranked if _is_rival(each, best)]
    rerank = max((each.rerank for each in top if each.rerank is not None), default=None)
    cosine = max((each.own.cosine for each in own if each.own.cosine is not None), default=None)
    rival_rerank = max([WEB_RERANK if from_web else UNRELATED, *(each.rerank or UNRELATED for each in rivals)])
    rival_cosine = max([WEAK_COSINE, *(each.own.cosine or 0 for each in rivals)])
    has_words = same_language and bool(query.importance)
    unknown = frozenset(name for name in query.names if query.importance[name] == 1)  # no passage has it
    return {
        "score_lead": best.score - max([WEAK_SCORE, *(each.score for each in ranked[4:5])]),
        "rerank_lead": None if rerank is None else rerank - rival_rerank,
        "cosine_lead": None if cosine is None else cosine - rival_cosine,
        "coverage": coverage(query, best.passage) if has_words else None,
        "unknown_names": share(query, unknown) if has_words else None,
    }


def confidence(seen: Signals | None) -> float:
    """A signal that cannot be judged counts as its mean."""
    if seen is None:
        return 0.0
    bias, weights, means = (_model()[part] for part in ("bias", "weights", "means"))
    logit = bias + sum(weights[name] * (value - means[name]) for name, value in seen.items() if value is not None)
    # "On Linux?" stands out clearly on the page about Windows, when Linux is named nowhere.
    return min(1 / (1 + math.exp(-logit)), 0.5 ** ((seen["unknown_names"] or 0) / TOO_UNKNOWN))


@cache
def _model() -> dict[str, Any]:
    model: dict[str, Any] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return model


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """A copy of the same words is none, nor is an edition that was not meant."""
    is_copy = other.passage.text == best.passage.text
    return other.document != best.document and not is_copy and (best.passed_over or not other.passed_over)
