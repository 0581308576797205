"""Polite requests to one host: paced, bounded in size and time, within robots.txt, and never redirected elsewhere."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

import aiohttp
from protego import Protego
from yarl import URL

from agent.core.retry import Backoff, Transient, retry_after
from agent.knowledge.readers.base import check_size
from agent.providers.proxy import is_loopback, proxy_for
from agent.settings.ingest import IngestSettings

AGENT = "Footnote"
MOST_REDIRECTS = 8
LONGEST_WAIT = 60
BACKOFF = Backoff(1, LONGEST_WAIT, tries=3)


class NotFetched(Exception):
    """The message is the cause."""


class Busy(Transient, NotFetched):
    """The server asks to be tried later."""


class Absent(NotFetched):
    """The address holds nothing to take, and trying again would not help."""


class SignInNeeded(NotFetched):
    """The page wants a sign-in."""


class Diverted(Absent):
    """A redirect leads away from the source."""


@dataclass(frozen=True, slots=True)
class Download:
    url: URL
    media_type: str
    charset: str | None
    body: bytes


def same_host(one: URL, other: URL) -> bool:
    """The move from http to https is no change of host. Another port is."""
    ports = [None if url.is_default_port() else url.port for url in (one, other)]
    return other.scheme in ("http", "https") and one.host == other.host and ports[0] == ports[1]


class SiteClient:
    def __init__(self, session: aiohttp.ClientSession, home: URL, settings: IngestSettings) -> None:
        self._session = session
        self._home = home
        self._settings = settings
        self._delay = 0 if is_loopback(str(home)) else settings.crawl_delay
        self._last_request = float("-inf")
        self._robots = Protego.parse("")

    async def read_robots(self) -> list[str]:
        """The sitemaps that it lists. A site whose robots.txt fails may not be crawled; one without any may."""
        try:
            response = await self.get(self._home.with_path("/robots.txt"))
        except (Absent, SignInNeeded):
            return []
        self._robots = Protego.parse(response.body.decode("utf-8-sig", errors="replace"))
        self._delay = max(self._delay, min(self._robots.crawl_delay(AGENT) or 0, LONGEST_WAIT))
        return list(self._robots.sitemaps)

    async def get(self, url: URL, within: Callable[[URL], bool] = lambda _: True) -> Download:
        for _ in range(MOST_REDIRECTS):
            if not self._robots.can_fetch(str(url), AGENT):
                raise Absent("forbidden by robots.txt")
            result = await BACKOFF.retry(partial(self._request, url))
            if isinstance(result, Download):
                return result
            if not same_host(self._home, result):
                raise Diverted(f"redirects to another host, {result.host_port_subcomponent}")
            if not within(result):
                raise Diverted("redirects out of the source")
            url = result
        raise Absent("redirects in a loop")

    async def _request(self, url: URL) -> Download | URL:
        await asyncio.sleep(max(0, self._last_request + self._delay - time.monotonic()))
        try:
            async with self._session.get(url, allow_redirects=False, proxy=proxy_for(str(url))) as response:
                status, headers = response.status, response.headers
                if status == HTTPStatus.OK:
                    return Download(url, response.content_type, response.charset, await self._body(response))
                if 300 <= status < 400 and "Location" in response.headers:
                    return url.join(URL(response.headers["Location"])).with_fragment(None).with_user(None)
        except TimeoutError:
            raise NotFetched(f"no answer within {self._settings.fetch_timeout:g} s") from None
        except aiohttp.ClientConnectorError as error:
            raise NotFetched(f"no connection: {error.strerror or type(error).__name__}") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise NotFetched(f"a broken response: {type(error).__name__}") from None
        finally:
            self._last_request = time.monotonic()
        if status == HTTPStatus.TOO_MANY_REQUESTS or (status >= 500 and "Retry-After" in headers):
            # Giving up at once on a long wait would only bring the next page's request sooner.
            raise Busy(f"HTTP {status}", min(retry_after(headers) or 0, LONGEST_WAIT))
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise SignInNeeded(f"HTTP {status}")
        is_passing = status >= 500 or status == HTTPStatus.REQUEST_TIMEOUT
        raise (NotFetched if is_passing else Absent)(f"HTTP {status}")

    async def _body(self, response: aiohttp.ClientResponse) -> bytes:
        if response.content_type.startswith(("image/", "video/", "audio/", "font/")):
            raise Absent("other file type")
        body = bytearray()
        check_size(response.content_length or 0, self._settings)
        async for piece in response.content.iter_chunked(2**16):
            body += piece
            check_size(len(body), self._settings)
        return bytes(body)
