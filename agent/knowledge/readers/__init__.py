"""Files to Markdown. Each format's module, and so its library, is imported when the first such file is met."""

import importlib
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from agent.core.errors import FootnoteError
from agent.knowledge.document import BREAK
from agent.knowledge.readers import jsonl
from agent.knowledge.readers.base import EMPTY, Content, NoDocument, Unreadable, check_size, decode, encoding_warnings
from agent.settings.ingest import IngestSettings
from agent.text.plain import storable

log = logging.getLogger(__name__)

FORMATS = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], "markdown"),
    **dict.fromkeys([".rst", ".rest"], "rst"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".csv", ".tsv", ".xlsx", ".xlsm"], "tables"),
    **dict.fromkeys([".txt", ".text"], "text"),
    **dict.fromkeys([".adoc", ".asciidoc"], "asciidoc"),
    **dict.fromkeys([".json", ".yaml", ".yml"], "openapi"),
    ".ipynb": "notebook",
    ".odt": "odt",
    ".pptx": "pptx",
    ".pdf": "pdf",
    ".docx": "docx",
}
SUFFIXES = {*FORMATS, *jsonl.SUFFIXES}
NAMES = "Markdown, HTML, PDF, DOCX, xlsx, pptx, CSV, OpenAPI or text"

_VERSION = rb"(?:openapi[\"']?\s*:\s*[\"']?3|swagger[\"']?\s*:\s*[\"']?2(?!\.\d+\.))"

ATTACHMENT_LIMITS = IngestSettings(max_unpacked_mb=50, max_pdf_pages=200)


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def read(name: str, data: bytes, limits: IngestSettings, kind: str | None = None) -> Content:
    """By the name's extension; an unknown one is read as text. Raises `Unreadable`."""
    kind = kind or FORMATS.get(suffix(name), "text")
    if kind == "openapi" and not _is_openapi(data):
        raise NoDocument("other file type")
    check_size(len(data), limits)
    if not data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"):
        raise Unreadable(EMPTY)
    content = _parse(kind, name, data, limits)
    if kind in ("pdf", "docx", "pptx", "odt") or suffix(name).startswith(".xls") or data.isascii():
        return content
    return replace(content, warnings=(*encoding_warnings(data), *content.warnings))


def _is_openapi(data: bytes) -> bool:
    """Told without parsing, since most JSON and YAML is something else, and may be huge or broken."""
    text = data.replace(b"\0", b"").lstrip(b" \t\r\n\xef\xbb\xbf\xff\xfe")
    return bool(re.search(_VERSION if text.startswith(b"{") else rb"[\r\n][\"']?" + _VERSION, b"\n" + text))


def _parse(kind: str, name: str, data: bytes, limits: IngestSettings) -> Content:
    if kind == "text":
        return Content(decode(data), "plain")
    reader: Callable[[str, bytes, IngestSettings], Content] = importlib.import_module(f"{__name__}.{kind}").read
    try:
        return reader(name, data, limits)
    except Unreadable:
        raise
    except RecursionError:
        raise Unreadable("its markup is nested too deeply to read. Close its open tags, or exclude it.") from None
    except Exception as error:  # parsers fail on damaged files in more ways than they document
        log.debug("A %s file could not be parsed", suffix(name), exc_info=True)
        raise Unreadable(f"it is corrupt, or not a {suffix(name)} file. Open it and save it again.") from error


def read_attachment(name: str, data: bytes) -> Content:
    """A file from chat, as Markdown. JSON and YAML stay as they are written, since the question may be about that."""
    try:
        content = read(name, data, ATTACHMENT_LIMITS, "text" if FORMATS.get(suffix(name)) == "openapi" else None)
    except Unreadable as error:
        raise FootnoteError(f"{name}: {str(error).partition('. ')[0].rstrip('.')}.") from None
    return replace(content, text=storable(content.text.replace(BREAK, "\n\n")))
