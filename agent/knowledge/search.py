"""The library: what a turn searches."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np

from agent.evidence import Found, Passage
from agent.findings import Finding
from agent.knowledge import store
from agent.knowledge.indexes import Indexes
from agent.knowledge.terms import terms
from agent.providers.embeddings import Embedder
from agent.providers.reranker import Reranker
from agent.request import Said
from agent.settings import Settings
from agent.storage.database import Database


class Library:
    def __init__(self, settings: Settings, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        self._reranker = Reranker.from_settings(settings)
        self._indexes = Indexes(settings, db, embedder.name)

    async def ready(self) -> None:
        await self._indexes.follow()

    async def refresh(self) -> None:
        await self._indexes.follow()

    async def check(self) -> Finding:
        await self._indexes.follow()
        problem = self._indexes.vector_problem
        return Finding("indexes", "failed" if problem else "ok", problem or "Level with the database.")

    async def search(
        self,
        text: str,
        *,
        history: Sequence[Said] = (),
        collections: frozenset[str] | None = None,
        exclude: Collection[str] = (),
        limit: int = 8,
    ) -> Found:
        await self._indexes.follow(patient=False)
        if len(text.split()) < 5:
            text = " ".join([*[said.text for said in history if said.role == "user"][-1:], text])
        [vector] = await self._embedder.embed_queries([text])
        near = await self._indexes.nearest(vector, collections, limit)
        worded = await asyncio.to_thread(self._indexes.keywords.search, dict.fromkeys(terms(text), 1), collections, 4)
        ids = [id_ for id_ in dict.fromkeys([*near, *worded]) if id_ not in exclude]
        found = await self.rank(text, await self._db.read(store.get_passages, ids))
        return replace(found, passages=found.passages[:limit])

    async def rank(self, text: str, passages: Sequence[Passage]) -> Found:
        logits = await self._reranker.score(text, [f"{p.title}: {p.section}\n{p.text}" for p in passages])
        scored = [replace(p, score=float(1 / (1 + np.exp(-x / 2)))) for p, x in zip(passages, logits, strict=True)]
        scored.sort(key=lambda passage: -passage.score)
        return Found(tuple(scored), scored[0].score if scored else 0)

    async def close(self) -> None:
        await self._indexes.close()


@asynccontextmanager
async def open_library(settings: Settings, db: Database, embedder: Embedder) -> AsyncIterator[Library]:
    library = Library(settings, db, embedder)
    try:
        yield library
    finally:
        await library.close()
