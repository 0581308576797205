"""The addresses that a page or a sitemap names."""

import gzip
import io
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree
from yarl import URL

from agent.knowledge.readers.base import MEGABYTE, Unreadable, decode
from agent.settings.ingest import IngestSettings

_TRACKING = ("utm_", "fbclid", "gclid", "highlight")


@dataclass(frozen=True, slots=True)
class PageLinks:
    links: tuple[URL, ...] = ()
    canonical: URL | None = None
    indexable: bool = True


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
    meta = [
        ((tag.get("name") or tag.get("http-equiv") or "").lower(), tag.get("content") or "")
        for tag in page.iter("meta")
    ]
    robots = " ".join(content.lower() for name, content in meta if name in ("robots", "footnote"))
    base = next(iter(resolved(url, (tag.get("href") for tag in page.iter("base")))), url)
    targets = [tag.get("href") or tag.get("src") for tag in page.iter("a", "frame")]
    moves = [content.partition("=")[2].strip("'\" ") for name, content in meta if name == "refresh" and "=" in content]
    canonical = resolved(base, (tag.get("href") for tag in page.iter("link") if tag.get("rel") == "canonical"))
    links = resolved(base, moves if "nofollow" in robots else targets + moves)
    return PageLinks(links, next(iter(canonical), None), "noindex" not in robots and not moves)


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
