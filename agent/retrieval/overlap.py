"""A quick order for passages that are in neither of the documents' indexes."""

from array import array
from collections.abc import Sequence
from zlib import crc32

import numpy as np

from agent.core.evidence import Passage
from agent.core.file_index import TermIndex
from agent.text.terms import terms


def likeliest(question: str, passages: Sequence[Passage]) -> list[Passage]:
    return [passages[position] for _, position in likeliest_of(question, [index_terms(passages)])]


def index_terms(passages: Sequence[Passage]) -> TermIndex:
    index = TermIndex(len(passages), array("I"), array("I"))
    for position, passage in enumerate(passages):
        index.hashes.extend(held := _hashes(f"{passage.section} {passage.text}"))
        index.holders.extend([position] * len(held))
    return index


def likeliest_of(question: str, indexes: Sequence[TermIndex], limit: int | None = None) -> list[tuple[int, int]]:
    """Each passage as its index's number and its position there.

    By the words that they share with the question. A word counts for less the more of them hold it.
    """
    wanted, starts = _hashes(question), np.cumsum([0, *(index.passages for index in indexes)])
    shared, holders = [], []
    for index, start in zip(indexes, starts, strict=False):
        is_wanted = np.isin(index.hashes, wanted)
        shared.append(np.asarray(index.hashes)[is_wanted])
        holders.append(np.asarray(index.holders)[is_wanted] + start)
    _, term, counts = np.unique(np.concatenate(shared), return_inverse=True, return_counts=True)
    scores = np.bincount(np.concatenate(holders), (1 + counts[term]) ** -0.5, starts[-1])
    best = np.argsort(-scores, kind="stable")[:limit]
    numbers = np.searchsorted(starts, best, side="right") - 1
    return list(zip(numbers.tolist(), (best - starts[numbers]).tolist(), strict=True))


def _hashes(text: str) -> list[int]:
    """Python's own differ from one process to the next."""
    return sorted({crc32(term.encode()) for term in set(terms(text))})
