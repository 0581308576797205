"""What the connector of a service provides, and what they all share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace

from pydantic import SecretStr

from agent.core.errors import FootnoteError, UsageError
from agent.knowledge import readers
from agent.knowledge.connectors.files import Fetch, Fetched, Skipped, SourceFile, Unchanged, label
from agent.knowledge.connectors.services.api import Api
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


class Unverified(FootnoteError):
    """The service will not say who may read the page."""


class Service(Api):
    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job.settings)
        self.job = job
        self.parts = parts
        self.everybody = {group.casefold() for group in job.settings.everybody_groups}

    async def open(self) -> str:
        """Signs in and looks the source up, and says what it is. Raises `Withdrawn`."""
        raise NotImplementedError

    def listing(self) -> Steps:
        raise NotImplementedError

    def unchanged(self, id_: str, version: str) -> list[Unchanged]:
        """The page, and those parts of it that only its body names. Nothing, unless all of them are stored."""
        parts = [part for part in self.job.known.get(id_, ()) if part.startswith(f"{id_}/")]
        is_stored = self.job.is_current(id_, version) and all(part in self.job.known for part in parts)
        return [Unchanged(one) for one in (id_, *parts) if is_stored]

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
