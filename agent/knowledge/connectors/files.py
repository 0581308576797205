"""What a connector is given, and what it yields."""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pathspec import GitIgnoreSpec

from agent.core.errors import FootnoteError, UsageError
from agent.settings.ingest import IngestSettings, Source

_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@")


class Unreachable(FootnoteError):
    """The source as a whole cannot be read just now."""


@dataclass(frozen=True, slots=True)
class SourceFile:
    id: str
    """Its path within the source, or its URL."""
    name: str
    """A file name whose extension tells the format."""
    content: Path | bytes
    url: str | None = None
    base_url: str | None = None
    """Where the folder that holds it is published."""
    version: str | None = None
    """The service's own mark of this revision, for `Fetch.is_current` at the next sync.

    Give such a file the source's `base_url`, which is compared too.
    """

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")


@dataclass(frozen=True, slots=True)
class Unchanged:
    """A file that `Fetch.is_current` vouched for, so that its body was not fetched."""

    id: str


@dataclass(frozen=True, slots=True)
class Failed:
    """A file that could not be read. What it gave before is kept."""

    file: str
    cause: str
    line: int | None = None
    covers: str | None = None
    """Files whose ids start with this were not seen either, and are kept too. "" marks a listing as incomplete."""

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that is no document, which is nobody's fault."""

    file: str
    reason: str


Fetched = SourceFile | Unchanged | Failed | Skipped


class Selection:
    """A source's include and exclude patterns."""

    def __init__(self, source: Source) -> None:
        try:
            self._include, self._exclude = (
                GitIgnoreSpec.from_lines(pattern.casefold().removeprefix("./") for pattern in patterns)
                for patterns in (source.include, source.exclude)
            )
        except ValueError as error:
            raise UsageError(f"A pattern is wrong ({error}). Write it as in .gitignore, such as drafts/**.") from None

    def excludes(self, *spellings: str) -> bool:
        return any(self._exclude.match_file(path.casefold()) for path in spellings)

    def takes(self, *spellings: str) -> bool:
        included = not self._include.patterns or any(self._include.match_file(path.casefold()) for path in spellings)
        return included and not self.excludes(*spellings)


@dataclass(frozen=True, slots=True)
class Fetch:
    """One pass over a source."""

    source: Source
    selection: Selection
    settings: IngestSettings
    known: Collection[str]
    """The ids of the files that earlier syncs stored."""
    is_current: Callable[[str, str], bool]
    """Whether the file with this id is stored at this version."""


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1", text)
