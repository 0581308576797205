"""A page, a site or a sitemap. The crawler and its libraries load at the first fetch."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlsplit

from agent.core.errors import UsageError
from agent.knowledge.connectors.files import Fetch, Fetched, without_credentials


def accepts(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def canonical(location: str) -> str:
    return without_credentials(location)


def names(place: str) -> list[str]:
    try:
        url = urlsplit(place)
    except ValueError:
        raise UsageError(f"{place} is not a URL. Write it as https://docs.example.com/guide/.") from None
    return [(url.netloc + url.path).rstrip("/")]


async def fetch(job: Fetch) -> AsyncGenerator[list[Fetched]]:
    from agent.knowledge.connectors.crawl import crawl

    async with aclosing(crawl(job)) as pages:
        async for page in pages:
            yield [page]
