"""Tavily's search and extract over a few pages, with its limits and errors."""

import asyncio
import re

from aiohttp import web

from tests.standins.server import StandIn

SNIPPET_CHARS = 500


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def error(status, message):
    return web.json_response({"detail": {"error": message}}, status=status)


class TavilyStandIn(StandIn):
    def __init__(self, delay=0):
        super().__init__()
        self.delay = delay
        self.pages = {}
        self.unreadable = set()
        self.hanging = set()
        """Pages that never load: Tavily waits out the request's `timeout`, then sends the others."""
        self.searches = []
        self.extracted = []
        self.fault = None
        """None, a status, or a function (async or not) from the request's body to either."""
        self.app.router.add_post("/search", self._search)
        self.app.router.add_post("/extract", self._extract)

    @property
    def environment(self):
        return {"TAVILY_API_URL": self.origin, "TAVILY_API_KEY": "tvly-stand-in"}

    @property
    def queries(self):
        return [search["query"] for search in self.searches]

    def add_page(self, url, title, text):
        self.pages[url] = (title, text)

    async def _refusal(self, request, body):
        self.changed()
        if self.delay:
            await asyncio.sleep(self.delay)
        if request.headers.get("Authorization") != "Bearer tvly-stand-in":
            return error(401, "Unauthorized: missing or invalid API key.")
        status = self.fault(body) if callable(self.fault) else self.fault
        status = await status if asyncio.iscoroutine(status) else status
        return error(status, "The request failed.") if status else None

    async def _search(self, request):
        body = await request.json()
        self.searches.append(body)
        if (refusal := await self._refusal(request, body)) is not None:
            return refusal
        count = body.get("max_results", 5)
        if not 2 <= len(body["query"].strip()) <= 400 or not 0 <= count <= 20:
            return error(400, "The query or max_results is out of range.")
        if len(body.get("include_domains") or ()) > 300 or len(body.get("exclude_domains") or ()) > 150:
            return error(400, "Too many domains.")
        asked = words(body["query"])
        results = [
            {"url": url, "title": title, "content": text[:SNIPPET_CHARS], "score": len(shared) / len(asked)}
            for url, (title, text) in self.pages.items()
            if (shared := asked & words(f"{title} {text}"))
        ]
        results.sort(key=lambda result: -result["score"])
        return web.json_response({"query": body["query"], "results": results[:count]})

    async def _extract(self, request):
        body = await request.json()
        urls = [body["urls"]] if isinstance(body["urls"], str) else body["urls"]
        self.extracted += urls
        if (refusal := await self._refusal(request, body)) is not None:
            return refusal
        if not 1 <= len(urls) <= 20:
            return error(400, "Give between 1 and 20 URLs.")
        if not 1 <= (timeout := body.get("timeout", 10)) <= 60:
            return error(400, "The timeout must be between 1 and 60 seconds.")
        if self.hanging & set(urls):
            await asyncio.sleep(timeout + 0.05)
        readable = [url for url in urls if url in self.pages and url not in self.unreadable | self.hanging]
        return web.json_response(
            {
                "results": [{"url": url, "raw_content": self.pages[url][1]} for url in readable],
                "failed_results": [{"url": url, "error": "Failed to fetch"} for url in urls if url not in readable],
            }
        )
