"""Requests to a service's API: signed in, within its rate limits, and with its credentials kept to its own host."""

import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from http import HTTPStatus
from typing import Any, ClassVar

import aiohttp
from pydantic import SecretStr
from yarl import URL

from agent.core import retry
from agent.core.errors import FootnoteError, UsageError
from agent.core.retry import Backoff, Transient, retry_after
from agent.knowledge.connectors.files import Unreachable
from agent.knowledge.connectors.http_client import AGENT, bounded_body
from agent.providers.proxy import is_loopback, proxy_for
from agent.settings.ingest import SyncSettings
from agent.text.plain import one_line
from agent.text.secrets import MASK

log = logging.getLogger(__name__)

Json = dict[str, Any]

OUTAGES = Backoff(1, 60, tries=3)
RATE_LIMITS = Backoff(1, 300, tries=8)
NOTICEABLE_SECONDS = 10


class ApiError(FootnoteError):
    """One request failed. The message is the cause, then the remedy."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Missing(ApiError):
    """It is deleted, or not shared with these credentials."""


class Outage(Transient, ApiError):
    status = 0


class RateLimited(Transient):
    pass


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    next_link: str | None

    @cached_property
    def json(self) -> Any:
        return json.loads(self.body)


class Api:
    """A subclass sets `base` before its first request."""

    title: ClassVar[str]
    remedies: ClassVar[Mapping[int, str]]
    """For the statuses 401, 403 and 404."""
    base: str

    def __init__(self, settings: SyncSettings) -> None:
        self.settings = settings
        self._credentials: dict[str, str] | None = None
        self._resumes_at = 0.0

    async def __aenter__(self) -> None:
        if URL(self.base).scheme != "https" and not is_loopback(self.base):
            raise UsageError(f"{self.base} is not encrypted, so no credential is sent there. Write it with https://.")
        timeout, jar = aiohttp.ClientTimeout(total=self.settings.fetch_timeout), aiohttp.DummyCookieJar()
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": AGENT}, timeout=timeout, cookie_jar=jar, **self.session_options()
        )

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def session_options(self) -> Json:
        return {}

    async def sign_in(self) -> dict[str, str]:
        """The headers of each request. Asked again after a 401, since a token can expire in mid-sync."""
        return {}

    def pause_asked(self, reply: Reply) -> float | None:
        """None unless the reply is a rate limit; 0 if it does not say for how long."""
        return (retry_after(reply.headers) or 0) if reply.status in (HTTPStatus.TOO_MANY_REQUESTS, 529) else None

    async def get(self, path: str, params: Json | None = None, **options: Any) -> Json:
        reply: Json = (await self.request("GET", path, params=params, **options)).json
        return reply

    async def download(self, address: str, params: Json | None = None, **options: Any) -> bytes:
        return (await self.request("GET", address, params=params, is_file=True, **options)).body

    async def pages(
        self, path: str, query: Json, onward: Callable[[Reply], Json | None], method: str = "GET", **options: Any
    ) -> AsyncIterator[Any]:
        """Each page of a listing. `onward` gives what to change in the query, so no link leads the listing away."""
        asked: list[Json] = []
        cursor: Json | None = {}
        while cursor is not None:
            if cursor in asked:
                raise ApiError(f"{self.title} repeated a cursor, so its listing is incomplete. Try again later.")
            asked.append(cursor)
            reply = await self.request(
                method, path, **{"params" if method == "GET" else "json": query | cursor}, **options
            )
            yield reply.json
            cursor = onward(reply)

    async def request(self, method: str, address: str, *, headers: Json | None = None, **options: Any) -> Reply:
        """`address` is a path under `base`, or a whole URL, which gets the credentials only if it is on that host."""
        url = URL(address, encoded=True) if address.startswith(("http://", "https://")) else URL(self.base + address)
        if url.origin() != URL(self.base).origin():
            return await self.send(method, url, **options)
        for is_renewal in (False, True):
            if is_renewal or self._credentials is None:
                self._credentials = await self.sign_in()
            try:
                return await self.send(method, url, headers=self._credentials | (headers or {}), **options)
            except ApiError as error:
                if error.status != HTTPStatus.UNAUTHORIZED:
                    raise
                refusal = str(error)
        raise Unreachable(refusal)

    async def send(self, method: str, url: URL, **options: Any) -> Reply:
        """With no credentials but those given."""
        try:
            return await RATE_LIMITS.retry(
                partial(OUTAGES.retry, partial(self._send_once, method, url, **options), on=Outage), on=RateLimited
            )
        except RateLimited as limit:
            when = f"in {wait / 60:.0f} minutes" if (wait := limit.after or 0) > RATE_LIMITS.longest else "later"
            raise Unreachable(f"{self.title}'s rate limit is spent. Sync again {when}, to go on from here.") from None

    async def _send_once(self, method: str, url: URL, *, is_file: bool = False, **options: Any) -> Reply:
        if (pause := self._resumes_at - time.monotonic()) > 0:  # the limit that one request met holds for all
            await retry.sleep(pause)
        try:
            # Across hosts aiohttp drops the Authorization header, but it would post a body again.
            async with self._session.request(
                method, url, allow_redirects=method == "GET", proxy=proxy_for(str(url)), **options
            ) as response:
                body = await (bounded_body(response, self.settings) if is_file and response.ok else response.read())
                link = response.links.get("next")
                reply = Reply(response.status, response.headers, body, str(link["url"]) if link else None)
        except TimeoutError:
            cause = f"gave no answer within {self.settings.fetch_timeout:g} s"
            raise Outage(f"{self.title} {cause}. Try again later, or raise FOOTNOTE_FETCH_TIMEOUT.") from None
        except aiohttp.ClientError as error:  # its text may hold a signed address
            cause = f"cannot be reached at {url.host} ({type(error).__name__})"
            raise Outage(f"{self.title} {cause}. Check the address and the network.") from None
        if (asked := self.pause_asked(reply)) is not None:
            if NOTICEABLE_SECONDS < asked <= RATE_LIMITS.longest and time.monotonic() > self._resumes_at:
                log.warning("%s's rate limit is reached. Waiting %.0f s.", self.title, asked)
            self._resumes_at = time.monotonic() + asked * (asked <= RATE_LIMITS.longest)
            raise RateLimited("", asked)
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._error(reply)
        return reply

    def explanation(self, reply: Reply) -> str:
        """The services nest their own words under a few names."""
        try:
            said = reply.json
        except ValueError:
            return ""
        while said and isinstance(said, dict | list):
            names = ("message", "error_description", "description", "detail", "title", "error", "errors")
            said = said[0] if isinstance(said, list) else next(filter(None, map(said.get, names)), "")
        return str(said or "")

    def _error(self, reply: Reply) -> ApiError:
        said = self.explanation(reply)
        secrets = [value.get_secret_value().strip() for _, value in self.settings if isinstance(value, SecretStr)]
        for secret in filter(None, [*secrets, *(self._credentials or {}).get("Authorization", "").split()[1:]]):
            said = said.replace(secret, MASK)
        cause = f"{self.title} answered HTTP {reply.status}" + f" ({one_line(said, 160).rstrip('.')})" * bool(said)
        if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return Outage(f"{cause}. Try again later.", retry_after(reply.headers))
        kind = Missing if reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE) else ApiError
        return kind(f"{cause}. {self.remedies.get(reply.status, 'Check the address.')}", reply.status)


def query_of(link: str | None) -> Json | None:
    return dict(URL(link).query) if link else None
