"""The pages of a site: those on the same host and under the same path, found by links and sitemaps."""

import asyncio
import hashlib
import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import suppress

import aiohttp
from yarl import URL

from agent.core.errors import UsageError
from agent.knowledge.connectors import page_links
from agent.knowledge.connectors.files import Failed, Fetch, Fetched, Skipped, SourceFile, Unreachable
from agent.knowledge.connectors.http_client import (
    AGENT,
    Absent,
    Diverted,
    Download,
    NotFetched,
    SignInNeeded,
    SiteClient,
    same_host,
)
from agent.knowledge.readers import FORMATS, SUFFIXES, suffix
from agent.knowledge.readers.base import Unreadable

MOST_SITEMAPS = 50
MOST_FAILURES_IN_A_ROW = 8
LONGEST_URL = 1000

_EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "text/markdown": ".md",
    "text/csv": ".csv",
}
_ASSET = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|json|xml|rss|atom|woff2?|ttf|mp[34]|webm|mov"
    r"|zip|t?gz|bz2|xz|exe|dmg|msi|deb|rpm|whl|jar|epub|pptx?)$|/_(?:sources|static|modules)/|/genindex\b",
    re.IGNORECASE,
)
_PAGE_FILES = (".html", ".htm", ".xhtml", ".php", ".asp", ".aspx", ".jsp", ".xml", ".gz")
_SIGN_IN = re.compile(r"\b(?:log-?in|sign[-_]?in|sso|oauth2?|auth)\b", re.IGNORECASE)


async def crawl(job: Fetch) -> AsyncGenerator[Fetched]:
    """A page of an earlier sync is gone only when the site says so, not when a link is."""
    headers = {"User-Agent": f"{AGENT} (support bot; reads the documentation that its operator named)"}
    try:
        given = URL(job.source.location)
        start = given.with_user(None).with_fragment(None)
        if given.user:
            headers["Authorization"] = aiohttp.encode_basic_auth(given.user, given.password or "")
    except ValueError:
        raise UsageError("The source's URL cannot be read. Write it as https://docs.example.com/guide/.") from None
    timeout = aiohttp.ClientTimeout(total=job.settings.fetch_timeout)
    async with aiohttp.ClientSession(headers=headers, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()) as session:
        async for item in _Crawl(SiteClient(session, start, job.settings), start, job).run():
            yield item


def _folder_of(url: URL) -> str:
    """/guide/start.html stands for /guide/, and /guide for itself and what is under it."""
    return (url.path.rpartition("/")[0] if suffix(url.name) in _PAGE_FILES else url.path.rstrip("/")) + "/"


def _key(url: URL) -> str:
    """The same for every spelling of a page's address."""
    path = url.parent.path if url.name in ("index.html", "index.htm") else url.path
    return path.removesuffix("/") + (f"?{url.query_string}" if url.query_string else "")


def _file_name(response: Download) -> str | None:
    name = response.url.name or response.url.parent.name or response.url.path.strip("/").rpartition("/")[2] or "index"
    if extension := _EXTENSIONS.get(response.media_type):
        return name if suffix(name) == extension else name + extension
    if suffix(name) in SUFFIXES:
        return name
    if response.body[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return f"{name}.html"
    return f"{name}.txt" if response.media_type == "text/plain" and not suffix(name) else None


def _in_unicode(response: Download) -> bytes:
    charset = (response.charset or "utf-8").lower()
    # Servers say ISO-8859-1 by default, whatever the page is in.
    if response.media_type.startswith("text/") and not charset.startswith("utf") and charset != "iso-8859-1":
        with suppress(LookupError, UnicodeError):
            return response.body.decode(charset).encode()
    return response.body


class _Crawl:
    def __init__(self, client: SiteClient, start: URL, job: Fetch) -> None:
        self._client = client
        self._start = start
        self._folder = _folder_of(start)
        self._follows_links = job.source.crawl
        self._selection = job.selection
        self._known = job.known
        self._settings = job.settings
        self._queue: deque[URL] = deque()
        self._queued = {_key(start)}
        self._taken: set[str] = set()
        self._diverted: set[str] = set()

    async def run(self) -> AsyncIterator[Fetched]:
        try:
            first = await self._begin()
        except (NotFetched, Unreadable) as error:
            remedy = "Check the address and the site."
            if isinstance(error, Diverted):
                remedy = "Ingest that address instead."
            cause = f": {error}" if isinstance(error, Unreadable) else f" cannot be reached ({error}). {remedy}"
            raise Unreachable(f"{self._start}{cause}") from None
        if first:
            yield await self._take(self._start, first)
        async for item in self._visit_all():
            yield item
        if len(lost := self._diverted.intersection(self._known)) > max(1, len(self._known) / 2):
            cause = f"{len(lost)} pages now redirect or look alike, so their earlier text is kept. If the site was"
            yield Failed(str(self._start), f"{cause} rebuilt, remove the source and add it again.", covers="")

    async def _begin(self) -> Download | None:
        """The first page, unless the address is a sitemap's, or the site has only a sitemap to start from."""
        declared = page_links.resolved(self._start, await self._client.read_robots())
        try:
            first = await self._client.get(self._start)
        except Absent as absence:
            is_folder = suffix(self._start.name) not in _PAGE_FILES
            if self._follows_links and is_folder and not isinstance(absence, Diverted):
                await self._add_usual_sitemaps(declared)
            if not self._queue:
                raise
            return None
        if not self._within(first.url):
            if _SIGN_IN.search(first.url.path):
                raise SignInNeeded(f"it redirects to a sign-in page, {first.url.path}")
            self._folder = _folder_of(first.url)
        name = _file_name(first)
        if name is None and (listed := await self._sitemap(first)):
            self._follows_links = False
            self._add(listed.pages)
            await self._add_sitemaps(listed.sitemaps, needed=True)
            return None
        self._follows_links &= suffix(name or "") == ".html"
        if self._follows_links:
            await self._add_usual_sitemaps(declared)
        return first

    async def _visit_all(self) -> AsyncIterator[Fetched]:
        fetched, failures_in_a_row = 1, 0
        while self._queue or self._add_known():
            url = self._queue.popleft()
            if _key(url) in self._taken:
                continue
            if (fetched := fetched + 1) > self._settings.max_crawl_pages:
                cause = f"the crawl stopped at the limit of {self._settings.max_crawl_pages:,} pages"
                remedy = "Narrow it with a longer path or --exclude, or raise FOOTNOTE_MAX_CRAWL_PAGES."
                yield Failed(str(self._start), f"{cause}. {remedy}", covers="")
                return
            item = await self._visit(url)
            yield item
            failures_in_a_row = failures_in_a_row + 1 if isinstance(item, Failed) else 0
            if failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                yield Failed(str(self._start), "the site keeps failing, so the crawl stopped. Try later.", covers="")
                return

    async def _visit(self, url: URL) -> Fetched:
        try:
            return await self._take(url, await self._client.get(url, self._within))
        except Unreadable as error:
            return Failed(str(url), str(error))
        except NotFetched as error:
            if isinstance(error, Diverted):
                self._diverted.add(str(url))
            if isinstance(error, Absent) or (isinstance(error, SignInNeeded) and not self._earlier_id(url)):
                return Skipped(str(url), str(error))
            return Failed(self._earlier_id(url) or str(url), f"it cannot be fetched ({error}). Try again later.")

    async def _take(self, asked: URL, response: Download) -> Fetched:
        url, name = response.url, _file_name(response)
        if name is None:
            return Skipped(str(url), "other file type")
        is_page = suffix(name) == ".html"
        page = await asyncio.to_thread(page_links.in_page, url, response.body) if is_page else page_links.PageLinks()
        if self._follows_links:
            self._add(page.links)
        if not self._selection.takes(*self._spellings(url)):
            return Skipped(str(url), "not included")
        if not page.indexable and self._follows_links:
            return Skipped(str(url), "marked noindex")
        marks = {_key(url), hashlib.sha256(response.body).hexdigest()}
        if url.query_string and page.canonical:
            marks.add(_key(page.canonical))
        if marks & self._taken:
            self._diverted.add(str(asked))
            return Skipped(str(asked), "same as another page")
        self._taken |= marks
        return SourceFile(str(url), name, _in_unicode(response), url=str(url))

    async def _add_usual_sitemaps(self, declared: Iterable[URL]) -> None:
        usual = (self._start.with_path(f"{folder}sitemap.xml") for folder in (self._folder, "/"))
        await self._add_sitemaps([*declared, *usual], needed=False)

    async def _add_sitemaps(self, addresses: Iterable[URL], *, needed: bool) -> None:
        waiting, done = deque(addresses), set[URL]()
        while waiting and len(done) < MOST_SITEMAPS:
            if (url := waiting.popleft()) in done or not same_host(self._start, url):
                continue
            done.add(url)
            with suppress(*(() if needed else (NotFetched, Unreadable))):
                if listed := await self._sitemap(await self._client.get(url)):
                    self._add(listed.pages)
                    waiting += listed.sitemaps

    async def _sitemap(self, response: Download) -> page_links.Sitemap | None:
        return await asyncio.to_thread(page_links.in_sitemap, response.url, response.body, self._settings)

    def _add_known(self) -> bool:
        if self._follows_links:
            self._add(map(URL, sorted(self._known)))
        return bool(self._queue)

    def _add(self, addresses: Iterable[URL]) -> None:
        for url in addresses:
            if not self._within(url) or _key(url) in self._queued or len(self._queue) > self._settings.max_crawl_pages:
                continue
            self._queued.add(_key(url))
            spellings = self._spellings(url)
            may_lead_on = self._follows_links and FORMATS.get(suffix(url.name), "html") == "html"
            is_wanted = not self._selection.excludes(*spellings) if may_lead_on else self._selection.takes(*spellings)
            if is_wanted and not _ASSET.search(url.path) and len(str(url)) <= LONGEST_URL:
                self._queue.append(url)

    def _within(self, url: URL) -> bool:
        return same_host(self._start, url) and f"{url.path}/".startswith(self._folder)

    def _spellings(self, url: URL) -> tuple[str, str]:
        """A pattern may give the path from the site's root, or from where the source starts."""
        return url.path.removeprefix(self._folder).lstrip("/"), url.path.lstrip("/")

    def _earlier_id(self, url: URL) -> str | None:
        return next((id_ for id_ in self._known if _key(URL(id_)) == _key(url)), None)
