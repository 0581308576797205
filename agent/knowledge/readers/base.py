"""What every reader shares."""

import io
import zipfile
from dataclasses import dataclass

import chardet

from agent.core.errors import FootnoteError
from agent.knowledge.document import Form
from agent.settings.ingest import IngestSettings

MEGABYTE = 2**20

_IN_USE = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Unreadable(FootnoteError):
    """The message follows the file's name: the cause, then the remedy."""


@dataclass(frozen=True, slots=True)
class Content:
    text: str
    form: Form
    title: str = ""
    slug: str | None = None
    """Where its front matter says that the page is published."""
    scanned_pages: tuple[int, ...] = ()


def decode(data: bytes) -> str:
    encoding = chardet.detect(data, encoding_era=_IN_USE, max_bytes=len(data) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise Unreadable("it is binary, not text. Save it as UTF-8 text, or exclude it.")
    return data.decode(encoding, "replace").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def check_size(size: int, limits: IngestSettings) -> None:
    if size > limits.max_file_mb * MEGABYTE:
        raise Unreadable(
            f"it is too large, over the limit of {limits.max_file_mb:g} MB. Split it, or raise FOOTNOTE_MAX_FILE_MB."
        )


def check_package(data: bytes, limits: IngestSettings) -> None:
    """An Office file is a zip archive, and `zipfile` unpacks no more than the sizes that it declares."""
    if data.startswith(_OLD_OFFICE):
        raise Unreadable("it is encrypted, or in the old Office format. Save it as DOCX or xlsx, without a password.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist()) / MEGABYTE
    if size > limits.max_unpacked_mb:
        raise Unreadable(
            f"it unpacks to {size:,.0f} MB, over the limit of {limits.max_unpacked_mb:g} MB. "
            "Split it, or raise FOOTNOTE_MAX_UNPACKED_MB."
        )
