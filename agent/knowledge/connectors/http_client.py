"""Polite requests to one host: paced, bounded in size and time, within robots.txt, and never redirected elsewhere."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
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

_SIGN_IN = re.compile(r"(?:log|sign)[-_]?[io]n\b|\b(?:sso|saml2?|oauth2?|auth|authorize)\b", re.IGNORECASE)


class NotFetched(Exception):
    """The message is the cause."""

    remedy = "Check the address and the site, or try again later."


class Busy(Transient, NotFetched):
    """The server asks to be tried later."""


class Absent(NotFetched):
    """The site says that the address holds nothing to take."""

    remedy = "Check the address."


class Forbidden(Absent):
    """By robots.txt."""

    remedy = f"Allow the agent {AGENT} there, or ingest the site's files."


class Diverted(Absent):
    """A redirect leads away from the source."""

    remedy = "Ingest that address instead."


class Refused(NotFetched):
    """The page may well be there, but is not given to us."""

    remedy = f"Have the site let the agent {AGENT} in, or ingest its files or an export."


class SignInNeeded(Refused):
    """The page wants a sign-in."""

    remedy = "A crawl fills in no form. For HTTP sign-in, put user:password@ before the host; else ingest an export."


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


def leads_to_sign_in(asked: URL, target: URL) -> bool:
    """By its address. A page about signing in that has only moved does not."""
    was, now = (bool(_SIGN_IN.search(f"{url.host}{url.path}")) for url in (asked, target))
    return now and not was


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
        except (Absent, Refused):
            return []
        self._robots = Protego.parse(response.body.decode("utf-8-sig", errors="replace"))
        self._delay = max(self._delay, min(self._robots.crawl_delay(AGENT) or 0, LONGEST_WAIT))
        return list(self._robots.sitemaps)

    async def get(
        self,
        url: URL,
        within: Callable[[URL], bool] = lambda _: True,
        moved: Callable[[Download], Awaitable[URL | None]] | None = None,
    ) -> Download:
        """`moved` says where a page itself sends a browser on to."""
        for _ in range(MOST_REDIRECTS):
            if not self._robots.can_fetch(str(url), AGENT):
                raise Forbidden("forbidden by robots.txt")
            result = await BACKOFF.retry(partial(self._request, url))
            if isinstance(result, URL):
                target = result
            elif moved and (onward := await moved(result)):
                target = onward
            else:
                return result
            is_home = same_host(self._home, target)
            if not (is_home and within(target)) and leads_to_sign_in(url, target):
                raise SignInNeeded(f"it redirects to a sign-in page, {target.path if is_home else target.host}")
            if not is_home:
                raise Diverted(f"redirects to another host, {target.host_port_subcomponent}")
            if not within(target):
                raise Diverted("redirects out of the source")
            url = target
        raise Refused("redirects in a loop, as a site does that needs cookies or a sign-in")

    async def _request(self, url: URL) -> Download | URL:
        await asyncio.sleep(max(0, self._last_request + self._delay - time.monotonic()))
        try:
            async with self._session.get(url, allow_redirects=False, proxy=proxy_for(str(url))) as response:
                status, headers = response.status, response.headers
                if status == HTTPStatus.OK:
                    is_media = response.content_type.startswith(("image/", "video/", "audio/", "font/"))
                    body = b"" if is_media else await bounded_body(response, self._settings)
                    return Download(url, response.content_type, response.charset, body)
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
        if status == HTTPStatus.UNAUTHORIZED:
            raise SignInNeeded(f"it needs a sign-in, HTTP {status}")
        if status == HTTPStatus.FORBIDDEN:
            raise Refused(f"it needs a sign-in or turns crawlers away, HTTP {status}")
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise Absent(f"HTTP {status}")
        is_passing = status >= 500 or status == HTTPStatus.REQUEST_TIMEOUT
        raise (NotFetched if is_passing else Refused)(f"HTTP {status}")


async def bounded_body(response: aiohttp.ClientResponse, limits: IngestSettings) -> bytes:
    body = bytearray()
    check_size(response.content_length or 0, limits)
    async for piece in response.content.iter_chunked(2**16):
        body += piece
        check_size(len(body), limits)
    return bytes(body)
