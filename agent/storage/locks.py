"""Which processes are alive, and locks that they hold without holding a connection."""

import asyncio
import logging
import socket
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import sqlalchemy as sa
from filelock import FileLock, Timeout

from agent.core.retry import Backoff
from agent.storage.activity import notify
from agent.storage.database import Database, DatabaseUnavailable, built_once, clock, insert
from agent.storage.tables.conversations import locks, processes

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

BEAT_SECONDS = 1.5
SILENCE_SECONDS = 10.0
"""A process that has not been heard from for this long is taken for dead."""
LOCK_POLL = Backoff(0.02, 0.5)

_RELEASE = locks.delete().filter_by(name=sa.bindparam("name"), token=sa.bindparam("token"))


class Lapsed(Exception):
    """Others took this process for dead, so its locks are no longer its own."""


class KeyedLock:
    """A first-come, first-served lock for each name, within this process."""

    def __init__(self) -> None:
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._users: Counter[str] = Counter()

    def __contains__(self, name: str) -> bool:
        return name in self._users

    @asynccontextmanager
    async def __call__(self, name: str) -> AsyncIterator[None]:
        self._users[name] += 1
        try:
            async with self._locks[name]:
                yield
        finally:
            self._users[name] -= 1
            if not self._users[name]:
                del self._users[name], self._locks[name]


@dataclass
class HeldLock(Generic[T]):
    """A lock, with what was read as it was taken."""

    db: Database
    name: str
    token: str
    found: T
    released: bool = False

    async def write_and_release(self, write: Callable[[sa.Connection], R]) -> R:
        def release(connection: sa.Connection) -> R:
            result = write(connection)
            connection.execute(_RELEASE, {"name": self.name, "token": self.token})
            return result

        result = await self.db.write(release)
        self.released = True
        return result


class Heartbeat:
    """A process is alive while it has a row in `processes`. Every heartbeat removes the rows of the dead."""

    def __init__(self, db: Database, role: str) -> None:
        self.id = f"{role}-{uuid.uuid4().hex[:12]}"
        self.lapses = 0
        """How often others took this process for dead, and so may have taken its work."""
        self._lapse_scopes: set[asyncio.Timeout] = set()
        self._db = db
        self._role = role
        self._folder = db.home / "processes" / socket.gethostname()
        self._keyed_lock = KeyedLock()
        self._unreleased: set[str] = set()
        self._beat_at: float | None = None
        self._judge_from = 0.0

    @property
    def fresh(self) -> bool:
        """Its last heartbeat is so recent that nobody can have taken it for dead."""
        return self._beat_at is not None and time.time() - self._beat_at < SILENCE_SECONDS - BEAT_SECONDS

    def lock(self, name: str) -> AbstractAsyncContextManager[HeldLock[None]]:
        """Wait until no living process holds `name`."""
        return self.lock_and_read(name, lambda _: None)

    @asynccontextmanager
    async def lock_and_read(self, name: str, read: Callable[[sa.Connection], T]) -> AsyncIterator[HeldLock[T]]:
        """`read` shares the transaction that takes the lock, and sees all that the last holder wrote."""
        token = uuid.uuid4().hex

        def take(connection: sa.Connection) -> HeldLock[T] | None:
            taken = connection.scalar(_take(connection), {"name": name, "process": self.id, "token": token})
            return HeldLock(self._db, name, token, read(connection)) if taken else None

        async with self._keyed_lock(name):
            held = None
            try:
                held = await LOCK_POLL.poll(lambda: self._db.write(take), until=bool)
                assert held
                yield held
            finally:
                try:
                    if held and not held.released:
                        with suppress(DatabaseUnavailable):
                            await held.write_and_release(lambda _: None)
                finally:
                    if not (held and held.released):  # a cancelled `take` may yet commit
                        self._unreleased.add(token)

    @asynccontextmanager
    async def until_lapse(self) -> AsyncIterator[None]:
        """At a lapse, cancel the block and raise `Lapsed`."""
        try:
            async with asyncio.timeout(None) as scope:
                self._lapse_scopes.add(scope)
                try:
                    yield
                finally:
                    self._lapse_scopes.discard(scope)
        except TimeoutError:
            if scope.expired():
                raise Lapsed from None
            raise

    async def beat(self) -> None:
        began, tokens = time.time(), set(self._unreleased)
        if self._beat_at is not None and not self.fresh:
            # After an outage everybody looks dead, so the others get time to report back.
            self._judge_from = began + 3 * BEAT_SECONDS
        ended = await asyncio.to_thread(_ended_on_this_host, self._folder, self.id)
        judge = began >= self._judge_from
        known = await self._db.write_quietly(
            lambda connection: _beat(connection, self.id, self._role, tokens, ended, judge=judge)
        )
        self._unreleased -= tokens
        lapsed, self._beat_at = self._beat_at is not None and not known, began
        if lapsed:
            self.lapses += 1
            log.warning("This process was silent for so long that others took over its work.")
            while self._lapse_scopes:
                self._lapse_scopes.pop().reschedule(0)

    async def _keep_beating(self) -> None:
        reachable = True
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            try:
                await self.beat()
            except DatabaseUnavailable as error:
                if reachable:
                    log.warning("%s Work waits until it is back.", error)
                reachable = False
            except Exception:
                log.exception("A heartbeat failed.")
            else:
                if not reachable:
                    log.info("The database is back.")
                reachable = True


@asynccontextmanager
async def open_heartbeat(db: Database, role: str) -> AsyncIterator[Heartbeat]:
    heartbeat = Heartbeat(db, role)
    heartbeat._folder.mkdir(parents=True, exist_ok=True)
    mark = heartbeat._folder / heartbeat.id
    with FileLock(mark):
        await heartbeat.beat()
        beating = asyncio.create_task(heartbeat._keep_beating())
        try:
            yield heartbeat
        finally:
            beating.cancel()
            await asyncio.wait([beating])
            with suppress(DatabaseUnavailable):
                await db.write(_remove, processes.c.id == heartbeat.id)
    mark.unlink(missing_ok=True)


def alive(process: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return process.in_(sa.select(processes.c.id))


def living(connection: sa.Connection) -> dict[str, str]:
    """The role of each living process, by its id."""
    return {row.id: row.role for row in connection.execute(sa.select(processes.c.id, processes.c.role))}


def _ended_on_this_host(folder: Path, own: str) -> list[str]:
    """The system frees a killed process's file lock at once, so its neighbours need not wait out the silence."""
    ended = []
    for mark in folder.glob("*"):
        if mark.name != own:
            with suppress(Timeout, OSError), FileLock(mark, blocking=False):
                ended.append(mark.name)
                mark.unlink(missing_ok=True)
    return ended


def _beat(
    connection: sa.Connection, process: str, role: str, tokens: Collection[str], ended: list[str], *, judge: bool
) -> bool:
    now = clock(connection)
    known = connection.execute(processes.update().where(processes.c.id == process).values(beat_at=now)).rowcount
    if not known:
        connection.execute(processes.insert().values(id=process, role=role, beat_at=now))
    if tokens:
        connection.execute(locks.delete().where(locks.c.token.in_(tokens)))
    silent = processes.c.beat_at < now - SILENCE_SECONDS if judge else sa.false()
    _remove(connection, silent | processes.c.id.in_(ended))
    return bool(known)


def _remove(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    # A row that another transaction has locked is beating, or being removed, at this moment.
    dead = connection.scalars(sa.select(processes.c.id).where(which).with_for_update(skip_locked=True)).all()
    if dead:
        connection.execute(processes.delete().where(processes.c.id.in_(dead)))
        connection.execute(locks.delete().where(locks.c.process.in_(dead)))
        notify(connection)  # their jobs and posts are to be taken over


@built_once
def _take(connection: sa.Connection) -> sa.Executable:
    new = insert(connection, locks)
    # The caller holds this process's keyed lock, so a row in its own name is a leftover.
    free = (locks.c.process == new.excluded.process) | ~alive(locks.c.process)
    taken = {"process": new.excluded.process, "token": new.excluded.token}
    return new.on_conflict_do_update(index_elements=[locks.c.name], set_=taken, where=free).returning(locks.c.name)
