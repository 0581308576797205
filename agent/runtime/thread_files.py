"""The indexes of the files that threads hold, kept in memory so that a file is read once and not on each turn.

The database says which files there are. One that has left it is never used again, and `drop_deleted` frees it.
"""

import logging

from cachetools import LRUCache

from agent.conversations.attachments import FileKey, latest_files, still_stored, stored_file
from agent.core.file_index import FileIndex
from agent.retrieval.attached import index_file
from agent.runtime.file_pool import FilePool, TooHeavy
from agent.storage.database import Database

log = logging.getLogger(__name__)

KEPT_BYTES = 64 * 2**20
MOST_FILES = 500


class ThreadFiles:
    def __init__(self, db: Database) -> None:
        self.pool = FilePool()
        self.kept: LRUCache[FileKey, FileIndex] = LRUCache(KEPT_BYTES, _size)
        self._db = db

    async def of_thread(self, thread_id: str, asker: str) -> list[FileIndex]:
        """The latest first."""
        keys = await self._db.read(latest_files, thread_id)
        indexes = [self.kept.get(key) or await self._index_again(key, asker) for key in keys]
        return [index for index in indexes if index]

    async def drop_deleted(self) -> None:
        """By asking the database, since any process may have deleted a file."""
        if keys := set(self.kept):
            for key in keys - await self._db.read(still_stored, keys):
                self.kept.pop(key, None)

    async def _index_again(self, key: FileKey, asker: str) -> FileIndex | None:
        """Another process read the file, or this one has let it go."""
        if not (file := await self._db.read(stored_file, key)):
            return None
        try:
            index = self.kept[key] = await self.pool.run(asker, index_file, file.name, file.text)
        except TooHeavy:
            log.warning("A file of this thread could not be read again, so the answer does without it.")
            return None
        return index


def _size(index: FileIndex) -> int:
    """Roughly its bytes."""
    size = sum(200 + len(text) for _, _, text in index.pieces) + 8 * len(index.terms.hashes)
    return min(max(size, KEPT_BYTES // MOST_FILES), KEPT_BYTES)
