"""A quick order for passages that are in no index."""

from collections.abc import Sequence

from agent.core.evidence import Passage
from agent.text.terms import terms


def likeliest(question: str, passages: Sequence[Passage]) -> list[Passage]:
    """By the words that they share with the question. A word counts for less the more of them hold it."""
    wanted = set(terms(question))
    shared = {passage.id: wanted & set(terms(f"{passage.section} {passage.text}")) for passage in passages}
    weights = {term: 1 / (1 + sum(term in held for held in shared.values())) ** 0.5 for term in wanted}
    return sorted(passages, key=lambda passage: -sum(weights[term] for term in sorted(shared[passage.id])))
