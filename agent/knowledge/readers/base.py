"""What every reader shares."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import chardet

from agent.core.errors import FootnoteError
from agent.knowledge.document import Form
from agent.settings.ingest import IngestSettings

MEGABYTE = 2**20
EMPTY = "it is empty. Fill it, delete it or exclude it."
FIXED_WIDTH_FONT = re.compile("courier|consol|menlo|monaco|cascadia|mono(?!type)|cmtt|sftt|nimbusmon", re.IGNORECASE)

_IN_USE = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
_COLOUR = re.compile(rb"\x1b\[[\d;]*[mK]")  # a terminal's codes, which would make a log count as binary
_GUESS = 0.05
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Unreadable(FootnoteError):
    """The message follows the file's name: the cause, then the remedy."""


class NoDocument(Unreadable):
    """The file is skipped rather than failed. The message is a short reason."""


@dataclass(frozen=True, slots=True)
class Content:
    text: str
    form: Form
    title: str = ""
    slug: str | None = None
    """Where its front matter says that the page is published."""
    scanned_pages: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    """What could be read in two ways, or not at all. Each follows the file's name: the cause, then the remedy."""


def decode(data: bytes) -> str:
    data = _COLOUR.sub(b"", data)
    encoding = _detect(data)["encoding"]
    if encoding is None:
        raise Unreadable("it is binary, not text. Save it as UTF-8 text, or exclude it.")
    return data.decode(encoding, "replace").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_warnings(data: bytes) -> tuple[str, ...]:
    """A few words in a legacy code page fit several."""
    found = _detect(_COLOUR.sub(b"", data))
    guess = f"its encoding is unclear, and it is read as {found['encoding']}. If letters look wrong, save it as UTF-8."
    return (guess,) if found["confidence"] < _GUESS else ()


def _detect(data: bytes) -> chardet.DetectionDict:
    return chardet.detect(data, encoding_era=_IN_USE, max_bytes=len(data) + 1, prefer_superset=True)


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. The cells are Markdown already."""
    width = max(map(len, rows), default=0)
    ruled = [rows[0], ["---"] * width, *rows[1:]] if rows else []
    return "\n".join(f"| {' | '.join([*row, *[''] * (width - len(row))])} |" for row in ruled)


def check_size(size: int, limits: IngestSettings) -> None:
    if size > limits.max_file_mb * MEGABYTE:
        raise Unreadable(
            f"it is too large, over the limit of {limits.max_file_mb:g} MB. Split it, or raise FOOTNOTE_MAX_FILE_MB."
        )


def check_package(data: bytes, limits: IngestSettings) -> None:
    """An Office file is a zip archive, and `zipfile` unpacks no more than the sizes that it declares."""
    if data.startswith(_OLD_OFFICE):
        raise Unreadable(
            "it is encrypted, or in the old Office format. Save it as DOCX, xlsx or pptx, with no password."
        )
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), limits)


def check_unpacked(size: int, limits: IngestSettings) -> None:
    if size > limits.max_unpacked_mb * MEGABYTE:
        raise Unreadable(
            f"it unpacks to {size / MEGABYTE:,.0f} MB, over the limit of {limits.max_unpacked_mb:g} MB. "
            "Split it, or raise FOOTNOTE_MAX_UNPACKED_MB."
        )
