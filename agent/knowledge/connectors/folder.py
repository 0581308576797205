"""The files of a folder, or a single file."""

import os
import re
import unicodedata
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from urllib.parse import unquote

from agent.knowledge.connectors import archive
from agent.knowledge.connectors.file_names import is_document, is_hidden
from agent.knowledge.connectors.files import Failed, Fetch, Fetched, Skipped, SourceFile, Unreachable
from agent.knowledge.readers import NAMES, suffix


def accepts(location: str) -> bool:
    return location.startswith("file://") or not re.match(r"\w{2,}://", location)


def canonical(location: str) -> str:
    text = unquote(location.removeprefix("file://")) if location.startswith("file://") else location
    return os.path.normpath(Path(text).expanduser().absolute())


def names(place: str) -> list[str]:
    parts = Path(place).parts
    return ["/".join(parts[-count:]) for count in range(1, len(parts))]


async def fetch(job: Fetch) -> AsyncGenerator[Iterator[Fetched]]:
    yield walk(Path(canonical(job.source.location)), job, job.source.base_url)


def walk(root: Path, job: Fetch, base_url: str | None) -> Iterator[Fetched]:
    try:
        if root.is_dir():
            yield from _folder(root, root.resolve(), "", job, base_url)
        elif not root.is_file():
            raise Unreachable(f"{root} does not exist. Check the path.")
        elif suffix(root.name) == ".zip":
            yield from _zip(SourceFile(_spelled(root.name), root.name, root, base_url=base_url), job, named=True)
        elif is_document(root.name) or suffix(root.name) in ("", ".log"):
            yield SourceFile(_spelled(root.name), root.name, root, base_url=base_url)
        else:
            yield Failed(_spelled(root.name), f"{suffix(root.name)} files are not read. Save it as {NAMES}.")
    except OSError as error:
        raise Unreachable(f"{root} cannot be read ({error.strerror}). Check its permissions.") from None


def _folder(folder: Path, root: Path, prefix: str, job: Fetch, base_url: str | None) -> Iterator[Fetched]:
    for path in sorted(folder.iterdir()):
        id_ = prefix + _spelled(path.name)
        if is_hidden(path.name):
            continue
        try:
            if path.is_symlink() and (reason := _why_not_followed(path, root)):
                yield Skipped(id_, reason)
            elif path.is_dir():
                if not job.selection.excludes(f"{id_}/"):
                    yield from _folder(path, root, f"{id_}/", job, base_url)
            elif not job.selection.takes(id_):
                continue
            elif suffix(path.name) == ".zip" and path.is_file():
                yield from _zip(SourceFile(id_, path.name, path), job, named=False)
            elif is_document(path.name) and path.is_file():
                yield SourceFile(id_, path.name, path, base_url=base_url)
            else:
                yield Skipped(id_, "other file type")
        except OSError as error:
            yield Failed(id_, f"it cannot be read ({error.strerror}). Check its permissions.", covers=f"{id_}/")


def _why_not_followed(link: Path, root: Path) -> str | None:
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(root):
        return "link out of the folder"
    if target.is_dir() or not target.exists() or any(part[0] == "." for part in target.relative_to(root).parts):
        return "link to a folder, a hidden file or nothing"
    return None


def _zip(file: SourceFile, job: Fetch, *, named: bool) -> Iterator[Fetched]:
    def takes(path: str) -> bool:
        return job.selection.takes(path) if named else not job.selection.excludes(path, f"{file.id}/{path}")

    known = any(id_.startswith(f"{file.id}/") for id_ in job.known)
    return archive.members(file, job.settings, restricted=job.source.restricted, named=named, known=known, takes=takes)


def _spelled(name: str) -> str:
    """The same on every file system, and storable even if the name is not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
