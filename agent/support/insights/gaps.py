"""Unanswered questions, grouped by meaning."""

import asyncio
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from agent.providers.embeddings import Embedder, Vectors
from agent.support.insights.questions import AskedQuestion
from agent.text.plain import one_line

ALIKE = 0.55
"""The least cosine between a group's central question and another of its questions."""
GROUPED = 2000
"""The latest gaps that are compared, since each is compared with every other."""
EXAMPLES = 3


class Gap(BaseModel):
    count: int
    askers: int
    examples: list[str]
    """The most central first. A private question is counted, and never shown."""


async def group_gaps(questions: Sequence[AskedQuestion], embedder: Embedder) -> list[Gap]:
    """Ranked by how many people asked, then how often. A group of private questions alone is left out."""
    gaps = [question for question in questions if question.gap and question.text.strip()][-GROUPED:]
    if not gaps:
        return []
    vectors = await embedder.embed_queries([one_line(question.text, 300) for question in gaps])
    groups = [[gaps[index] for index in members] for members in await asyncio.to_thread(_clusters, vectors)]
    found = [
        Gap(
            count=len(group),
            askers=len({question.asker for question in group}),
            examples=list(dict.fromkeys(one_line(q.text, 160) for q in group if not q.private))[:EXAMPLES],
        )
        for group in groups
    ]
    return sorted((gap for gap in found if gap.examples), key=lambda gap: (-gap.askers, -gap.count))


def _clusters(vectors: Vectors) -> list[list[int]]:
    """Whichever question has most neighbours takes them, again and again, so that no chain joins unlike ones."""
    cosines = vectors @ vectors.T
    near = (cosines >= ALIKE) | np.eye(len(vectors), dtype=bool)
    free, neighbours = np.ones(len(vectors), dtype=bool), near.sum(axis=1)
    clusters = []
    while free.any():
        centre = int(np.where(free, neighbours, -1).argmax())
        members = np.flatnonzero(near[centre] & free)
        free[members] = False
        neighbours -= near[members].sum(axis=0)
        clusters.append([int(member) for member in members[np.argsort(-cosines[centre, members])]])
    return clusters
