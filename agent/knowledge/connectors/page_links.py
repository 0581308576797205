"""The addresses that a page, a sitemap or an llms.txt names."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree
from yarl import URL

from agent.knowledge.readers.base import MEGABYTE, Unreadable, decode
from agent.settings.ingest import IngestSettings
from agent.text.markdown import BARE_URL, inline_segments
from agent.text.sentences import LIST_MARK

LLMS_TXT = "llms.txt"

_MOST_LINES_A_LINK = 10
_LINKING = ("a", "area", "frame", "iframe", "embed", "object")
_TRACKING = ("utm_", "fbclid", "gclid", "highlight")
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=)?['"\s]*([^'"]+)""", re.IGNORECASE)
"""Within ten seconds. A later one ends a session, and moves no page."""
_NO_PROSE = ("head", "script", "style", "nav", "header", "footer", "aside", "a", "select")
_BASE_URL = re.compile(r"^Base URL: *(\S+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class PageLinks:
    links: tuple[URL, ...] = ()
    canonical: URL | None = None
    indexable: bool = True
    followable: bool = True
    moved_to: URL | None = None
    prose: int = 0
    """About how many characters it has outside its links and its frame."""


@dataclass(frozen=True, slots=True)
class Sitemap:
    pages: tuple[URL, ...] = ()
    sitemaps: tuple[URL, ...] = ()


def in_page(url: URL, body: bytes) -> PageLinks:
    try:
        page = etree.fromstring(decode(body).encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    except (Unreadable, etree.LxmlError):
        page = None
    if page is None:
        return PageLinks()
    for_robots = (tag for tag in page.iter("meta") if (tag.get("name") or "").lower() in ("robots", "footnote"))
    robots = " ".join(tag.get("content") or "" for tag in for_robots).lower()
    base = next(iter(resolved(url, (tag.get("href") for tag in page.iter("base")))), url)
    targets = [tag.get("href") or tag.get("src") or tag.get("data") for tag in page.iter(*_LINKING)]
    refreshes = (
        _REFRESH.match(tag.get("content") or "")
        for tag in page.iter("meta")
        if (tag.get("http-equiv") or "").lower() == "refresh" and not list(tag.iterancestors("noscript"))
    )
    moves = [target for target in resolved(base, (found[1] for found in refreshes if found)) if target != url]
    canonical = resolved(base, (tag.get("href") for tag in page.iter("link") if tag.get("rel") == "canonical"))
    etree.strip_elements(page, *_NO_PROSE, with_tail=False)
    return PageLinks(
        resolved(base, targets),
        canonical=next(iter(canonical), None),
        indexable="noindex" not in robots,
        followable="nofollow" not in robots,
        moved_to=next(iter(moves), None),
        prose=sum(len(text.strip()) for text in page.itertext()),
    )


def in_llms_txt(url: URL, body: bytes) -> Sitemap | None:
    """None if it holds the documentation itself, as llms-full.txt does, and is no list of it."""
    text = decode(body)
    lines = [line for line in text.split("\n") if line.strip() and line[0] not in "#>"]
    items = [line for line in lines if LIST_MARK.match(line) or line.startswith(("[", "http"))]
    targets = [
        next((part.target.strip("<>") for part in inline_segments(item) if part.kind == "link"), None)
        or next(iter(BARE_URL.findall(item)), None)
        for item in items
    ]
    base = resolved(url, (f"{address.rstrip('/')}/" for address in _BASE_URL.findall(text)))
    listed = resolved(next(iter(base), url), targets)
    if len(listed) * _MOST_LINES_A_LINK < len(lines) or not listed:
        return None
    lists = tuple(one for one in listed if one.name == LLMS_TXT)
    pages = tuple(one for one in listed if one.name != LLMS_TXT)
    return Sitemap(tuple(one for one in pages if one.name != "llms-full.txt") or pages, lists)  # it repeats the rest


def in_sitemap(url: URL, body: bytes, limits: IngestSettings) -> Sitemap | None:
    """None if this is no sitemap."""
    try:
        if body.startswith(b"\x1f\x8b"):
            limit = int(limits.max_unpacked_mb * MEGABYTE)
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
            if len(body) > limit:
                raise Unreadable(f"it unpacks to over {limits.max_unpacked_mb:g} MB. Raise FOOTNOTE_MAX_UNPACKED_MB.")
        root = etree.fromstring(body.lstrip(), etree.XMLParser(resolve_entities=False, recover=True))
    except (OSError, EOFError, zlib.error, etree.LxmlError):
        return None
    if root is None or not str(root.tag).endswith(("urlset", "sitemapindex")):
        return None
    pages, sitemaps = ([one.text for one in root.iterfind(f"{{*}}{kind}/{{*}}loc")] for kind in ("url", "sitemap"))
    return Sitemap(resolved(url, pages), resolved(url, sitemaps))


def resolved(base: URL, targets: Iterable[str | None]) -> tuple[URL, ...]:
    found: dict[URL, None] = {}
    for target in dict.fromkeys(filter(None, targets)):
        with suppress(ValueError):
            url = base.join(URL(target.strip())).with_fragment(None).with_user(None)
            if url.query_string:
                url = url.without_query_params(*(name for name in url.query if name.startswith(_TRACKING)))
            found[url] = None
    return tuple(found)
