"""Putting passages in order, from their vectors, BM25, the thread and the reranker. Pure functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from agent.core.evidence import Passage
from agent.retrieval.index.keyword_index import passage_terms
from agent.retrieval.query import Query
from agent.retrieval.search_terms import EXACT

BM25_SHARE = 0.35
"""The keywords' share of a match. The vectors have the rest."""

THREAD = 0.9
IDENTIFIERS = 0.5
"""Neither model can tell `--no-header` from the words in it."""
RERANK = 0.022
"""For each logit."""
OTHER_EDITION = 0.7

MOST_RERANKED = 18
REACH = 0.22
"""How far behind the best a passage can be for the reranker still to lift it."""
LEAST_FIT = 0.22

UNRELATED = -11.5
"""The reranker's logit for a text on another subject."""

GOOD_MATCH = 0.6
"""The similarity that is assumed for the best keyword match when there are no vectors."""


@dataclass(frozen=True, slots=True)
class Match:
    """How well a passage fits one text."""

    cosine: float | None
    """Similarity of the vectors; None when either is missing."""
    bm25: float


@dataclass(frozen=True, slots=True)
class Candidate:
    passage: Passage
    own: Match
    thread: Match
    fit: float
    """Everything but the reranker's part."""
    rerank: float | None = None
    """The reranker's logit, if it read this passage."""
    passed_over: bool = False
    score: float = 0.0

    @property
    def document(self) -> tuple[str, str, str]:
        return self.passage.collection, self.passage.source, self.passage.document


def fuse(own: Mapping[str, Match], thread: Mapping[str, Match], *, relatedness: float) -> dict[str, float]:
    """Each passage's fit, the best first.

    The thread pulls hardest when the message alone matches nothing well, and hardly at all when the two have no
    `relatedness` (0 to 1): a change of topic.
    """
    fits = _blend(own)
    if thread:
        pull = THREAD * _clamp(0.25, (0.7 - _best_cosine(own)) / 0.3, 1) * _clamp(0.15, relatedness, 1)
        fits = {id_: fits[id_] + pull * fit for id_, fit in _blend(thread).items()}
    return dict(sorted(fits.items(), key=lambda entry: (-entry[1], entry[0])))


def with_identifiers(query: Query, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """Each fits better by the share of the question that its identifiers cover."""
    if not (wanted := frozenset(term for term in query.importance if term.startswith(EXACT))):
        return candidates
    return [replace(c, fit=c.fit + IDENTIFIERS * share(query, wanted & _terms_of(c.passage))) for c in candidates]


def coverage(query: Query, passage: Passage) -> float:
    """How much of the question the passage's own words cover, 0 to 1."""
    return share(query, _terms_of(passage).intersection(query.importance)) if query.importance else 1.0


def share(query: Query, terms: frozenset[str]) -> float:
    return sum(query.importance[term] for term in terms) / (query.detail or 1)


def worth_reranking(candidates: Sequence[Candidate]) -> int:
    """How many of these, the best first, could still come out on top."""
    close = [each for each in candidates[:MOST_RERANKED] if each.score >= candidates[0].score - REACH]
    # Even of weak ones, a few: read alone, the first would seem to stand out.
    return max(len(close[:3]), sum(each.score >= LEAST_FIT for each in close))


def reranked_in_thread(query: Query, candidate: Candidate, logit: float) -> Candidate:
    """The earlier question alone would earn a high logit, so it counts only as far as the new words are covered."""
    alone = UNRELATED if candidate.rerank is None else candidate.rerank
    return replace(candidate, rerank=alone + max(0, logit - 1 - alone) * coverage(query, candidate.passage) ** 0.5)


def ordered(candidates: Sequence[Candidate]) -> list[Candidate]:
    """With their scores, the best first."""
    weakest = min((each.rerank for each in candidates if each.rerank is not None), default=None)

    def total(candidate: Candidate) -> float:
        rerank = weakest if candidate.rerank is None else candidate.rerank
        gain = 0 if rerank is None else RERANK * max(0, rerank - UNRELATED)
        return (candidate.fit + gain) * (OTHER_EDITION if candidate.passed_over else 1)

    return sorted((replace(each, score=total(each)) for each in candidates), key=lambda each: -each.score)


@lru_cache(maxsize=512)  # the same passages come up for question after question
def _terms_of(passage: Passage) -> frozenset[str]:
    return frozenset(passage_terms(passage))


def _blend(matches: Mapping[str, Match]) -> dict[str, float]:
    """BM25 has no scale of its own, so it borrows that of the similarities. It stands in for a missing vector."""
    strongest = max((match.bm25 for match in matches.values()), default=0)
    scale = max(_best_cosine(matches), 0.3) / max(strongest, 0.5)

    def blend(match: Match) -> float:
        bm25 = scale * match.bm25
        return BM25_SHARE * bm25 + (1 - BM25_SHARE) * (bm25 if match.cosine is None else match.cosine)

    return {id_: blend(match) for id_, match in matches.items()}


def _best_cosine(matches: Mapping[str, Match]) -> float:
    strongest = max((match.bm25 for match in matches.values()), default=0)
    guessed = GOOD_MATCH / max(strongest, 1)
    return max((guessed * m.bm25 if m.cosine is None else m.cosine for m in matches.values()), default=0)


def _clamp(low: float, value: float, high: float) -> float:
    return min(max(value, low), high)
