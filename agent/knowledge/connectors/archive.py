"""The pages and attachments in a zip: a Confluence or Notion export, or else a packed folder."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from zipfile import ZipFile

from agent.knowledge import links
from agent.knowledge.connectors import confluence_export, notion_export
from agent.knowledge.connectors.file_names import is_document, is_hidden
from agent.knowledge.connectors.files import Caution, Failed, Fetched, Gone, Skipped, SourceFile, label
from agent.knowledge.connectors.zip_entries import PART, Entry, Member, entries, unwrapped
from agent.knowledge.document import digest
from agent.knowledge.readers.base import Content, NoDocument, Unreadable
from agent.settings.ingest import IngestSettings

log = logging.getLogger(__name__)

_ALL_TAKEN = "this export does not say who may read each page, so all of it was taken. Exclude what is private."


def members(
    file: SourceFile,
    limits: IngestSettings,
    *,
    restricted: bool,
    named: bool = True,
    known: bool = False,
    takes: Callable[[str], bool] = lambda path: True,
) -> Iterator[Fetched]:
    """Unless it is `named` as the source, only an export is read, and only a `known` zip or an export can fail."""
    matters, site = named or known, (file.base_url or "").rstrip("/") * named
    listed: Iterable[Member | Skipped | Gone]
    try:
        with file.open() as stream:
            files = entries(ZipFile(stream), limits)
            matters = matters or any(map(PART.search, files)) or _kind(files) is not None
            kind = _kind(files := unwrapped(files, limits))
            if kind == "xml":
                listed = confluence_export.from_xml(files, site, restricted=restricted)
            elif kind:
                yield Caution(f"{file.id}: {_ALL_TAKEN}")
                listed = notion_export.pages(files) if kind == "notion" else confluence_export.from_html(files, site)
            elif named:
                listed = _like_a_folder(files, file.base_url)
            else:
                raise NoDocument("a zip that is no Confluence or Notion export")
            for one in listed:
                if isinstance(one, Member):
                    yield from _read(one, file.id, takes) if takes(one.path) else ()
                elif isinstance(one, Gone):
                    yield Gone(f"{file.id}/{one.id}")
                else:
                    yield Skipped(f"{file.id}/{one.file}", one.reason)
            yield from (Skipped(f"{file.id}/{path}", "no page or current attachment") for path in files)
    except Exception as error:  # zips and parsers fail on damaged files in more ways than they document
        cause = _cause(error)
        yield Failed(file.id, cause, covers=f"{file.id}/") if matters else Skipped(file.id, cause)


def _kind(files: dict[str, Entry]) -> str | None:
    if confluence_export.entities(files):
        return "xml"
    if any(map(notion_export.PAGE.search, files)):
        return "notion"
    return "html" if confluence_export.is_html(files) else None


def _like_a_folder(files: dict[str, Entry], base_url: str | None) -> Iterator[Member | Skipped]:
    for path in sorted(files):
        entry = files.pop(path)
        if ".." in path.split("/"):
            yield Skipped(path, "path out of the zip")
        elif not any(map(is_hidden, path.split("/"))):
            yield Member(path, path, entry.read, base_url and links.published(base_url, path))


def _read(member: Member, within: str, takes: Callable[[str], bool]) -> Iterator[Fetched]:
    id_, name = f"{within}/{member.id}", PurePosixPath(member.path).name
    if not is_document(name):
        yield Skipped(label(id_, member.title), "other file type")
        return
    try:
        found = member.read()
    except Exception as error:
        yield Failed(id_, _cause(error), covers=f"{id_}/", title=member.title)
        return
    if isinstance(found, bytes | Content):
        title = member.title if isinstance(found, bytes) else found.title or member.title
        body = hashlib.sha256(found).hexdigest() if isinstance(found, bytes) else found.text
        version = digest(body, title, member.url, member.edited)
        yield SourceFile(id_, name, found, member.url, version=version, title=title, edited=member.edited)
    else:
        yield from (item for one in found if takes(one.path) for item in _read(one, within, takes))


def _cause(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    log.debug("A zip could not be read", exc_info=error)
    if isinstance(error, PermissionError):
        return f"it cannot be read ({error.strerror}). Check its permissions."
    return "it is damaged, or was not downloaded whole. Export or download the zip again."
