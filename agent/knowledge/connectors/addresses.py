"""What an address or a response stands for: which page, which folder and which kind of file."""

import re
from contextlib import suppress

from yarl import URL

from agent.knowledge.connectors.http_client import Download
from agent.knowledge.readers import FORMATS, SUFFIXES, suffix

EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/x-ipynb+json": ".ipynb",
    "text/markdown": ".md",
    "text/csv": ".csv",
}
NOT_READ = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|json|xml|rss|atom|woff2?|ttf|mp[34]|webm|mov"
    r"|zip|t?gz|bz2|xz|7z|exe|dmg|msi|deb|rpm|whl|jar|epub|ppt|doc|xls|od[sp]|rtf)$",
    re.IGNORECASE,
)
PAGE_FILES = (".html", ".htm", ".xhtml", ".php", ".asp", ".aspx", ".jsp", ".xml", ".gz")


def folder_of(url: URL) -> str:
    """/guide/start.html stands for /guide/, and /guide for itself and what is under it."""
    return (url.path.rpartition("/")[0] if suffix(url.name) in PAGE_FILES else url.path.rstrip("/")) + "/"


def is_page(url: URL) -> bool:
    return FORMATS.get(suffix(url.name), "html") == "html" and not NOT_READ.search(url.path)


def page_key(url: URL) -> str:
    """The same for every spelling of a page's address."""
    path = url.parent.path if url.name in ("index.html", "index.htm") else url.path
    return path.removesuffix("/") + (f"?{url.query_string}" if url.query_string else "")


def file_name(response: Download) -> str | None:
    name = response.url.name or response.url.parent.name or response.url.path.strip("/").rpartition("/")[2] or "index"
    if extension := EXTENSIONS.get(response.media_type):
        return name if suffix(name) == extension else name + extension
    if suffix(name) in SUFFIXES:
        return name
    if response.body[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return f"{name}.html"
    if response.media_type.endswith(("json", "yaml", "openapi")):  # as a framework serves it at /v3/api-docs
        return f"{name}.yaml"
    return f"{name}.txt" if response.media_type == "text/plain" and not suffix(name) else None


def in_unicode(response: Download) -> bytes:
    charset = (response.charset or "utf-8").lower()
    # Servers say ISO-8859-1 by default, whatever the page is in.
    if response.media_type.startswith("text/") and not charset.startswith("utf") and charset != "iso-8859-1":
        with suppress(LookupError, UnicodeError):
            return response.body.decode(charset).encode()
    return response.body
