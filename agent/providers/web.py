"""Web search and page reading, through Tavily. This process fetches no page itself."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx
from tavily import AsyncTavilyClient, errors

from agent.core.findings import Finding
from agent.providers.proxy import proxy_for
from agent.settings.providers import WebSettings
from agent.text.plain import one_line, storable
from agent.text.secrets import mask

log = logging.getLogger(__name__)

TAVILY_URL = "https://api.tavily.com"
MAX_QUERY_CHARS = 400
MAX_RESULTS = 20
MAX_EXTRACT_URLS = 20
PAGE_SHARE = 2 / 3
"""Of our wait, what Tavily may give to a page. With all of it, one slow page would lose the batch."""


class WebFailure(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


@dataclass(frozen=True, slots=True)
class WebPage:
    url: str
    title: str
    text: str


class WebSearch:
    def __init__(self, settings: WebSettings, key: str) -> None:
        url = settings.tavily_api_url or TAVILY_URL
        self._settings = settings
        self._http = httpx.AsyncClient(
            base_url=url,
            proxy=proxy_for(url),
            trust_env=False,
            verify=httpx.create_ssl_context(),
            event_hooks={"request": [_wait_for_reply]},
        )
        self._tavily = AsyncTavilyClient(key, api_base_url=url, client=self._http)

    async def search(self, query: str, *, results: int = 5) -> list[WebPage]:
        """Snippets of the best pages. Raises `WebFailure`."""
        found = await self._results(
            self._tavily.search(
                one_line(mask(query))[:MAX_QUERY_CHARS],
                max_results=min(results, MAX_RESULTS),
                include_domains=list(self._settings.web_include_domains) or None,
                exclude_domains=list(self._settings.web_exclude_domains) or None,
                timeout=self._settings.web_timeout,
            )
        )
        return self._pages(found, "content")

    async def read(self, urls: Sequence[str]) -> list[WebPage]:
        """The whole text of those pages that could be read. Raises `WebFailure`."""
        pages = []
        page_seconds = min(max(self._settings.web_timeout * PAGE_SHARE, 1), 60)  # the range that Tavily takes
        for start in range(0, len(urls), MAX_EXTRACT_URLS):
            batch = list(urls[start : start + MAX_EXTRACT_URLS])
            found = await self._results(self._tavily.extract(batch, timeout=page_seconds))
            pages += self._pages(found, "raw_content")
        return pages

    async def check(self) -> Finding:
        try:
            await self.search("status", results=1)
        except WebFailure as failure:
            return Finding("Web search", "failed", f"{failure}. {failure.remedy}")
        return Finding("Web search", "ok", "Tavily answered")

    async def close(self) -> None:
        await self._http.aclose()

    async def _results(self, call: Awaitable[dict[str, Any]]) -> list[dict[str, Any]]:
        try:
            async with asyncio.timeout(self._settings.web_timeout):
                return [dict(result) for result in (await call)["results"]]
        except Exception as error:  # the SDK's errors have no common base
            failure = _explain(error)
            log.warning("Web search failed: %s. %s", failure, failure.remedy)
            raise failure from error

    def _pages(self, results: list[dict[str, Any]], field: str) -> list[WebPage]:
        pages = (
            WebPage(*(storable(str(result.get(name) or "")).strip() for name in ("url", "title", field)))
            for result in results
        )
        return [page for page in pages if page.text and self._allowed(page.url)]

    def _allowed(self, url: str) -> bool:
        """The domain lists are enforced here too, since Tavily takes them as a preference."""
        try:
            parts = urlsplit(url)
        except ValueError:
            return False

        def within(domains: Sequence[str]) -> bool:
            hosts = (domain.lower().split("://")[-1].split("/")[0].removeprefix("*.") for domain in domains)
            return any(f".{parts.hostname}".endswith(f".{host}") for host in hosts)

        include, exclude = self._settings.web_include_domains, self._settings.web_exclude_domains
        return parts.scheme in ("http", "https") and not within(exclude) and (not include or within(include))


async def _wait_for_reply(request: httpx.Request) -> None:
    """The SDK would give up at the very moment at which it told Tavily to. `_results` has the only deadline."""
    request.extensions["timeout"] = httpx.Timeout(None).as_dict()


def _explain(error: Exception) -> WebFailure:
    match error:
        case errors.InvalidAPIKeyError():
            return WebFailure("Tavily refused the key", "Check TAVILY_API_KEY.")
        case errors.UsageLimitExceededError() | errors.ForbiddenError():
            return WebFailure("Tavily's usage limit is reached", "Wait, or raise the plan's limit.")
        case errors.BadRequestError():
            return WebFailure("Tavily refused the request", "Check the web domain lists.")
        case errors.TimeoutError() | TimeoutError():
            return WebFailure("Tavily timed out", "Raise FOOTNOTE_WEB_TIMEOUT.")
    return WebFailure("Tavily cannot be reached", "Check the network and TAVILY_API_URL.")
