"""What the connector of a service provides, and what they all share."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import SecretStr

from agent.core.errors import FootnoteError, UsageError
from agent.knowledge import readers
from agent.knowledge.connectors.files import Fetch, Fetched, Skipped, SourceFile, Unchanged, label
from agent.knowledge.connectors.private_addresses import session_options
from agent.knowledge.connectors.services.api import Api, ApiError, Json, Missing
from agent.knowledge.document import digest
from agent.knowledge.readers.base import Content, check_size


@dataclass(frozen=True, slots=True)
class Task:
    """Reading one page, file or folder. If it fails, the others go on."""

    id: str
    """The id of a page's attachment is the page's id, a slash and more."""
    title: str
    run: Callable[[], "Steps"]
    is_listing: bool = False
    """Whether its failure leaves other pages unseen."""
    via: str = ""
    """What named it. A task runs once for each."""


Steps = AsyncIterator[Fetched | Task]


class Withdrawn(FootnoteError):
    """The service says that the whole source is deleted or restricted."""


class Unverified(ApiError):
    """The service will not say who may read the page."""


class Service(Api, ABC):
    account: str | None = None
    """Who signed in. Left unset where a refused credential can look like a missing page."""

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job.settings)
        self.job = job
        self.parts = parts
        self.everybody = {group.casefold() for group in job.settings.everybody_groups}

    @property
    def access(self) -> str | None:
        return self.account and digest(self.base, self.parts, self.account)[:8]

    def session_options(self) -> Json:
        own = self.settings
        named = (own.confluence_api_url, own.notion_api_url, own.google_drive_api_url, own.github_api_url)
        return session_options(self.job, *named, own.zendesk_url)

    @abstractmethod
    async def sign_in(self) -> dict[str, str]: ...

    @abstractmethod
    async def open(self) -> str:
        """Signs in and looks the source up, and says what it is. Raises `Withdrawn`."""

    async def check(self) -> str:
        """For `doctor`. Override it where `open` succeeds without the scopes that a sync needs."""
        return await self.open()

    @abstractmethod
    def listing(self) -> Steps: ...

    def unchanged(self, id_: str, version: str) -> list[Unchanged]:
        """The page, and those parts of it that only its body names. Nothing, unless all of them are stored."""
        parts = [part for part in self.job.known.get(id_, ()) if part.startswith(f"{id_}/")]
        is_stored = self.job.is_current(id_, version) and all(part in self.job.known for part in parts)
        return [Unchanged(one) for one in (id_, *parts) if is_stored]

    async def attachments(self, page: str, listing: AsyncIterator[Json]) -> AsyncIterator[Json]:
        """The page was just seen, so a listing that is not found proves no deletion."""
        try:
            async for found in listing:
                yield found
        except Missing as error:
            if page in self._with_attachments:
                raise ApiError(f"its attachments cannot be listed. {error}") from None

    @cached_property
    def _with_attachments(self) -> set[str]:
        return {id_.partition("/attachments/")[0] for id_ in self.job.known if "/attachments/" in id_}

    def file(
        self, file: SourceFile, download: Callable[[], Awaitable[bytes]], size: int = 0
    ) -> Skipped | Unchanged | Task:
        """For one of the usual readers. It is downloaded only if it has changed."""

        async def run() -> Steps:
            check_size(size, self.settings)
            yield replace(file, content=await download() or Content("", "plain"))

        if readers.suffix(file.name) not in readers.FORMATS:
            return Skipped(label(file.id, file.title), "other file type")
        if self.job.is_current(file.id, file.version or ""):
            return Unchanged(file.id)
        return Task(file.id, file.title, run, via="download")

    async def converted(self, markup: str, convert: Callable[[str], str]) -> Content:
        check_size(len(markup), self.settings)
        return Content(await asyncio.to_thread(convert, markup), "converted")


def required(value: str | SecretStr | None, remedy: str) -> str:
    text = (value.get_secret_value() if isinstance(value, SecretStr) else value or "").strip()
    if not (text and text.isascii() and text.isprintable()):
        raise UsageError(remedy)
    return text


def day(timestamp: str | None) -> str:
    return (timestamp or "")[:10]
