"""What a connector is given, and what it yields."""

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pathspec import GitIgnoreSpec

from agent.core.errors import FootnoteError, UsageError
from agent.knowledge.readers.base import Content
from agent.settings.ingest import Source, SyncSettings
from agent.storage.database import Database

OPT_IN = "To take restricted pages, add --restricted --collection NAME."
ALLOW_PRIVATE = "Whoever runs Footnote can allow those in the console, with FOOTNOTE_PRIVATE_SOURCES."

_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@")


class AddedSource(Source):
    """One from the console. Its address is not the operator's choice, so it is trusted less."""


class Unreachable(FootnoteError):
    """The source as a whole cannot be read just now."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that is no document, which is nobody's fault."""

    file: str
    reason: str


@dataclass(frozen=True, slots=True)
class SourceFile:
    id: str
    """Its path within the source, or its URL."""
    name: str
    """A file name whose extension tells the format."""
    content: Path | bytes | Content
    url: str | None = None
    base_url: str | None = None
    """Where the folder that holds it is published."""
    version: str | None = None
    """The service's own mark of this revision, for `Fetch.is_current` at the next sync."""
    title: str = ""
    edited: str = ""
    question: str = ""
    """See `Passage`."""
    leads_to: Sequence[str] = ()
    """What only its body names, such as child pages. The next sync finds it in `Fetch.known`."""
    skipped: Sequence[Skipped] = ()
    """Reported again at each sync that finds the file unchanged."""

    def open(self) -> BinaryIO:
        if isinstance(self.content, Path):
            return self.content.open("rb")
        return io.BytesIO(self.content if isinstance(self.content, bytes) else self.content.text.encode())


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
    title: str = ""

    def __str__(self) -> str:
        return f"{label(self.file, self.title)}{f', line {self.line}' if self.line else ''}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Gone:
    """A file that may no longer be read. It is removed with the files under it, even if the rest of the sync fails."""

    id: str
    reason: str = ""
    """With one, it counts as skipped. It is named by its id alone, since a title can be confidential too."""


@dataclass(frozen=True, slots=True)
class Caution:
    """Something that the operator should know of the source as a whole."""

    text: str


@dataclass(frozen=True, slots=True)
class Complete:
    """The service listed all that it has, so even an empty listing is believed."""

    access: str | None = None
    """A short checksum of the address and the account, by which a later sync tells unsharing from a wrong setting."""


Fetched = SourceFile | Unchanged | Failed | Skipped | Gone | Caution | Complete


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
    settings: SyncSettings
    known: Mapping[str, Sequence[str]]
    """The ids of the files that earlier syncs stored, each with its `leads_to`."""
    is_current: Callable[[str, str], bool]
    """Whether the file with this id is stored at this version."""
    access: str | None = None
    """That of the last `Complete`."""
    db: Database | None = None

    @property
    def is_added(self) -> bool:
        return isinstance(self.source, AddedSource)

    @property
    def is_public_only(self) -> bool:
        return self.is_added and not self.settings.private_sources


def label(id_: str, title: str) -> str:
    return f"{title} ({id_})" if title else id_


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1", text)
