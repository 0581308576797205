"""A folder of indexes that one process holds at a time. Embedded Chroma loses vectors when it has two."""

import itertools
import shutil
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from agent.core.errors import FootnoteError


class IndexProgress(BaseModel):
    """How far the indexes have followed the database's feed."""

    origin: str = ""
    """What they were built from. Any other origin means starting again."""
    keywords: int = 0
    vectors: int = 0
    vector_index: str = ""


class IndexFolder:
    """The first folder under `root` that no other process holds. The lock ends with the process. It blocks."""

    def __init__(self, root: Path) -> None:
        for number in itertools.count(1):
            self.path = root / str(number)
            self._lock = FileLock(self.path / "lock", thread_local=False)
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                self._lock.acquire(blocking=False)
                break
            except Timeout:
                continue
            except OSError as error:
                raise FootnoteError(f"{root} cannot be written ({error.strerror}). Check FOOTNOTE_HOME.") from None
        self.keywords = self.path / "keywords"
        self.vectors = self.path / "vectors"
        self._record = self.path / "progress.json"
        self._lock_file = (self.path / "lock").stat().st_ino
        self.progress = self._read()

    def is_held(self) -> bool:
        """False once somebody has deleted the folder, after which another process may have made it anew."""
        try:
            return (self.path / "lock").stat().st_ino == self._lock_file
        except OSError:
            return False

    def save(self) -> None:
        partial = self._record.with_suffix(".new")
        partial.write_text(self.progress.model_dump_json())
        partial.replace(self._record)

    def clear(self, origin: str) -> None:
        self._record.unlink(missing_ok=True)
        for index in (self.keywords, self.vectors):
            shutil.rmtree(index, ignore_errors=True)
        self.progress = IndexProgress(origin=origin)

    def release(self) -> None:
        self._lock.release()

    def _read(self) -> IndexProgress:
        try:
            return IndexProgress.model_validate_json(self._record.read_bytes())
        except (OSError, ValidationError):
            return IndexProgress()
