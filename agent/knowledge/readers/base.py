"""What every reader shares."""

import codecs
import io
import json
import re
import zipfile
from dataclasses import dataclass

import charset_normalizer

from agent.core.errors import FootnoteError
from agent.knowledge.document import Form
from agent.settings.ingest import IngestSettings

MEGABYTE = 2**20

# Unrestricted, the detector takes short French for Baltic or Central European text.
_CODE_PAGES = ["cp1252", "cp949", "cp932", "cp1251"]
_CONTROL = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 100_000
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


def decode(data: bytes, declared: str | None = None) -> str:
    """Unicode if the bytes allow it; otherwise the encoding that the file declares, or the likeliest code page."""
    # Without a byte-order mark, a NUL among the first bytes means UTF-16 only if many more follow.
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or data.count(0) * 3 > len(data)
    try:
        text = data.decode(json.detect_encoding(data) if is_wide else "utf-8")
    except UnicodeDecodeError:
        is_telling = declared and not declared.lower().startswith(("utf", "iso-8859-1", "latin", "us-", "ascii"))
        pages = [declared] if declared and is_telling else _CODE_PAGES
        text = str(charset_normalizer.from_bytes(data, cp_isolation=pages, threshold=1).best() or "")
    text = text.rstrip("\0\x1a")
    if not text or len(_CONTROL.findall(text, 0, _SAMPLE)) > max(1, min(len(text), _SAMPLE) / 100):
        raise Unreadable("it is binary, not text. Save it as UTF-8 text, or exclude it.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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
