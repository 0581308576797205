"""The pages of a site: those on the same host and under the same path, found by links, sitemaps or llms.txt."""

import asyncio
import hashlib
import re
from collections import Counter, deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable

import aiohttp
from yarl import URL

from agent.core.errors import UsageError
from agent.knowledge.connectors import obstacles, page_links
from agent.knowledge.connectors.addresses import (
    NOT_READ,
    PAGE_FILES,
    file_name,
    folder_of,
    in_unicode,
    is_page,
    page_key,
)
from agent.knowledge.connectors.files import Failed, Fetch, Fetched, Skipped, SourceFile, Unreachable
from agent.knowledge.connectors.http_client import (
    AGENT,
    Absent,
    Diverted,
    Download,
    NotFetched,
    Refused,
    SignInNeeded,
    SiteClient,
    leads_to_sign_in,
    same_host,
)
from agent.knowledge.connectors.private_addresses import session_options
from agent.knowledge.readers import NAMES, suffix
from agent.knowledge.readers.base import Unreadable

MOST_SITEMAPS = 50
MOST_FAILURES_IN_A_ROW = 8
LONGEST_URL = 1000

_SPHINX_COPIES = re.compile(r"/_(?:sources|static|modules)/|/genindex\b")
_OTHER_TYPE = "other file type"
_OUTSIDE = "outside the source's path"
_ELSEWHERE = "on another host"
_REMEDIES = {
    _OTHER_TYPE: f"Ingest {NAMES}.",
    _OUTSIDE: "Ingest the address that they are under.",
    _ELSEWHERE: "Ingest that host's address.",
}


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
    jar = aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(
        headers=headers, timeout=timeout, cookie_jar=jar, **session_options(job)
    ) as session:
        async for item in _Crawl(SiteClient(session, start, job.settings), start, job).run():
            yield item


def _failed(file: str, error: NotFetched) -> Failed:
    return Failed(file, f"it cannot be read ({error}). {error.remedy}")


class _Crawl:
    def __init__(self, client: SiteClient, start: URL, job: Fetch) -> None:
        self._client = client
        self._start = start
        self._folder = folder_of(start)
        self._follows_links = job.source.crawl
        self._selection = job.selection
        self._known = job.known
        self._earlier = {page_key(URL(id_)): id_ for id_ in job.known}
        self._settings = job.settings
        self._queue: deque[URL] = deque()
        self._queued = {page_key(start)}
        self._taken: set[str] = set()
        self._diverted: set[str] = set()
        self._pages = 0
        self._is_list = False
        self._has_moved = False
        self._passed_over: dict[str, str] = {}
        """Addresses that were named but not fetched, and why."""
        self._unread: list[Failed] = []
        self._walled: list[Refused] = []
        self._failures_in_a_row = 0
        self._page = page_links.PageLinks()
        """Of the page that was fetched last."""

    async def run(self) -> AsyncIterator[Fetched]:
        reasons, has_more = Counter[str](), False
        async for item in self._items():
            yield item
            if isinstance(item, Skipped):
                reasons[item.reason] += item.reason != "not included"
            else:
                has_more = True
        if not has_more and +reasons:
            reason = reasons.most_common(1)[0][0]
            remedies = _REMEDIES | {str(wall): wall.remedy for wall in self._walled}
            remedy = remedies.get(reason, "Check the site, or ingest its files.")
            raise Unreachable(f"{self._start} gave no page that can be taken ({reason}). {remedy}")

    async def _items(self) -> AsyncIterator[Fetched]:
        try:
            first = await self._begin()
        except NotFetched as error:
            raise Unreachable(f"{self._start} cannot be read ({error}). {error.remedy}") from None
        except Unreadable as error:
            raise Unreachable(f"{self._start}: {error}") from None
        # Held back, since it may prove to be a notice that the whole site shows for now.
        held = [self._take(self._start, first)] if first else []
        async for item in self._visit_all():
            yield item
        if self._is_replaced():
            cause = "most of its pages now redirect or look alike, so their earlier text is kept. If the site was"
            held = [Failed(str(self._start), f"{cause} rebuilt, remove the source and add it again.", covers="")]
        elif len(self._walled) >= self._pages > 0:
            wall = self._walled[0]
            cause = f"{len(self._walled):,} of the pages that it leads to cannot be read ({wall}). {wall.remedy}"
            held.append(Failed(str(self._start), cause))
        for item in [*held, *self._unread]:
            yield item
        for address, reason in self._passed_over.items():
            # A site's other pages are worth naming only when they may be the ones that were meant.
            if reason != _OUTSIDE or self._pages <= 1 or self._is_list or not is_page(URL(address)):
                yield Skipped(address, reason)

    def _is_replaced(self) -> bool:
        half = len(self._known) / 2
        is_cut_off = self._has_moved and self._pages <= half and not any(self._within(URL(id_)) for id_ in self._known)
        return is_cut_off or len(self._diverted.intersection(self._known)) > max(1, half)

    async def _begin(self) -> Download | None:
        """The first page, unless the address is a list's, or the site has only a sitemap to start from."""
        declared = page_links.resolved(self._start, await self._client.read_robots())
        try:
            first = await self._get(self._start, lambda _: True)
        except obstacles.Shell as shell:  # the pages behind it may still be plain
            if self._follows_links and self._start.name != page_links.LLMS_TXT:
                await self._add_usual_sitemaps(declared)
            if not self._queue:
                raise
            self._unread.append(_failed(self._earlier.get(page_key(self._start), str(self._start)), shell))
            return None
        except Absent as absence:
            is_folder = suffix(self._start.name) not in PAGE_FILES
            if self._follows_links and is_folder and not isinstance(absence, Diverted):
                await self._add_usual_sitemaps(declared)
            if not self._queue:
                raise
            return None
        if not self._within(first.url):
            if leads_to_sign_in(self._start, first.url):
                raise SignInNeeded(f"it redirects to a sign-in page, {first.url.path}")
            self._folder, self._has_moved = folder_of(first.url), True
        name = file_name(first)
        is_llms_txt = self._follows_links and self._start.name == page_links.LLMS_TXT
        if (name is None or is_llms_txt) and (listed := await self._listed(first)):
            self._follows_links, self._is_list = False, True
            if is_llms_txt:  # unlike a sitemap, it may list any page of its site
                self._folder = "/"
            self._add(listed.pages)
            await self._add_sitemaps(listed.sitemaps, needed=True)
            return None
        if is_llms_txt and suffix(name or "") == ".html":
            raise Absent("it is a web page, not a list of pages")
        self._follows_links &= suffix(name or "") == ".html"
        if self._follows_links:
            await self._add_usual_sitemaps(declared)
        return first

    async def _visit_all(self) -> AsyncIterator[Fetched]:
        fetched = 1
        while self._queue or self._add_known():
            url = self._queue.popleft()
            if page_key(url) in self._taken:
                continue
            if (fetched := fetched + 1) > self._settings.max_crawl_pages:
                cause = f"the crawl stopped at the limit of {self._settings.max_crawl_pages:,} pages"
                remedy = "Narrow it with a longer path or --exclude, or raise FOOTNOTE_MAX_CRAWL_PAGES."
                yield Failed(str(self._start), f"{cause}. {remedy}", covers="")
                return
            yield await self._visit(url)
            if len(self._walled) >= MOST_FAILURES_IN_A_ROW and self._unread and not (self._pages or self._known):
                return  # a shell, and only more of the same behind it
            if self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                yield Failed(str(self._start), "the site keeps failing, so the crawl stopped. Try later.", covers="")
                return

    async def _visit(self, url: URL) -> Fetched:
        failures, self._failures_in_a_row = self._failures_in_a_row, 0
        try:
            return self._take(url, await self._get(url, self._within))
        except Unreadable as error:
            return Failed(self._earlier.get(page_key(url)) or str(url), str(error))
        except Absent as error:
            if isinstance(error, Diverted):
                self._diverted.add(str(url))
            return Skipped(str(url), str(error))
        except NotFetched as error:
            earlier = self._earlier.get(page_key(url))
            if not isinstance(error, Refused):
                self._failures_in_a_row = failures + 1
            elif not self._selection.takes(*self._spellings(url)):
                return Skipped(str(url), "not included")
            elif not earlier:
                if not leads_to_sign_in(self._start, url):  # a public site links to its sign-in page too
                    self._walled.append(error)
                return Skipped(str(url), str(error))
            return _failed(earlier or str(url), error)

    async def _get(self, url: URL, within: Callable[[URL], bool]) -> Download:
        response = await self._client.get(url, within, self._look_at)
        if suffix(file_name(response) or "") == ".html" and self._page.prose < obstacles.MOST_CHARACTERS:
            try:
                await asyncio.to_thread(obstacles.refuse_obstacle, url, response)
            except RecursionError:
                pass  # the reader names that
            except obstacles.Shell:
                self._add(self._page.links if self._follows_links and self._page.followable else ())
                raise
        return response

    async def _look_at(self, response: Download) -> URL | None:
        self._page = page_links.PageLinks()
        if suffix(file_name(response) or "") == ".html":
            self._page = await asyncio.to_thread(page_links.in_page, response.url, response.body)
        return self._page.moved_to

    def _take(self, asked: URL, response: Download) -> Fetched:
        url, name, page = response.url, file_name(response), self._page
        if name is None:
            return Skipped(str(url), _OTHER_TYPE)
        if self._follows_links and page.followable:
            self._add(page.links)
        elif self._follows_links and page.links:
            self._passed_over[f"the links of {url}"] = "marked nofollow"
        if not self._selection.takes(*self._spellings(url)):
            return Skipped(str(url), "not included")
        if not page.indexable and self._follows_links:
            return Skipped(str(url), "marked noindex")
        marks = {page_key(url)}
        if response.body.strip():  # or the second page that is suddenly empty would count as gone
            marks.add(hashlib.sha256(response.body).hexdigest())
        if url.query_string and page.canonical:
            marks.add(page_key(page.canonical))
        if marks & self._taken:
            self._diverted.add(str(asked))
            return Skipped(str(asked), "same as another page")
        self._taken |= marks
        self._pages += 1
        return SourceFile(str(url), name, in_unicode(response), url=str(url))

    async def _add_usual_sitemaps(self, declared: Iterable[URL]) -> None:
        usual = (self._start.with_path(f"{folder}sitemap.xml") for folder in (self._folder, "/"))
        await self._add_sitemaps([*declared, *usual], needed=False)

    async def _add_sitemaps(self, addresses: Iterable[URL], *, needed: bool) -> None:
        waiting, done = deque(addresses), set[URL]()
        while waiting and len(done) < MOST_SITEMAPS:
            if (url := waiting.popleft()) in done:
                continue
            if not same_host(self._start, url):
                self._passed_over |= {str(url): _ELSEWHERE} if needed else {}
                continue
            done.add(url)
            try:
                if not (listed := await self._listed(await self._client.get(url))):
                    raise NotFetched("it is no list of pages")
            except (NotFetched, Unreadable) as error:
                if needed:
                    self._unread.append(Failed(str(url), f"it cannot be read ({error}). Check it.", covers=""))
                continue
            self._add(listed.pages)
            waiting += listed.sitemaps
        if needed and set(waiting) - done:
            cause = f"it leads to over {MOST_SITEMAPS} lists, and the rest were not read. Ingest them one by one."
            self._unread.append(Failed(str(self._start), cause, covers=""))

    async def _listed(self, response: Download) -> page_links.Sitemap | None:
        if response.url.name == page_links.LLMS_TXT and suffix(file_name(response) or "") != ".html":
            return await asyncio.to_thread(page_links.in_llms_txt, response.url, response.body)
        return await asyncio.to_thread(page_links.in_sitemap, response.url, response.body, self._settings)

    def _add_known(self) -> bool:
        if self._follows_links:
            self._add(map(URL, sorted(self._known)))
        return bool(self._queue)

    def _add(self, addresses: Iterable[URL]) -> None:
        for url in addresses:
            if not same_host(self._start, url):
                self._passed_over |= {str(url): _ELSEWHERE} if self._is_list else {}
                continue
            if page_key(url) in self._queued or len(self._queue) > self._settings.max_crawl_pages:
                continue
            self._queued.add(page_key(url))
            spellings = self._spellings(url)
            may_lead_on = self._follows_links and is_page(url)
            is_wanted = not self._selection.excludes(*spellings) if may_lead_on else self._selection.takes(*spellings)
            if not is_wanted or _SPHINX_COPIES.search(url.path) or len(str(url)) > LONGEST_URL:
                continue
            if NOT_READ.search(url.path):
                self._passed_over[str(url)] = _OTHER_TYPE
            elif not self._within(url):
                self._passed_over[str(url)] = _OUTSIDE
            else:
                self._queue.append(url)

    def _within(self, url: URL) -> bool:
        return same_host(self._start, url) and f"{url.path}/".startswith(self._folder)

    def _spellings(self, url: URL) -> tuple[str, str]:
        """A pattern may give the path from the site's root, or from where the source starts."""
        return url.path.removeprefix(self._folder).lstrip("/"), url.path.lstrip("/")
