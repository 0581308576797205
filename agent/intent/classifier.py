"""Scores for each label, by kernel ridge regression over the examples.

A message is compared with every example in three ways: its embedding, its characters and its words. Fitting
takes a few seconds, so it is done once for each embedder and kept in the per-user cache.
"""

import asyncio
import hashlib
import logging
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from agent.core.errors import FootnoteError
from agent.intent.similarity import Scores, Similarity, character_ngrams, examples, paths_of, word_ngrams
from agent.providers.embeddings import Embedder, Vectors

logger = logging.getLogger(__name__)

_RIDGE = 0.3


@dataclass(frozen=True, slots=True)
class _Fit:
    weights: Scores
    """A row for each example, a column for each label."""
    embeddings: Vectors | None
    """The examples' vectors, less their mean. None when the fit goes by wording alone."""
    mean: Vectors | None

    def scores(self, text: str, vector: Vectors | None, files: str) -> dict[str, float]:
        row = _by_wording(text, files)
        if vector is not None and self.embeddings is not None and self.mean is not None:
            row += _kernel(self.embeddings @ _centred(vector, self.mean))
        return dict(zip(_labels(files), (row @ self.weights).tolist(), strict=True))


class Classifier:
    def __init__(self, embedder: Embedder, files: str = "*") -> None:
        self._files = files
        self._embedder = embedder
        self._fit: _Fit | None = None
        self._fitting = asyncio.Lock()

    async def score(self, text: str) -> dict[str, float]:
        """About 1 for a label that fits and 0 for one that does not."""
        try:
            fit, (vector,) = await self._fitted(), await self._embedder.embed_queries([text])
        except FootnoteError as error:
            logger.warning("Triage goes by wording alone: %s", error)
            fit, vector = await asyncio.to_thread(_fit_wording, self._files), None
        return await asyncio.to_thread(fit.scores, text, vector, self._files)

    async def _fitted(self) -> _Fit:
        async with self._fitting:
            if self._fit is None:
                texts = [text.replace("{", "").replace("}", "") for text, _ in examples(self._files)]
                path = await asyncio.to_thread(_cache_path, self._embedder.name, self._files)
                (first,) = await self._embedder.embed_queries(texts[:1])
                self._fit = await asyncio.to_thread(_load, path, first)
                if self._fit is None:
                    logger.info("Embedding the triage examples, once for this embedder.")
                    vectors = await self._embedder.embed_queries(texts)
                    self._fit = await asyncio.to_thread(_fit_and_keep, vectors, path, self._files)
            return self._fit


@cache
def _labels(files: str) -> tuple[str, ...]:
    return tuple(sorted({label for _, label in examples(files)}))


@cache
def _similarities(files: str) -> tuple[Similarity, ...]:
    texts = [text for text, _ in examples(files)]
    return tuple(Similarity(texts, features) for features in (character_ngrams, word_ngrams))


def _by_wording(text: str, files: str) -> Scores:
    by_characters, by_words = _similarities(files)
    return by_characters(text) + by_words(text)


def _kernel(cosines: Scores) -> Scores:
    """Near examples count for much more than far ones."""
    return np.asarray(2 * np.exp(2 * (cosines - 1)), np.float32)


def _centred(vectors: Vectors, mean: Vectors) -> Vectors:
    """Some embedders put all texts close together. Without the mean, cosines spread alike for every one."""
    moved = vectors - mean
    return np.asarray(moved / np.maximum(np.linalg.norm(moved, axis=-1, keepdims=True), 1e-9), np.float32)


def _solve(embeddings: Vectors | None, files: str) -> Scores:
    kernel = np.stack([_by_wording(text, files) for text, _ in examples(files)])
    if embeddings is not None:
        kernel += _kernel(embeddings @ embeddings.T)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    targets = np.array([[label == column for column in _labels(files)] for _, label in examples(files)], np.float32)
    return np.asarray(np.linalg.solve(kernel, targets), np.float32)


@cache
def _fit_wording(files: str) -> _Fit:
    return _Fit(_solve(None, files), None, None)


def _fit_and_keep(vectors: Vectors, path: Path, files: str) -> _Fit:
    mean = vectors.mean(axis=0)
    embeddings = _centred(vectors, mean)
    weights = _solve(embeddings, files)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            np.savez(file, weights=weights, embeddings=embeddings, mean=mean)
        Path(file.name).replace(path)
    except OSError as error:
        logger.warning("The triage examples cannot be kept in %s (%s).", path.parent, error.strerror)
    return _Fit(weights, embeddings, mean)


def _load(path: Path, first: Vectors) -> _Fit | None:
    """`first` is the first example as embedded now: a folder or a server may hold another model under the same name."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            weights, embeddings, mean = stored["weights"], stored["embeddings"], stored["mean"]
        same_model = _centred(first, mean) @ embeddings[0] > 0.95
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
    return _Fit(weights, embeddings, mean) if same_model else None


def _cache_path(embedder: str, files: str) -> Path:
    here = Path(__file__)
    digest = hashlib.sha256(embedder.encode())
    for path in (here, here.with_name("similarity.py"), *paths_of(files)):
        digest.update(path.read_bytes())
    return user_cache_path("footnote") / "triage" / f"{digest.hexdigest()[:24]}.npz"
