"""The files in a zip, unpacked one at a time and only into memory."""

import io
import re
import stat
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from agent.knowledge.readers.base import EMPTY, Content, Unreadable, check_size, check_unpacked
from agent.settings.ingest import IngestSettings

PART = re.compile(r"^[^/]*Part-\d+\.zip$")  # of Notion's export
_DEEPEST = 3


@dataclass(frozen=True, slots=True)
class Entry:
    archive: ZipFile
    info: ZipInfo
    limits: IngestSettings

    def read(self) -> bytes:
        check_size(self.info.file_size, self.limits)
        if not self.info.file_size:
            raise Unreadable(EMPTY)
        return self.unpack()

    def unpack(self, most: int | None = None) -> bytes:
        """No more than it declares, which `zipfile` can promise only of these two methods."""
        if self.info.flag_bits & 1 or self.info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Unreadable("it is encrypted, or packed in a rare way. Zip it again, without a password.")
        with self.archive.open(self.info) as stream:
            return stream.read(most or self.info.file_size + 1)


@dataclass(frozen=True, slots=True)
class Member:
    """A page or an attachment."""

    id: str
    path: str
    """What patterns match. Its extension tells the format."""
    read: Callable[[], "bytes | Content | Sequence[Member]"]
    url: str | None = None
    title: str = ""
    edited: str = ""


def entries(archive: ZipFile, limits: IngestSettings) -> dict[str, Entry]:
    found = {}
    for info in archive.infolist():
        path = info.filename
        if not info.flag_bits & 0x800:  # many programs write UTF-8 without saying so
            with suppress(UnicodeError):
                path = path.encode("cp437").decode()
        path = unicodedata.normalize("NFC", path.replace("\\", "/").lstrip("/").removeprefix("./"))
        if not (path.endswith("/") or "__MACOSX/" in path or stat.S_ISLNK(info.external_attr >> 16)):
            found[path] = Entry(archive, info, limits)
    return found


def unwrapped(files: dict[str, Entry], limits: IngestSettings) -> dict[str, Entry]:
    """With the files of the zips that it only wraps. Declared sizes are checked before anything is unpacked."""
    size = sum(entry.info.file_size for entry in files.values())
    check_unpacked(size, limits)
    for _ in range(_DEEPEST):
        is_wrapper = all(path.lower().endswith(".zip") for path in files)
        for path in [path for path in files if is_wrapper or PART.search(path)]:
            wrapped = files.pop(path)
            inner = entries(ZipFile(io.BytesIO(wrapped.unpack())), limits)
            size += sum(entry.info.file_size for entry in inner.values()) - wrapped.info.file_size
            check_unpacked(size, limits)
            files |= {(f"{path}/{name}" if name in files else name): entry for name, entry in inner.items()}
    return files
