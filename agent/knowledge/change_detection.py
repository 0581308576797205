"""From a source's files to documents ready to store, passing over those that have not changed."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agent.knowledge import links, readers
from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.connectors.files import Failed, Fetched, Skipped, SourceFile, Unchanged
from agent.knowledge.document import Document, digest
from agent.knowledge.document_writer import Prepared, prepare
from agent.knowledge.readers import jsonl
from agent.knowledge.readers.base import EMPTY, MEGABYTE, Unreadable
from agent.settings.ingest import IngestSettings, Source

READING = 5
"""Part of every fingerprint. Raise it when readers or the chunker change, and each file is read again."""

MOST_BAD_ROWS = 20


@dataclass(slots=True)
class SyncReport:
    name: str
    collection: str
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    failures: list[Failed] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """About files that were read, but perhaps not as they were meant."""
    error: str | None = None
    """Why the source as a whole gave nothing."""

    @property
    def documents(self) -> int:
        return self.added + self.changed + self.unchanged

    @property
    def problems(self) -> list[str]:
        return [*map(str, self.failures), *filter(None, [self.error])]

    def __str__(self) -> str:
        counts = {"new": self.added, "changed": self.changed, "unchanged": self.unchanged, "removed": self.removed}
        parts = [f"{count:,} {word}" for word, count in (counts | {"failed": len(self.failures)}).items() if count]
        total = f"{self.name}: {self.documents:,} document{'s' * (self.documents != 1)}"
        return f"{total} ({', '.join(parts)})" if parts else total


class ChangeDetector:
    """One pass over a source. It blocks, so run it on a thread."""

    def __init__(
        self, source: Source, report: SyncReport, known: Mapping[str, tuple[str, str]], limits: IngestSettings
    ) -> None:
        self._source = source
        self._report = report
        self._known = known
        self._limits = limits
        self._seen: set[str] = set()

    def take(self, item: Fetched) -> Iterator[Prepared]:
        """The documents in it that are new or changed."""
        if isinstance(item, Skipped):
            self._report.skipped.append(item)
        elif isinstance(item, Failed):
            self._report.failures.append(item)
        elif isinstance(item, Unchanged):
            self._seen.add(item.id)
            self._report.unchanged += 1
        else:
            try:
                yield from self._rows(item) if readers.suffix(item.name) in jsonl.SUFFIXES else self._file(item)
            except Unreadable as error:
                self._report.failures.append(Failed(item.id, str(error)))
            except OSError as error:
                cause = f"it cannot be read ({error.strerror}). Check its permissions."
                self._report.failures.append(Failed(item.id, cause))

    def is_current(self, id_: str, version: str) -> bool:
        return self._known.get(id_) == (id_, self._fingerprint(version, self._source.base_url))

    def gone(self) -> list[str]:
        """Documents that the source no longer has. One whose file failed may still be there."""
        failed = {failure.file for failure in self._report.failures}
        unseen = tuple(failure.covers for failure in self._report.failures if failure.covers is not None)
        return [
            id_
            for id_, (file, _) in self._known.items()
            if id_ not in self._seen and file not in failed and not file.startswith(unseen)
        ]

    def _file(self, file: SourceFile) -> Iterator[Prepared]:
        with file.open() as stream:
            data = stream.read(int(self._limits.max_file_mb * MEGABYTE) + 1)
        fingerprint = self._fingerprint(file.version or hashlib.sha256(data).hexdigest(), file.base_url)
        if self._is_unchanged(file.id, file, fingerprint):
            return
        content = readers.read(file.name, data, self._limits)
        self._report.skipped += [Skipped(f"{file.id} page {page}", "scanned page") for page in content.scanned_pages]
        self._report.warnings += [f"{file.id}: {warning}" for warning in content.warnings]
        url = links.published(file.base_url, file.id, content.slug) if file.base_url else file.url
        text = links.absolute_links(content.text, url, file.id, file.base_url) if url else content.text
        document = Document(file.id, content.title or _title_from(file.name), text, content.form, url)
        yield from self._prepared(document, file, fingerprint)

    def _rows(self, file: SourceFile) -> Iterator[Prepared]:
        number = bad = 0
        for number, row in jsonl.read_rows(file.open(), self._limits):
            try:
                if isinstance(row, Unreadable):
                    raise row
                fingerprint = digest(READING, row.title, row.text, row.url, self._source.edition)
                if not self._is_unchanged(row.id, file, fingerprint):
                    yield from self._prepared(row, file, fingerprint)
            except Unreadable as error:
                bad += 1
                if bad <= MOST_BAD_ROWS:
                    self._report.failures.append(Failed(file.id, str(error), number))
        if not number:
            raise Unreadable(EMPTY)
        if (more := bad - MOST_BAD_ROWS) > 0:
            raise Unreadable(f"{more:,} more lines are wrong. Correct those above first.")

    def _fingerprint(self, version: str, base_url: str | None) -> str:
        return digest(READING, version, base_url, self._source.edition)

    def _is_unchanged(self, id_: str, file: SourceFile, fingerprint: str) -> bool:
        if id_ in self._seen:
            raise Unreadable(f'the id "{id_}" is used twice, and only the first was taken. Give each its own.')
        self._seen.add(id_)
        is_same = self._known.get(id_) == (file.id, fingerprint)
        self._report.unchanged += is_same
        return is_same

    def _prepared(self, document: Document, file: SourceFile, fingerprint: str) -> Iterator[Prepared]:
        pieces, was_known = chunk(document), document.id in self._known
        if not pieces and was_known:
            raise Unreadable("it is suddenly empty, so its earlier text is kept. Delete it to remove that.")
        if not pieces:
            self._report.skipped.append(Skipped(document.id, "empty of text"))
            return
        self._report.changed += was_known
        self._report.added += not was_known
        collection, edition = self._source.collection, self._source.edition
        yield prepare(
            document.id, file.id, fingerprint, pieces, collection=collection, source=self._report.name, edition=edition
        )


def _title_from(name: str) -> str:
    words = PurePosixPath(name).stem.replace("_", " ").replace("-", " ").strip()
    return words[:1].upper() + words[1:]
