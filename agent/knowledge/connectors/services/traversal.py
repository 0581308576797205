"""One pass over a service: its tasks a few at a time, and what their failures mean for what is indexed."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager

from agent.core.errors import FootnoteError, UsageError
from agent.knowledge.connectors.files import Complete, Failed, Fetched, Gone, SourceFile, Unchanged, Unreachable
from agent.knowledge.connectors.services.api import ApiError, Missing, Outage
from agent.knowledge.connectors.services.service import Service, Task, Unverified, Withdrawn

log = logging.getLogger(__name__)

AT_ONCE = 4
MOST_OUTAGES_IN_A_ROW = 8


async def traverse(service: Service) -> AsyncGenerator[list[Fetched]]:
    async with service:
        try:
            with _explained(service):
                await _open(service)
                async for items in _Traversal(service).run():
                    yield items
        except Withdrawn as reason:
            yield [Gone(id_) for id_ in service.job.known]
            raise Unreachable(str(reason)) from None
        except Missing as error:  # a wrong setting can look the same, so nothing is removed
            remedy = f" If it was withdrawn, run `footnote sources remove {service.job.source.name}`."
            raise Unreachable(f"{error}{remedy * bool(service.job.known)}") from None
        except UsageError:
            raise
        except FootnoteError as error:
            raise Unreachable(str(error)) from None


async def _open(service: Service) -> None:
    try:
        await service.open()
    except Missing as error:
        if service.access and service.access == service.job.access:
            raise Withdrawn(f"It was deleted or unshared, so its pages are removed. {error}") from None
        raise


async def check(service: Service) -> str:
    async with service:
        with _explained(service):
            return await service.check()


@contextmanager
def _explained(service: Service) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        log.debug("A reply from %s could not be read", service.title, exc_info=True)
        cause = f"{service.title} sent a reply that cannot be read ({type(error).__name__})"
        raise FootnoteError(f"{cause}. Check the address, or try again later.") from None


class _Traversal:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: list[Task] = []
        self._started: set[tuple[str, str]] = set()
        self._failed: list[tuple[Task, FootnoteError]] = []
        self._outages_in_a_row = 0
        self._has_read = False

    async def run(self) -> AsyncIterator[list[Fetched]]:
        found: list[Fetched] = []
        async for step in self._service.listing():
            self._sort(step, found)
            while len(self._waiting) >= AT_ONCE:
                yield await self._run_some()
            if found:
                yield [found.pop()]
        while self._waiting:
            yield await self._run_some()
        # Had the credentials lost their access meanwhile, the rest would have looked deleted.
        await _open(self._service)
        refusals = [one for _, one in self._failed if isinstance(one, ApiError) and not isinstance(one, Missing)]
        if len(refusals) > 1 and not self._has_read:  # the fault is not the pages', as with a missing scope
            raise Unreachable(str(refusals[0]))
        yield [*(self._outcome(task, error) for task, error in self._failed), Complete(self._service.access)]

    async def _run_some(self) -> list[Fetched]:
        """The newest first, so that few are waiting at a time."""
        tasks, self._waiting[-AT_ONCE:] = self._waiting[-AT_ONCE:], []
        if self._outages_in_a_row >= MOST_OUTAGES_IN_A_ROW:
            raise self._failed[-1][1]
        found: list[Fetched] = []
        for outcome in await asyncio.gather(*(self._run(task, found) for task in tasks), return_exceptions=True):
            if outcome:
                raise outcome
        return found

    async def _run(self, task: Task, found: list[Fetched]) -> None:
        try:
            with _explained(self._service):
                async for step in task.run():
                    self._sort(step, found)
        except (Unreachable, UsageError):
            raise
        except FootnoteError as error:
            self._failed.append((task, error))
            self._outages_in_a_row += isinstance(error, Outage)
        else:
            self._outages_in_a_row = 0

    def _sort(self, step: Fetched | Task, found: list[Fetched]) -> None:
        if not isinstance(step, Task):
            self._has_read |= isinstance(step, SourceFile | Unchanged)
            found.append(step)
        elif (step.id, step.via) not in self._started:  # a listing that shifts can name a page twice
            self._started.add((step.id, step.via))
            self._waiting.append(step)

    def _outcome(self, task: Task, error: FootnoteError) -> Gone | Failed:
        if isinstance(error, Unverified):
            return Gone(task.id, "its restrictions cannot be read")
        if isinstance(error, Missing):
            return Gone(task.id, "deleted, or not shared")
        return Failed(task.id, str(error), covers="" if task.is_listing else f"{task.id}/", title=task.title)
