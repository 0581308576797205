"""A page, a site or a sitemap. The crawler and its libraries load at the first fetch."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlsplit

from agent.core.errors import UsageError
from agent.knowledge.connectors.files import Fetch, Fetched, Unreachable, without_credentials
from agent.knowledge.connectors.services import SERVICES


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

    try:
        async with aclosing(crawl(job)) as pages:
            async for page in pages:
                yield [page]
    except Unreachable as error:
        likely = [one for one in SERVICES if one.resembles(job.source.location)]
        raise Unreachable(
            " ".join([str(error), *(f"Or write it as {one.kind}:{one.example}." for one in likely)])
        ) from None
