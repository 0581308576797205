"""Lets pollers rest while no process writes to Postgres.

Polling still finds all the work. A notification only ends a rest, so one that is lost costs time and nothing else.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import psycopg
import sqlalchemy as sa

from agent.storage.poolers import is_pooled

CHANNEL = "footnote_activity"
PROBE = "probe"

NOTIFY_SECONDS = 1.0
"""A process notifies at most this often, because Postgres commits such transactions one at a time."""
ACTIVE_SECONDS = 3.0
"""How long polling goes on after a notification. It covers the writes that followed without one."""
REST_SECONDS = 30.0
"""The longest rest, for work that falls due with time alone."""


class Activity:
    def __init__(self, engine: sa.Engine, url: str | None) -> None:
        """With no `url`, nothing is heard and pollers never rest."""
        self.listening = False
        self._engine = engine
        self._url = url
        self._active_until = 0.0
        self._resting: set[asyncio.Event] = set()

    async def polls(
        self, seconds: float, sooner: asyncio.Event | None = None, *, pending: Callable[[], object] = lambda: False
    ) -> AsyncIterator[None]:
        """Yield every `seconds`, or when `sooner` is set. With no recent write and nothing `pending`, rest."""
        sooner = sooner or asyncio.Event()
        while True:
            began = time.monotonic()
            sooner.clear()
            yield
            await _wait(sooner, seconds)
            if self.listening and began > self._active_until and not pending():
                self._resting.add(sooner)
                try:
                    await _wait(sooner, REST_SECONDS - seconds)
                finally:
                    self._resting.discard(sooner)

    async def listen(self) -> None:
        """Until cancelled, on a connection of its own. Through a pooler nothing would be heard, so it returns."""
        while self._url:
            try:
                with suppress(psycopg.Error, sa.exc.SQLAlchemyError):  # the heartbeat reports an outage
                    if await asyncio.to_thread(self._is_pooled):
                        return
                    await self._listen(self._url)
            finally:
                self.listening = False
                self._wake()
            await asyncio.sleep(ACTIVE_SECONDS)

    async def _listen(self, url: str) -> None:
        """Returns when a probe goes unheard: the connection died silently."""
        connection = await psycopg.AsyncConnection.connect(url, autocommit=True, connect_timeout=5)
        try:
            await connection.execute(f"LISTEN {CHANNEL}")
            self._wake()
            heard = True
            while heard:
                heard = False
                await asyncio.to_thread(self._probe)
                async for notification in connection.notifies(timeout=REST_SECONDS):
                    heard = self.listening = True
                    if notification.payload != PROBE:
                        self._wake()
        finally:
            await connection.close()

    def _is_pooled(self) -> bool:
        with self._engine.connect() as connection:
            return is_pooled(connection)

    def _probe(self) -> None:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(f"NOTIFY {CHANNEL}, '{PROBE}'")

    def _wake(self) -> None:
        self._active_until = time.monotonic() + ACTIVE_SECONDS
        for poller in self._resting:
            poller.set()


def notify(connection: sa.Connection) -> bool:
    """End every process's rest at commit, if this transaction has written. Returns whether it has."""
    if connection.dialect.name == "sqlite":
        return False
    query = f"SELECT pg_notify('{CHANNEL}', '') WHERE txid_current_if_assigned() IS NOT NULL"
    return connection.exec_driver_sql(query).first() is not None


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(max(seconds, 0)):
            await event.wait()
