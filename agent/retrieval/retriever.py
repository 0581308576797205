"""Searching: gather candidates from both indexes, fuse them, rerank the best few, and give a confidence."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.evidence import Passage, SearchResult
from agent.core.findings import Finding
from agent.core.request import ALL_COLLECTIONS, Access, ChatMessage
from agent.knowledge import store
from agent.knowledge.vectors import count_missing
from agent.providers.embeddings import Embedder, Vectors
from agent.providers.reranker import Reranker
from agent.retrieval import ranking
from agent.retrieval.confidence import Signals, confidence, signals
from agent.retrieval.editions import Preference, preference
from agent.retrieval.index.indexes import Indexes, is_panic
from agent.retrieval.index.keyword_index import KeywordIndex
from agent.retrieval.query import Query, parse_query
from agent.retrieval.ranking import Candidate, Match
from agent.retrieval.search_models import QueryVectors, SearchModels
from agent.settings import Settings
from agent.settings.search import SearchSettings
from agent.storage.database import Database
from agent.text.plain import storable

CANDIDATES = 40
"""Candidates from each index, for the message alone and again with its thread."""

SMALL_COLLECTION = 200
"""Up to this many passages beside others that are forbidden are all measured: a filtered Chroma can miss them."""

RERANKED_IN_THREAD = 3
EMBEDDED_FOR_RANKING = 16
FOLLOW_SECONDS = 2.0
BEST_SCORE = 2.0
"""About the most that a candidate can score."""


@dataclass(frozen=True, slots=True)
class Ranking:
    """A search's whole result, before it is cut down to a `SearchResult`."""

    ranked: Sequence[Candidate] = ()
    signals: Signals | None = None

    def found(self, limit: int | None = None) -> SearchResult:
        scored = (replace(each.passage, score=min(max(each.score / BEST_SCORE, 0), 1)) for each in self.ranked[:limit])
        return SearchResult(tuple(scored), confidence(self.signals))


class Retriever:
    def __init__(
        self, settings: SearchSettings, home: Path, db: Database, embedder: Embedder, reranker: Reranker
    ) -> None:
        self._db = db
        self._embedder_name = embedder.name
        self._models = SearchModels(settings, embedder, reranker)
        self._indexes = Indexes(home / "indexes", settings, db, embedder.name)
        self._follower: asyncio.Task[None] | None = None

    async def ready(self) -> None:
        """Build or open the indexes, and from now on keep them current between searches too."""
        await self.refresh()
        self._follower = self._follower or asyncio.create_task(self._keep_following())

    async def refresh(self) -> None:
        await self._indexes.follow()

    async def search(
        self,
        text: str,
        *,
        history: Sequence[ChatMessage] = (),
        collections: Access,
        exclude: Collection[str] = (),
        limit: int = 8,
        version: int | None = None,
    ) -> SearchResult:
        """Only in these collections, or in all with `ALL_COLLECTIONS`; never a passage whose id is in `exclude`."""
        examined = await self.examine(text, history=history, collections=collections, exclude=exclude, version=version)
        return examined.found(limit)

    async def examine(
        self,
        text: str,
        *,
        history: Sequence[ChatMessage] = (),
        collections: Access,
        exclude: Collection[str] = (),
        version: int | None = None,
    ) -> Ranking:
        """`version` is the database's, if the caller has just read it."""
        await self._indexes.follow(patient=False, seen=version)
        keywords = self._indexes.keywords
        try:
            return await self._examine(keywords, text, history, collections, exclude)
        except BaseException as error:
            if not ((isinstance(error, ValueError) or is_panic(error)) and await self._indexes.mend(keywords)):
                raise
        return await self._examine(self._indexes.keywords, text, history, collections, exclude)

    async def _examine(
        self,
        keywords: KeywordIndex,
        text: str,
        history: Sequence[ChatMessage],
        collections: Access,
        exclude: Collection[str],
    ) -> Ranking:
        snapshot = self._indexes.snapshot
        searched = snapshot.counts.keys() if collections is None else snapshot.counts.keys() & collections
        if not searched or not any(map(str.isalnum, text)):
            return Ranking()
        among = None if searched == snapshot.counts.keys() else searched
        editions = [edition for edition in snapshot.editions if edition.collection in searched]
        asked_before = [storable(said.text) for said in reversed(history) if said.role == "user"]
        meant = preference(editions, storable(text), asked_before)
        query = await asyncio.to_thread(_query, keywords, meant.question, history)
        query_vectors = await self._models.query_vectors(query)
        nominated = await self._nominate(query, query_vectors, keywords, among, CANDIDATES + len(exclude))
        ids = [id_ for id_ in nominated if id_ not in exclude]
        stored, vectors = await self._db.read(_stored, ids, self._embedder_name if query_vectors else None)
        own, thread, fits = await asyncio.to_thread(_match, query, query_vectors, keywords, ids, vectors)
        passages = [stored[id_] for id_ in fits if id_ in stored]
        # The indexes only nominate. The database's word on a passage's collection is the one that counts.
        allowed = meant.without_twins([passage for passage in passages if passage.collection in searched])
        return await self._rerank(query, _candidates(allowed, own, thread, fits, meant))

    async def nominees(self, text: str, history: Sequence[ChatMessage], collections: Access) -> list[str]:
        """The ids of the passages that a search would choose from, at a fraction of its cost."""
        await self.refresh()
        keywords = self._indexes.keywords
        query = await asyncio.to_thread(_query, keywords, text, history)
        return await self._nominate(query, await self._models.query_vectors(query), keywords, collections, CANDIDATES)

    async def rank(self, text: str, passages: Sequence[Passage]) -> SearchResult:
        """Order and grade passages that are in no index, such as web results and attachments."""
        if not passages or not text.strip():
            return SearchResult()
        numbered = [replace(passage, id=str(number)) for number, passage in enumerate(passages)]
        keywords = await asyncio.to_thread(_index_in_memory, numbered)
        query = await asyncio.to_thread(_query, keywords, storable(text), ())
        worded = await asyncio.to_thread(keywords.search, query.weights, None, EMBEDDED_FOR_RANKING)
        ids = list(dict.fromkeys([*worded, *(passage.id for passage in numbered)]))[:EMBEDDED_FOR_RANKING]
        chosen = [numbered[int(id_)] for id_ in ids]
        query_vectors = await self._models.query_vectors(query)
        vectors = await self._models.vectors(chosen) if query_vectors else {}
        own, thread, fits = await asyncio.to_thread(_match, query, query_vectors, keywords, ids, vectors)
        candidates = _candidates([numbered[int(id_)] for id_ in fits], own, thread, fits, Preference(text))
        found = (await self._rerank(query, candidates)).found()
        return replace(found, passages=tuple(replace(passages[int(p.id)], score=p.score) for p in found.passages))

    async def check(self) -> Finding:
        """Runs a search, so that the indexes and both models are tried."""
        try:
            await self.refresh()
            await self.examine("How do I get started?", collections=ALL_COLLECTIONS)
        except FootnoteError as error:
            return Finding("Indexes", "failed", str(error))
        if problem := self._indexes.vector_problem or next(iter(self._models.problems.values()), None):
            return Finding("Indexes", "failed", problem)
        if not (total := self._indexes.snapshot.total):
            return Finding("Indexes", "warning", "Nothing is indexed. Add documents with `footnote ingest`.")
        if missing := await self._db.read(count_missing, self._embedder_name):
            waiting = f"{missing:,} of {total:,} passages have no vector from {self._embedder_name} yet"
            return Finding("Indexes", "warning", f"{waiting}. `footnote ingest` or `footnote run` embeds them.")
        return Finding("Indexes", "ok", f"{total:,} passages, embedded by {self._embedder_name}.")

    async def close(self) -> None:
        if self._follower:
            self._follower.cancel()
            await asyncio.wait([self._follower])
        await self._indexes.close()

    async def _nominate(
        self,
        query: Query,
        query_vectors: QueryVectors | None,
        keywords: KeywordIndex,
        among: Collection[str] | None,
        limit: int,
    ) -> list[str]:
        weightings = [query.weights]
        if query.earlier:
            own, thread = query.weights, query.thread_weights
            weightings.append({term: own.get(term, 0) + thread.get(term, 0) for term in {*own, *thread}})
        ids = await asyncio.to_thread(lambda: [id_ for one in weightings for id_ in keywords.search(one, among, limit)])
        is_small = among and sum(self._indexes.snapshot.counts.get(name, 0) for name in among) <= SMALL_COLLECTION
        if query_vectors and is_small:
            ids += await asyncio.to_thread(keywords.members, among, SMALL_COLLECTION)
        elif query_vectors:
            ids += await self._indexes.nearest(query_vectors.own, among, limit)
            if query_vectors.thread is not None:
                ids += await self._indexes.nearest(query_vectors.own + 0.8 * query_vectors.thread, among, limit)
        return list(dict.fromkeys(ids))

    async def _rerank(self, query: Query, candidates: Sequence[Candidate]) -> Ranking:
        if not candidates:
            return Ranking()
        best = await asyncio.to_thread(ranking.with_identifiers, query, candidates[:CANDIDATES])
        ranked = ranking.ordered([*best, *candidates[CANDIDATES:]])
        logits = await self._models.rerank(query.text, _passages(ranked[: ranking.worth_reranking(ranked)]))
        ranked[: len(logits)] = [replace(each, rerank=logit) for each, logit in zip(ranked, logits, strict=False)]
        if query.in_thread:
            ranked = ranking.ordered(ranked)
            logits = await self._models.rerank(
                query.in_thread, _passages(ranked[: min(RERANKED_IN_THREAD, len(logits))])
            )
            ranked[: len(logits)] = map(partial(ranking.reranked_in_thread, query), ranked, logits)
        ranked = ranking.ordered(ranked)
        top = ranked[0]
        foreign = top.own.cosine is not None and self._models.across_languages(query.text, top.passage)
        return Ranking(ranked, signals(query, ranked[:CANDIDATES], same_language=not foreign))

    async def _keep_following(self) -> None:
        async for _ in self._db.activity.polls(FOLLOW_SECONDS):
            with suppress(FootnoteError, OSError, ValueError):  # the next search meets it too, and reports it
                await self._indexes.follow()


@asynccontextmanager
async def open_retriever(settings: Settings, db: Database, embedder: Embedder) -> AsyncIterator[Retriever]:
    """Cheap: the indexes and models load on first use."""
    retriever = Retriever(settings, settings.home, db, embedder, Reranker.from_settings(settings))
    try:
        yield retriever
    finally:
        await retriever.close()


def _stored(
    connection: sa.Connection, ids: Sequence[str], embedder: str | None
) -> tuple[dict[str, Passage], dict[str, Vectors]]:
    vectors = store.get_vectors(connection, ids, embedder) if embedder else {}
    return {passage.id: passage for passage in store.get_passages(connection, ids)}, vectors


def _match(
    query: Query,
    query_vectors: QueryVectors | None,
    keywords: KeywordIndex,
    ids: Sequence[str],
    vectors: Mapping[str, Vectors],
) -> tuple[dict[str, Match], dict[str, Match], dict[str, float]]:
    """Every candidate is measured both ways, whichever index nominated it."""

    def matches(weights: Mapping[str, float], vector: Vectors | None) -> dict[str, Match]:
        bm25 = keywords.scores(weights, ids)
        return {
            id_: Match(
                query_vectors.similarity(vector, vectors.get(id_)) if query_vectors else None, bm25.get(id_, 0.0)
            )
            for id_ in ids
        }

    own = matches(query.weights, query_vectors.own if query_vectors else None)
    thread = matches(query.thread_weights, query_vectors.thread if query_vectors else None) if query.earlier else {}
    similarity = query_vectors.similarity(query_vectors.own, query_vectors.thread) if query_vectors else None
    if similarity is None:
        similarity = ranking.share(query, frozenset(query.importance).intersection(query.thread_weights))
    return own, thread, ranking.fuse(own, thread, relatedness=1 if query.in_thread else similarity / 0.3)


def _candidates(
    passages: Sequence[Passage],
    own: Mapping[str, Match],
    thread: Mapping[str, Match],
    fits: Mapping[str, float],
    meant: Preference,
) -> list[Candidate]:
    return [
        Candidate(p, own[p.id], thread.get(p.id, Match(None, 0)), fits[p.id], passed_over=meant.passes_over(p))
        for p in passages
    ]


def _passages(candidates: Sequence[Candidate]) -> list[Passage]:
    return [candidate.passage for candidate in candidates]


def _query(keywords: KeywordIndex, text: str, history: Sequence[ChatMessage]) -> Query:
    """With its words as the passages spell them."""
    respelled = keywords.corrected(keywords.transliterated(keywords.spelled_out(text)))
    return parse_query(respelled, history, keywords.rarity)


def _index_in_memory(passages: Sequence[Passage]) -> KeywordIndex:
    keywords = KeywordIndex(None)
    keywords.write(passages, ())
    keywords.commit()
    return keywords
