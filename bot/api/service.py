"""The one way in for HTTP and MCP calls: keys, allowances, a bound on the work under way, and what failures say."""

import asyncio
import importlib
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, Literal

from agent.core.errors import FootnoteError
from agent.limits import questions
from agent.limits.allowances import HOUR
from agent.limits.api_keys import ApiKey, find_key
from agent.settings import Settings
from agent.storage.database import Database
from bot.api.refusal import NO_KEY, Refusal
from bot.inbox.backpressure import Backpressure

if TYPE_CHECKING:
    from agent.runtime.services import Services

log = logging.getLogger(__name__)

AT_ONCE = 16
CALLS_PER_KEY = 100
"""Under way or in line."""
LOADING_SECONDS = 60
GRACE_SECONDS = 15

OpenServices = Callable[[], AbstractAsyncContextManager["Services"]]


class Api:
    def __init__(self, settings: Settings, db: Database, backpressure: Backpressure, opening: OpenServices) -> None:
        self._settings, self._db, self._backpressure, self._opening = settings, db, backpressure, opening
        self._door = asyncio.Semaphore(2)  # a flood of calls must leave connections for storing chat messages
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._own_slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(settings.turns_per_user))
        self._calls: dict[asyncio.Timeout, str] = {}
        self._left = asyncio.Event()
        self._wanted = asyncio.Event()
        self._services: asyncio.Future[Services | None] = asyncio.Future()
        self._stopping = False

    async def authenticate(self, secret: str) -> ApiKey:
        with self._failures():
            async with self._door:
                key = await self._db.read(find_key, secret)
        if key is None:
            raise Refusal(401, NO_KEY)
        return key

    async def call(self, operation: Literal["ask", "search", "verify"], key: ApiKey, given: object) -> Any:
        async with self.admitted(key.id, key) as services:
            from bot.api import operations

            return await getattr(operations, operation)(services, key, given)

    async def serve(self) -> None:
        """Until cancelled. It opens the services at the first call; if that fails, the next call tries again."""
        while True:
            await self._wanted.wait()
            try:
                await asyncio.to_thread(importlib.import_module, "bot.api.operations")
                async with self._opening() as services:
                    self._services.set_result(services)
                    try:
                        await asyncio.Future()
                    finally:
                        await self._finish_calls()
            except Exception:
                if self._stopping:
                    raise
                log.exception("The API could not load its models and indexes.")
                self._wanted.clear()
                self._services.set_result(None)
                self._services = asyncio.Future()

    async def _finish_calls(self) -> None:
        self._stopping = True
        for deadline in self._calls:
            deadline.reschedule(asyncio.get_running_loop().time() + GRACE_SECONDS)
        while self._calls:
            self._left.clear()
            await self._left.wait()

    @asynccontextmanager
    async def admitted(self, caller: str, key: ApiKey | None = None) -> AsyncIterator["Services"]:
        """With no key, as in the console, no hourly limit is used up."""
        if Counter(self._calls.values())[caller] >= CALLS_PER_KEY:
            raise Refusal(429, f"This key has {CALLS_PER_KEY} calls under way. Wait for their replies.", retry_after=5)
        with self._failures():
            async with asyncio.timeout(None) as deadline:
                self._calls[deadline] = caller
                try:
                    services = await self._loaded()
                    if key:
                        await self._count(key)
                    async with self._own_slots[caller], self._slots:
                        await self._backpressure.wait_to_begin()
                        yield services
                finally:
                    del self._calls[deadline]
                    self._left.set()

    async def _loaded(self) -> "Services":
        self._wanted.set()
        await asyncio.wait([loading := self._services], timeout=LOADING_SECONDS)
        if not loading.done():
            raise Refusal(503, "Footnote is still loading its documents and models.", retry_after=10)
        if not (services := loading.result()):
            raise Refusal(503, "Footnote could not load its models and indexes. Its log has the cause.", retry_after=30)
        return services

    async def _count(self, key: ApiKey) -> None:
        async with self._door:
            limit = await self._db.write(questions.count_question, self._settings, key.user, key.place(), time.time())
        if limit:
            size, who = questions.size(self._settings, limit), "This key has" if limit == "user" else "The keys have"
            raise Refusal(429, f"{who} reached the limit of {size:,} calls an hour.", math.ceil(HOUR / size))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """A failure's own words are for the operator: they may name hosts and paths."""
        stopping = Refusal(503, "Footnote is stopping.", retry_after=10)
        if self._stopping:
            raise stopping
        try:
            yield
        except Refusal:
            raise
        except Exception as error:
            if self._stopping:
                raise stopping from None
            log.exception("An API call failed.")
            if isinstance(error, FootnoteError):
                raise Refusal(503, "Footnote cannot answer just now. Its log has the cause.", retry_after=10) from None
            raise Refusal(500, "Footnote failed unexpectedly. Its log has the cause.") from None
