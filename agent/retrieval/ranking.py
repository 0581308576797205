"""Putting passages in order, from their vectors, BM25, the thread and the reranker. Pure functions."""

from collections import defaultdict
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
COVERAGE = 0.06
FOLLOW_UP_COVERAGE = 0.2
IDENTIFIERS = 0.5
RERANK = 0.022
"""For each logit."""
SECOND_PASSAGE = 0.25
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
    held: frozenset[str] = frozenset()
    """The question's terms that the passage holds."""
    coverage: float = 0.0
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


def examine(candidate: Candidate, query: Query) -> Candidate:
    """Adds what the passage's own words show: how much of the question they cover, identifiers above all."""
    held = frozenset(query.importance).intersection(_terms_of(candidate.passage))
    coverage = share(query, held) if query.importance else 1.0
    exact = share(query, frozenset(term for term in held if term.startswith(EXACT)))
    # In "and on Windows?", the one new word is all that tells the answer from the one just given.
    worth = FOLLOW_UP_COVERAGE if query.in_thread else COVERAGE
    fit = candidate.fit + worth * coverage + IDENTIFIERS * exact
    return replace(candidate, held=held, coverage=coverage, fit=fit * (OTHER_EDITION if candidate.passed_over else 1))


def share(query: Query, terms: frozenset[str]) -> float:
    return sum(query.importance[term] for term in terms) / (query.detail or 1)


def worth_reranking(candidates: Sequence[Candidate]) -> int:
    """How many of these, the best first, could still come out on top."""
    needed = max(candidates[0].fit - REACH, LEAST_FIT)
    return max(1, sum(candidate.fit >= needed for candidate in candidates[:MOST_RERANKED]))


def reranked_in_thread(candidate: Candidate, logit: float) -> Candidate:
    """The earlier question alone would earn a high logit, so it counts only as far as the new words are covered."""
    alone = UNRELATED if candidate.rerank is None else candidate.rerank
    return replace(candidate, rerank=alone + max(0, logit - 1 - alone) * candidate.coverage**0.5)


def ordered(candidates: Sequence[Candidate]) -> list[Candidate]:
    """With their scores, the best first. A document with two good passages beats one with a single hit."""
    weakest = min((each.rerank for each in candidates if each.rerank is not None), default=None)

    def total(candidate: Candidate) -> float:
        rerank = weakest if candidate.rerank is None else candidate.rerank
        gain = 0 if rerank is None else RERANK * max(0, rerank - UNRELATED)
        return candidate.fit + gain * (OTHER_EDITION if candidate.passed_over else 1)

    ranked = sorted((replace(each, score=total(each)) for each in candidates), key=lambda each: -each.score)
    places = defaultdict(list)
    for place, candidate in enumerate(ranked[:MOST_RERANKED]):
        places[candidate.document].append(place)
    floor = max(ranked[:MOST_RERANKED][-1].score, ranked[0].score - 2 * REACH) if ranked else 0
    for first, *others in places.values():
        if others:
            bonus = SECOND_PASSAGE * max(0, ranked[others[0]].score - floor)
            ranked[first] = replace(ranked[first], score=ranked[first].score + bonus)
    return sorted(ranked, key=lambda each: -each.score)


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
