"""Text to unit vectors, by a local model or an OpenAI-compatible server."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from agent.providers import encoder, hub
from agent.settings.providers import ProviderSettings
from agent.settings.search import DEFAULT_EMBEDDING_MODEL

Vectors = NDArray[np.float32]

TOKENS = 256
REMEMBERED_QUERIES = 512


class EmbeddingModel(Protocol):
    async def embed(self, texts: Sequence[str]) -> Vectors: ...


class Embedder:
    def __init__(self, name: str, model: EmbeddingModel, *, query_prefix: str = "", passage_prefix: str = "") -> None:
        self.name = name
        """Vectors are stored under it, and never compared with those of another name."""
        self._model = model
        self._query_prefix = query_prefix
        self._passage_prefix = passage_prefix
        self._recent: LRUCache[int, Vectors] = LRUCache(REMEMBERED_QUERIES)

    @classmethod
    def from_settings(cls, settings: ProviderSettings) -> "Embedder":
        """Cheap: the model loads on first use."""
        name, prefix = settings.embedding_model, settings.embedding_passage_prefix
        model: EmbeddingModel = LocalEmbeddingModel(name, settings.model_threads)
        if settings.embedding_url:
            from agent.providers.remote_embeddings import RemoteEmbeddingModel

            name, model = f"remote:{name}", RemoteEmbeddingModel(settings.embedding_url, settings)
        name += f" ({prefix.strip()})" if prefix else ""
        return cls(name, model, query_prefix=settings.embedding_query_prefix, passage_prefix=prefix)

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""
        return await self._embed([self._passage_prefix + text for text in texts])

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. Triage, search and the next turn ask for the same ones, so these are remembered."""
        known = {text: self._recent[hash(text)] for text in texts if hash(text) in self._recent}
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        for text, vector in zip(missing, await self._embed([self._query_prefix + t for t in missing]), strict=True):
            known[text] = self._recent[hash(text)] = vector
        return np.stack([known[text] for text in texts]) if texts else await self._embed([])

    async def _embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), np.float32)
        vectors = await self._model.embed(texts)
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return np.asarray(vectors / lengths, np.float32)


class LocalEmbeddingModel:
    def __init__(self, name: str, threads: int | None) -> None:
        self._name = name
        self._threads = threads

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return np.stack(await encoder.map_on_threads(self._embed_one, texts, self._threads))

    def _embed_one(self, text: str) -> Vectors:
        output = encoder.load(self._name).run(text, tokens=TOKENS)
        if output.ndim == 1:
            return output
        return np.asarray(output[0] if self._pools_first_token else output.mean(axis=0), np.float32)

    @cached_property
    def _pools_first_token(self) -> bool:
        if self._name == DEFAULT_EMBEDDING_MODEL:
            return False
        pooling = hub.fetch_optional(self._name, "1_Pooling/config.json")
        return bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
