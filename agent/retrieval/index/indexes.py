"""Keeps this process's keyword and vector indexes in step with the database, from which they can always be rebuilt."""

import asyncio
import logging
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from agent.core.errors import FootnoteError
from agent.knowledge import store
from agent.knowledge.document import digest
from agent.retrieval.index.folder import IndexFolder
from agent.retrieval.index.keyword_index import KeywordIndex
from agent.settings.search import SearchSettings
from agent.storage.database import Database, DatabaseUnavailable

if TYPE_CHECKING:
    from agent.retrieval.index.vector_index import VectorIndex

logger = logging.getLogger(__name__)

FORMAT = 3
"""Raise this when the terms or the indexes' layout change."""

WAIT_SECONDS = 3.0
"""How long a search waits for new passages to be indexed, or for a Chroma server."""

RETRY_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class IndexSnapshot:
    """What the database held at one version."""

    identity: str = ""
    version: int = -1
    counts: Mapping[str, int] = field(default_factory=dict)
    editions: tuple[store.Edition, ...] = ()

    @property
    def total(self) -> int:
        """An index with more passages missed removals that the feed has since dropped."""
        return sum(self.counts.values())


class Indexes:
    def __init__(self, root: Path, settings: SearchSettings, db: Database, embedder: str) -> None:
        self.snapshot = IndexSnapshot()
        self.vector_problem: str | None = None
        self._root = root
        self._settings = settings
        self._db = db
        self._embedder = embedder
        self._folder: IndexFolder | None = None
        self._keywords: KeywordIndex | None = None
        self._vector_index: VectorIndex | None = None
        self._following: asyncio.Task[None] | None = None
        self._retry_at = 0.0
        self._built = False
        self._damaged = False
        self._closing = False

    @property
    def keywords(self) -> KeywordIndex:
        if self._keywords is None:
            raise FootnoteError(f"The keyword index is not open. Check the disk that holds {self._root}.")
        return self._keywords

    async def nearest(self, vector: NDArray[np.float32], collections: Collection[str] | None, limit: int) -> list[str]:
        """Empty while Chroma is away; the keywords still find candidates."""
        if not (vector_index := self._vector_index):
            return []
        try:
            async with asyncio.timeout(WAIT_SECONDS if self._settings.chroma_url else None):
                return await asyncio.to_thread(vector_index.search, vector, collections, limit)
        except (FootnoteError, TimeoutError) as error:
            if vector_index is self._vector_index:
                await self._lose_vectors(str(error) or "Chroma does not answer. Check it and CHROMA_URL.")
            return []

    async def follow(self, *, patient: bool = True, seen: int | None = None) -> None:
        """Catch up with the database. Unless patient, a large change goes on in the background after a while.

        `seen` is the database's version, if the caller has just read it.
        """
        if seen is not None and self._is_current(seen):
            return
        version = await self._db.read(store.version)
        try:
            while not self._is_current(version):
                joined = self._following is not None and not self._following.done()
                if not (self._following and joined):
                    self._following = asyncio.create_task(self._catch_up())
                    self._following.add_done_callback(lambda task: task.cancelled() or task.exception())
                async with asyncio.timeout(None if patient or not self._built else WAIT_SECONDS):
                    await asyncio.shield(self._following)
                if not joined:  # one that was under way may have begun before this version
                    return
        except TimeoutError:
            return

    async def mend(self, keywords: KeywordIndex) -> bool:
        """After a search of these keywords failed: rebuild them if they are damaged. False if they are not."""
        if keywords is self._keywords and await asyncio.to_thread(keywords.is_intact):
            return False
        if keywords is self._keywords:
            self._damaged, self._built = True, False
        await self.follow()
        return True

    async def close(self) -> None:
        self._closing = True
        if self._following:
            await asyncio.wait([self._following])
        await asyncio.to_thread(self._release)

    def _is_current(self, version: int) -> bool:
        folder = self._folder
        if self._damaged or not (self._built and folder and folder.is_held() and version == self.snapshot.version):
            return False
        return not (self.vector_problem and time.monotonic() >= self._retry_at)

    async def _catch_up(self) -> None:
        snapshot = await self._db.read(_snapshot)
        try:
            await self._follow_keywords(snapshot, afresh=False)
        except BaseException as error:
            if not (isinstance(error, ValueError | OSError) or is_panic(error)):
                raise
            logger.warning("The keyword index is rebuilt from the database: %s", error)
            try:
                await self._follow_keywords(snapshot, afresh=True)
            except (ValueError, OSError) as again:
                remedy = f"Check the disk that holds {self._root}."
                raise FootnoteError(f"The keyword index cannot be built ({again}). {remedy}") from again
        if snapshot.counts and time.monotonic() >= self._retry_at:
            await self._follow_vectors(snapshot)
        self.snapshot, self._built = snapshot, True

    async def _follow_keywords(self, snapshot: IndexSnapshot, *, afresh: bool) -> None:
        folder = await asyncio.to_thread(self._open, snapshot, afresh=afresh)
        cursor = folder.progress.keywords
        if snapshot.total > 5000 and cursor == 0:
            logger.info("Building the search indexes in %s.", folder.path)
        while cursor < snapshot.version and not self._closing:
            page = await self._db.read(store.changes, cursor, None)
            added = [change.passage for change in page.items if change.passage]
            await asyncio.to_thread(self.keywords.write, added, [c.id for c in page.items if not c.passage])
            cursor = page.cursor
            if not page.more:
                break
        await asyncio.to_thread(self.keywords.commit)
        folder.progress.keywords = cursor
        await asyncio.to_thread(folder.save)
        settled = cursor == snapshot.version == await self._db.read(store.version)
        if settled and len(self.keywords) > snapshot.total:
            held = await asyncio.to_thread(self.keywords.members, None, len(self.keywords))
            await asyncio.to_thread(self.keywords.write, (), await self._db.read(store.removed, held))
            await asyncio.to_thread(self.keywords.commit)
            settled = cursor == await self._db.read(store.version)
        if settled and not afresh and len(self.keywords) != snapshot.total:
            raise ValueError("it does not match the database, as after a restored backup")

    async def _follow_vectors(self, snapshot: IndexSnapshot) -> None:
        for last_try in (bool(self._settings.chroma_url), True):
            try:
                await self._copy_vectors(snapshot)
                self.vector_problem = None
                return
            except DatabaseUnavailable:
                raise
            except FootnoteError as error:
                await self._lose_vectors(str(error))
                if last_try:
                    return

    async def _copy_vectors(self, snapshot: IndexSnapshot) -> None:
        assert self._folder
        folder, progress = self._folder, self._folder.progress
        vector_index = self._vector_index or await asyncio.to_thread(self._open_vector_index, folder, snapshot)
        self._vector_index = vector_index
        if progress.vector_index != vector_index.id:
            progress.vector_index, progress.vectors = vector_index.id, 0
        while progress.vectors < snapshot.version and not self._closing:
            page = await self._db.read(store.changes, progress.vectors, self._embedder)
            await asyncio.to_thread(vector_index.write, page.items)
            progress.vectors = page.cursor
            await asyncio.to_thread(folder.save)
            if not page.more:
                break
        if await asyncio.to_thread(vector_index.count) > snapshot.total:
            held = await asyncio.to_thread(vector_index.ids)
            await asyncio.to_thread(vector_index.remove, await self._db.read(store.removed, held))

    async def _lose_vectors(self, problem: str) -> None:
        if problem != self.vector_problem:
            logger.warning("%s Searching by keyword meanwhile.", problem)
        self.vector_problem, self._retry_at = problem, time.monotonic() + RETRY_SECONDS
        await asyncio.to_thread(self._close_vector_index)

    def _open(self, snapshot: IndexSnapshot, *, afresh: bool) -> IndexFolder:
        if self._folder and not self._folder.is_held():
            self._release()
        folder = self._folder = self._folder or IndexFolder(self._root)
        origin = digest(FORMAT, snapshot.identity, self._embedder)
        ahead = folder.progress.keywords > snapshot.version
        if afresh or ahead or folder.progress.origin != origin:
            self._built = self._damaged = False
            self._close_vector_index()
            self._keywords = None
            folder.clear(origin)
        if self._keywords is None:
            self._keywords = KeywordIndex(folder.keywords)
            self._damaged = not self._keywords.is_intact()
        if self._damaged:
            raise ValueError("a file is damaged")
        return folder

    def _open_vector_index(self, folder: IndexFolder, snapshot: IndexSnapshot) -> "VectorIndex":
        from agent.retrieval.index.vector_index import VectorIndex

        if self.vector_problem:
            shutil.rmtree(folder.vectors, ignore_errors=True)
        name = f"footnote-{digest(snapshot.identity, self._embedder)[:20]}"
        return VectorIndex(name, folder.vectors, self._settings)

    def _close_vector_index(self) -> None:
        vector_index, self._vector_index = self._vector_index, None
        if vector_index:
            with suppress(Exception):  # it may be closing because it broke
                vector_index.close()

    def _release(self) -> None:
        self._built = False
        self._close_vector_index()
        if self._folder:
            self._folder.release()
        self._folder = self._keywords = None


def is_panic(error: BaseException) -> bool:
    """Rust code raises a class that is no `Exception` and cannot be imported."""
    return type(error).__name__ == "PanicException"


def _snapshot(connection: sa.Connection) -> IndexSnapshot:
    version = store.version(connection)  # first, so that the rest is at least as new
    counts = store.passage_counts(connection)
    return IndexSnapshot(store.identity(connection), version, counts, tuple(store.editions(connection)))
