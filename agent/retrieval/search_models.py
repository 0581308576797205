"""The two models as a search uses them. Either may be away, or unable to read a text; the search then does without."""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from agent.core.errors import FootnoteError
from agent.core.evidence import Passage
from agent.knowledge.chunking.chunker import embedded_text
from agent.providers.embeddings import Embedder, Vectors
from agent.providers.reranker import Reranker
from agent.retrieval.query import RERANKED_CHARS, Query
from agent.settings.search import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANKER_MODEL, SearchSettings
from agent.text.language import detect

logger = logging.getLogger(__name__)

T = TypeVar("T")

PAUSE_SECONDS = 30.0
"""How long a model that failed is left alone."""

_LATIN = re.compile("[A-Za-zÀ-ɏ]")
_UNRELATED = (
    "Knead the dough and leave it to rise overnight.",
    "The second violins enter in the ninth bar.",
    "Glaciers carved these valleys long ago.",
)


@dataclass(frozen=True, slots=True)
class QueryVectors:
    own: Vectors
    thread: Vectors | None
    floor: float
    """What this model gives texts that have nothing in common: about 0 for some, 0.7 for others."""

    def similarity(self, one: Vectors | None, other: Vectors | None) -> float | None:
        if one is None or other is None or one.shape != other.shape:
            return None
        return (float(one @ other) - self.floor) / (1 - self.floor)


class SearchModels:
    def __init__(self, settings: SearchSettings, embedder: Embedder, reranker: Reranker) -> None:
        self.problems: dict[str, str] = {}
        self._embedder = embedder
        self._reranker = reranker
        self._english_vectors = settings.embedding_model == DEFAULT_EMBEDDING_MODEL
        self._english_reranker = settings.reranker_model == DEFAULT_RERANKER_MODEL
        self._floor = 0.0 if self._english_vectors else None
        self._paused_until: dict[str, float] = {}

    async def query_vectors(self, query: Query) -> QueryVectors | None:
        if self._english_vectors and not _is_latin(query.text):
            return None
        return await self._attempt("embedder", lambda: self._embed(query))

    async def vectors(self, passages: Sequence[Passage]) -> dict[str, Vectors]:
        texts = [embedded_text(passage) for passage in passages]
        rows = await self._attempt("embedder", lambda: self._embedder.embed_passages(texts))
        return {} if rows is None else {passage.id: row for passage, row in zip(passages, rows, strict=True)}

    async def rerank(self, question: str, passages: Sequence[Passage]) -> list[float]:
        """A logit for each passage, or none at all."""
        if not passages or (self._english_reranker and not self._suits_english_reranker(question)):
            return []
        texts = [embedded_text(passage) for passage in passages]
        return await self._attempt("reranker", lambda: self._reranker.score(question[:RERANKED_CHARS], texts)) or []

    def across_languages(self, question: str, passage: Passage) -> bool:
        """Whether the embedder alone can judge the pair, since they would share no words however well they fit."""
        if self._english_vectors:
            return False
        language = detect(passage.text[:500])
        return detect(question[:500], default=language) != language

    def _suits_english_reranker(self, question: str) -> bool:
        """It makes something of French, which helps unless the embedder knows the language better."""
        return _is_latin(question) and (self._english_vectors or detect(question[:500]) == "en")

    async def _embed(self, query: Query) -> QueryVectors:
        vectors = await self._embedder.embed_queries([query.text, *(text for text, _ in query.earlier)])
        if self._floor is None:
            [question] = await self._embedder.embed_queries(["How do I change my account settings?"])
            self._floor = float(np.clip(np.mean(await self._embedder.embed_passages(_UNRELATED) @ question), 0, 0.9))
        if not query.earlier:
            return QueryVectors(vectors[0], None, self._floor)
        thread = np.array([weight for _, weight in query.earlier], np.float32) @ vectors[1:]
        return QueryVectors(vectors[0], thread / max(float(np.linalg.norm(thread)), 1e-9), self._floor)

    async def _attempt(self, model: str, work: Callable[[], Awaitable[T]]) -> T | None:
        if time.monotonic() < self._paused_until.get(model, 0):
            return None
        try:
            result = await work()
        except FootnoteError as error:
            if self.problems.get(model) != str(error):
                logger.warning("%s Searching without the %s meanwhile.", error, model)
            self.problems[model], self._paused_until[model] = str(error), time.monotonic() + PAUSE_SECONDS
            return None
        self.problems.pop(model, None)
        return result


def _is_latin(text: str) -> bool:
    """By words, so that a pasted identifier does not turn a Korean question into an English one."""
    words = [word for word in text[:2000].split() if any(map(str.isalpha, word))]
    latin = sum(all(_LATIN.match(letter) for letter in word if letter.isalpha()) for word in words)
    return 2 * latin > len(words) or not words
