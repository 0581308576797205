"""Recognising a saved answer's question in other words.

Document search ranks by shared words, so it misses "is it cheaper for non-profits?" for an answer about a discount for
charities, and takes "a discount for students?" for it. Comparing question with question gets both right.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.evidence import Passage, SearchResult
from agent.core.request import Access
from agent.knowledge.store import document_passages
from agent.providers.embeddings import Embedder, Vectors
from agent.providers.entailment import Entailment
from agent.retrieval.search_terms import search_terms
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.tables.support import staff_answers
from agent.support.saved_answers.store import SOURCE, SavedAnswer, find_answers
from agent.text.language import detect

CANDIDATES = 3
RELATED = 0.38
"""The least cosine at which two questions are worth comparing."""
SURE = 0.8
"""From here on a saved answer comes before the documents, which staff may have saved it to put right."""
DIFFERENT = -3.0
"""Log odds below which neither question follows from the other."""
VERBATIM = 0.9
"""The cosine from which two questions are the same, where the entailment model cannot say."""
COMPARED_CHARS = 400


class SavedQuestions:
    """The saved questions' vectors. Each saved answer is a document, so they hold until the documents change."""

    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        self._version: int | None = None
        self._questions: list[tuple[int, set[str], Vectors]] = []

    async def nearest(self, question: str, collections: Access, version: int) -> list[tuple[SavedAnswer, float]]:
        """The readable answers whose questions are nearest, with their cosines; nearest first."""
        if version != self._version:
            self._questions, self._version = await self._load(), version
        vectors = {n: vector for n, readers, vector in self._questions if collections is None or readers & collections}
        if not vectors:
            return []
        [asked] = await self._embedder.embed_queries([question])
        cosines = {number: cosine for number, one in vectors.items() if (cosine := float(one @ asked)) >= RELATED}
        if not (nearest := sorted(cosines, key=lambda number: -cosines[number])[:CANDIDATES]):
            return []
        answers = await self._db.read(find_answers, staff_answers.c.number.in_(nearest), _readable(collections))
        return sorted(((answer, cosines[answer.number]) for answer in answers), key=lambda pair: -pair[1])

    async def _load(self) -> list[tuple[int, set[str], Vectors]]:
        rows, name = await self._db.read(_stored_questions), self._embedder.name
        vectors = {row.number: np.frombuffer(row.vector, "<f4") for row in rows if row.embedder == name}
        if missing := {row.number: row.question for row in rows if row.embedder != name}:
            fresh = dict(zip(missing, await self._embedder.embed_queries(list(missing.values())), strict=True))
            await self._db.write(_store_vectors, name, missing, fresh)
            vectors |= fresh
        return [(row.number, {row.collection, row.widened_to}, vectors[row.number]) for row in rows]


async def with_saved_answers(
    db: Database,
    saved: SavedQuestions,
    model: Entailment,
    question: str,
    found: SearchResult,
    *,
    collections: Access,
    version: int,
    exclude: Collection[str] = (),
) -> SearchResult:
    """The search's result, with the saved answers to this question put in and those to its look-alikes taken out."""
    question = question[:COMPARED_CHARS]
    try:
        related = await saved.nearest(question, collections, version)
    except DatabaseUnavailable:
        raise
    except FootnoteError:  # the embedder is away; the search has said so, and finds saved answers by keyword
        return found
    # Corrections come last, and the newest last of all, so that nothing is put before them.
    related = sorted(related, key=lambda pair: (0 if pair[0].overrules is None else pair[0].number, pair[1]))
    for answer, cosine in related:
        odds = await _odds(model, question, answer.question)
        if odds is None:
            chance = cosine if answer.overrules is not None and cosine >= VERBATIM else 0.0
        else:
            chance = sameness(odds, cosine)
        if chance >= 0.5:
            collection = next(name for name in answer.collections if collections is None or name in collections)
            passages = await db.read(document_passages, collection, SOURCE, answer.document)
            found = _promoted(found, answer, [one for one in passages if one.id not in exclude], chance)
        elif odds is not None and odds < DIFFERENT and _swaps_a_word(question, answer):
            found = _without(found, answer)
    return found


async def _odds(model: Entailment, one: str, other: str) -> float | None:
    """That either question follows from the other. The model reads English only."""
    if detect(one) != "en" or (there := await model.odds(one, other)) is None:
        return None
    back = await model.odds(other, one)
    return None if back is None else max(there, back)


def sameness(odds: float, cosine: float) -> float:
    """The chance that two questions ask the same. Questions rarely entail each other outright, hence the offset."""
    return 1 / (1 + math.exp(-(odds + 1.5 + 4 * (cosine - 0.6))))


def _swaps_a_word(question: str, answer: SavedAnswer) -> bool:
    """It has the saved question's shape, but asks about something that the saved answer never mentions."""
    asked, saved = set(search_terms(question)), set(search_terms(answer.question))
    return 2 * len(asked & saved) >= len(saved) and bool(asked - saved - set(search_terms(answer.text)))


def _is_of(passage: Passage, answer: SavedAnswer) -> bool:
    return passage.origin == "staff" and passage.document == answer.document


def _promoted(found: SearchResult, answer: SavedAnswer, passages: list[Passage], chance: float) -> SearchResult:
    if wrong := answer.overrules:
        found = replace(found, passages=tuple(one for one in found.passages if list(one.place) not in wrong))
    if not passages:
        return found
    led = bool(found.passages) and _is_of(found.passages[0], answer)
    others = [passage for passage in found.passages if not _is_of(passage, answer)]
    rival = others[0] if others and not led and answer.overrules is None else None
    if rival and chance < (found.confidence if rival.origin == "staff" else min(SURE, found.confidence)):
        return replace(found, passages=(rival, *(replace(one, score=chance) for one in passages), *others[1:]))
    score = max([chance, *(passage.score for passage in found.passages)])
    return SearchResult((*(replace(one, score=score) for one in passages), *others), max(chance, found.confidence))


def _without(found: SearchResult, answer: SavedAnswer) -> SearchResult:
    others = tuple(passage for passage in found.passages if not _is_of(passage, answer))
    if found.passages and _is_of(found.passages[0], answer):
        return SearchResult(others, min(found.confidence, others[0].score) if others else 0.0)
    return replace(found, passages=others)


def _readable(collections: Access) -> sa.ColumnElement[bool]:
    if collections is None:
        return sa.true()
    return staff_answers.c.collection.in_(collections) | staff_answers.c.widened_to.in_(collections)


def _stored_questions(connection: sa.Connection) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    names = ("number", "question", "embedder", "vector", "collection", "widened_to")
    return connection.execute(sa.select(*staff_answers.c[names])).all()


def _store_vectors(
    connection: sa.Connection, embedder: str, questions: dict[int, str], vectors: dict[int, Vectors]
) -> None:
    for number in sorted(vectors):
        unedited = staff_answers.update().filter_by(number=number, question=questions[number])
        connection.execute(unedited.values(embedder=embedder, vector=vectors[number].astype("<f4").tobytes()))
