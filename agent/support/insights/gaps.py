"""Unanswered questions, grouped by meaning."""

import asyncio
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel

from agent.knowledge.access import readable
from agent.providers.embeddings import Embedder, Vectors
from agent.settings.channels import ChannelSettings
from agent.storage.tables.support import staff_answers
from agent.support.insights.questions import AskedQuestion
from agent.text.plain import one_line

ALIKE = 0.55
"""The least cosine between a group's central question and another of its questions."""
GROUPED = 2000
"""The latest gaps that are compared, since each is compared with every other."""
EXAMPLES = 3
SAME = 0.7
"""The least cosine between a group's central question and that of a saved answer which answers it."""
SAVED = 200
"""The latest saved answers that are compared with the gaps."""


class Gap(BaseModel):
    count: int
    askers: int
    examples: list[str]
    """The most central first. A private question is counted, and never shown."""
    channel: str = ""
    """Where the first example was asked."""
    answered: bool = False
    """Since it was last asked, staff have saved an answer that its channels read."""


class SavedQuestion(NamedTuple):
    text: str
    collection: str
    widened_to: str | None
    saved_at: float


def saved_since(connection: sa.Connection, since: float) -> list[SavedQuestion]:
    query = sa.select(*staff_answers.c["question", "collection", "widened_to", "saved_at"])
    latest = query.where(staff_answers.c.saved_at >= since).order_by(staff_answers.c.saved_at.desc()).limit(SAVED)
    return [SavedQuestion(*row) for row in connection.execute(latest)]


async def group_gaps(
    gaps: Sequence[AskedQuestion], saved: Sequence[SavedQuestion], embedder: Embedder, settings: ChannelSettings
) -> list[Gap]:
    """Ranked by how many people asked, then how often. A group of private questions alone is left out."""
    if not gaps:
        return []

    def answers(answer: SavedQuestion, gap: AskedQuestion) -> bool:
        reads = readable(settings, gap.place, internal=True)
        return answer.saved_at > gap.asked_at and not reads.isdisjoint((answer.collection, answer.widened_to))

    texts = [*(gap.text for gap in gaps), *(answer.text for answer in saved)]
    vectors, found = await embedder.embed_queries([one_line(text, 300) for text in texts]), []
    for members in await asyncio.to_thread(_clusters, vectors[: len(gaps)]):
        if shown := [index for index in members if not gaps[index].private]:
            same = list(compress(saved, vectors[len(gaps) :] @ vectors[shown[0]] >= SAME))
            gap = Gap(
                count=len(members),
                askers=len({gaps[index].asker for index in members}),
                examples=list(dict.fromkeys(one_line(gaps[index].text, 160) for index in shown))[:EXAMPLES],
                channel=gaps[shown[0]].place.channel,
                answered=all(any(answers(answer, gaps[index]) for answer in same) for index in shown),
            )
            found.append(gap)
    return sorted(found, key=lambda gap: (-gap.askers, -gap.count))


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
