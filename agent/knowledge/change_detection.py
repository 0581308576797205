"""From a source's files to documents ready to store, passing over those that have not changed."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePosixPath
from typing import cast

from agent.knowledge import links, readers
from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.connectors.files import (
    Caution,
    Complete,
    Failed,
    Fetched,
    Gone,
    Skipped,
    SourceFile,
    Unchanged,
    label,
)
from agent.knowledge.document import Document, Known, Notes, digest
from agent.knowledge.document_writer import Prepared, prepare
from agent.knowledge.readers import jsonl
from agent.knowledge.readers.base import EMPTY, MEGABYTE, Content, NoDocument, Unreadable
from agent.knowledge.sync_report import SyncReport
from agent.settings.ingest import IngestSettings, Source

READING = 6
"""Part of every fingerprint. Raise it when readers or the chunker change, and each file is read again."""

MOST_BAD_ROWS = 20


class ChangeDetector:
    """One pass over a source. It blocks, so run it on a thread."""

    def __init__(self, source: Source, report: SyncReport, known: Mapping[str, Known], limits: IngestSettings) -> None:
        self._source = source
        self._report = report
        self._known = known
        self._limits = limits
        self._seen: set[str] = set()
        self._withdrawn: set[str] = set()
        self.complete: Complete | None = None

    def take(self, item: Fetched) -> Iterator[Prepared]:
        """The documents in it that are new or changed."""
        match item:
            case Skipped():
                self._report.skipped.append(item)
            case Failed():
                self._report.failures.append(item)
            case Caution():
                self._report.warnings.append(item.text)
            case Gone():
                self._withdrawn.add(item.id)
                self._report.skipped += [Skipped(item.id, item.reason)] if item.reason else []
            case Complete():
                self.complete = item
            case Unchanged():
                self._keep(item.id)
            case SourceFile():
                yield from self._read(item)

    def is_current(self, id_: str, version: str) -> bool:
        return self._is_stored(id_, id_, self._fingerprint(version, self._source.base_url))

    def withdrawn(self) -> list[str]:
        """Documents that the source said are gone, and those under them."""

        def is_withdrawn(file: str) -> bool:
            return not self._withdrawn.isdisjoint(accumulate(file.split("/"), "{}/{}".format))

        return [id_ for id_, known in self._known.items() if self._withdrawn and is_withdrawn(known.file)]

    def missing(self) -> list[str]:
        """Documents that the source no longer has. One whose file failed may still be there."""
        failed = {failure.file for failure in self._report.failures}
        unseen = tuple(failure.covers for failure in self._report.failures if failure.covers is not None)
        return [
            id_
            for id_, known in self._known.items()
            if id_ not in self._seen and known.file not in failed and not known.file.startswith(unseen)
        ]

    def _read(self, file: SourceFile) -> Iterator[Prepared]:
        try:
            yield from self._rows(file) if readers.suffix(file.name) in jsonl.SUFFIXES else self._file(file)
        except Unreadable as error:
            self._report.failures.append(Failed(file.id, str(error), title=file.title))
        except OSError as error:
            cause = f"it cannot be read ({error.strerror}). Check its permissions."
            self._report.failures.append(Failed(file.id, cause))

    def _file(self, file: SourceFile) -> Iterator[Prepared]:
        with file.open() as stream:
            data = stream.read(int(self._limits.max_file_mb * MEGABYTE) + 1)
        if file.version:
            fingerprint = self._fingerprint(file.version, self._source.base_url)
        else:
            fingerprint = self._fingerprint(hashlib.sha256(data).hexdigest() + file.title + file.edited, file.base_url)
        if self._is_unchanged(file.id, file, fingerprint):
            return
        name = label(file.id, file.title)
        try:
            content = file.content if isinstance(file.content, Content) else readers.read(file.name, data, self._limits)
        except NoDocument as reason:
            notes = Notes(skipped=[(name, str(reason))])
            yield from self._prepared(Document(file.id, "", ""), replace(file, version=fingerprint), fingerprint, notes)
            return
        url = links.published(file.base_url, file.id, content.slug) if file.base_url else file.url
        text = links.absolute_links(content.text, url, file.id, file.base_url) if url else content.text
        title = file.title or content.title or _title_from(file.name)
        notes = Notes(
            skipped=[(f"{name} page {page}", "scanned page") for page in content.scanned_pages]
            + [(one.file, one.reason) for one in file.skipped],
            warnings=[f"{name}: {warning}" for warning in content.warnings],
            leads_to=list(file.leads_to),
        )
        document = Document(file.id, title, text, content.form, url, file.edited, file.question)
        yield from self._prepared(document, file, fingerprint, notes)

    def _rows(self, file: SourceFile) -> Iterator[Prepared]:
        number = bad = 0
        for number, row in jsonl.read_rows(file.open(), self._limits):
            try:
                if isinstance(row, Unreadable):
                    raise row
                fingerprint = digest(READING, row.title, row.text, row.url, self._source.edition)
                if not self._is_unchanged(row.id, file, fingerprint):
                    yield from self._prepared(row, file, fingerprint, Notes())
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

    def _is_stored(self, id_: str, file: str, fingerprint: str) -> bool:
        return id_ in self._known and self._known[id_][:2] == (file, fingerprint)

    def _is_unchanged(self, id_: str, file: SourceFile, fingerprint: str) -> bool:
        if id_ in self._seen:
            raise Unreadable(f'the id "{id_}" is used twice, and only the first was taken. Give each its own.')
        self._seen.add(id_)
        if is_same := self._is_stored(id_, file.id, fingerprint):
            self._keep(id_)
        return is_same

    def _keep(self, id_: str) -> None:
        notes = self._known[id_].notes
        self._seen.add(id_)
        self._report.unchanged += not notes.get("empty")
        self._tell(notes)

    def _tell(self, notes: Notes) -> None:
        self._report.skipped += [Skipped(*one) for one in notes.get("skipped", ())]
        self._report.warnings += notes.get("warnings", ())

    def _prepared(self, document: Document, file: SourceFile, fingerprint: str, notes: Notes) -> Iterator[Prepared]:
        """A service's empty page is stored too, so that it is not fetched again."""
        pieces = chunk(document)
        had_text = document.id in self._known and not self._known[document.id].notes.get("empty")
        if pieces:
            self._report.changed += had_text
            self._report.added += not had_text
        elif had_text and not file.version:
            raise Unreadable("it is suddenly empty, so its earlier text is kept. Delete it to remove that.")
        else:
            self._report.removed += had_text
            notes["empty"] = True
            if (name := label(document.id, file.title)) not in dict(notes.setdefault("skipped", [])):
                notes["skipped"].append((name, "empty of text"))
        self._tell(notes)
        if pieces or file.version:
            place = {"collection": self._source.collection, "source": self._report.name}
            prepared = prepare(document.id, file.id, fingerprint, pieces, **place, edition=self._source.edition)
            yield replace(prepared, notes=cast(Notes, {key: value for key, value in notes.items() if value}))


def _title_from(name: str) -> str:
    words = PurePosixPath(name).stem.replace("_", " ").replace("-", " ").strip()
    return words[:1].upper() + words[1:]
