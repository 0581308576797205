"""Sending what the outbox holds, once, however often it is tried and whoever tries."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.locks import Heartbeat, KeyedLock
from agent.storage.outages import retry_during_outage
from bot.chat.ephemeral import ephemeral_viewer
from bot.chat.platform import Gone, Platform, Refused, TryAgain
from bot.chat.posts import Post, lay_out
from bot.observability import metrics
from bot.outbox import store as outbox
from bot.outbox.store import CommandResponse, Outgoing, PostState, ShownPart, UnconfirmedSend

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[sa.Connection], object]

SETTLE_SECONDS = 1.0
"""A send whose outcome is unknown gets this long to show up on the platform before it is looked for."""
SWEEP_SECONDS = 0.5
PLACES_AT_ONCE = 50
PATIENCE = 3600.0
"""How long a thread waits for a reply that the platform keeps failing to take, before its next turn goes ahead."""
POLL = Backoff(0.1, 2)
AFTER_FAILURE = Backoff(0.25, 30)
AFTER_REFUSAL = Backoff(5, 300)


class Delivery:
    def __init__(self, db: Database, heartbeat: Heartbeat, platforms: Mapping[str, Platform]) -> None:
        self._db = db
        self._heartbeat = heartbeat
        self._platforms = platforms
        self._keyed_lock = KeyedLock()
        self._wake = asyncio.Event()
        self._waiting = 0

    async def deliver(self, key: str, *, patience: float = 5) -> PostState:
        """Send the post now. A passing failure is tried again for `patience` seconds, and later by any worker."""
        return await self._deliver(key, patience, _nothing, _nothing)

    async def send(
        self,
        key: str,
        place: ConversationRef,
        post: Post,
        *,
        thread_id: str | None = None,
        response: CommandResponse | None = None,
        lifetime: float | None = None,
        patience: float = 5,
    ) -> PostState:
        """`outbox.put`, then `deliver`, in one transaction less."""
        put = partial(
            outbox.put, key=key, place=place, post=post, thread_id=thread_id, response=response, lifetime=lifetime
        )
        return await self._deliver(key, patience, put, _nothing)

    async def deliver_between(self, key: str, first: Work, last: Callable[[sa.Connection], T], *, patience: float) -> T:
        """Write `first`, which may put the post; `deliver` it; write `last`. As a rule that takes two transactions."""
        results: list[T] = []
        await self._deliver(key, patience, first, lambda connection: results.append(last(connection)))
        return results[-1] if results else await self._db.write(last)

    def wake(self) -> None:
        """Have `keep_sending` look at the outbox now."""
        self._wake.set()

    async def keep_sending(self) -> None:
        """Send for ever what nobody else is sending: posts put by clicks and commands, and those that failed."""
        busy: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            # A retry falls due with no write to announce it.
            async for _ in self._db.activity.polls(SWEEP_SECONDS, self._wake, pending=lambda: self._waiting):
                busy = {place: task for place, task in busy.items() if not task.done()}
                by_place: dict[str, list[str]] = {}
                with suppress(DatabaseUnavailable):
                    self._waiting, due = await self._db.read(self._look)
                    for place, key in due:
                        if key not in self._keyed_lock:
                            by_place.setdefault(place, []).append(key)
                for place, keys in by_place.items():
                    if place not in busy and len(busy) < PLACES_AT_ONCE:
                        busy[place] = tasks.create_task(self._send_in_order(keys))

    def _look(self, connection: sa.Connection) -> tuple[int, list[tuple[str, str]]]:
        waiting = outbox.waiting(connection)
        return waiting, outbox.due(connection, list(self._platforms), self._heartbeat.id, 1000) if waiting else []

    async def _send_in_order(self, keys: list[str]) -> None:
        try:
            for key in keys:
                await self.deliver(key, patience=60)
        except DatabaseUnavailable:
            pass  # they stay due
        except Exception:
            log.exception("A post could not be sent.")

    async def _deliver(self, key: str, patience: float, first: Work, last: Work) -> PostState:
        firsts = iter([first])
        return await POLL.poll(
            lambda: self._try(key, next(firsts, _nothing), last),
            until=lambda state: state is not PostState.PENDING,
            within=patience,
        )

    async def _try(self, key: str, first: Work, last: Work) -> PostState:
        """`first` shares the transaction that claims the post; `last` the one that records it as sent or refused."""

        def claim(connection: sa.Connection) -> tuple[Outgoing | None, str | None]:
            first(connection)
            return outbox.claim(connection, key, self._heartbeat.id)

        async with self._keyed_lock(key):
            lapses = self._heartbeat.lapses
            outgoing, token = await self._db.write(claim)
            if not outgoing or not token:
                return outgoing.state if outgoing else PostState.REFUSED
            return await self._send_claimed(_Attempt(self._platforms, self._heartbeat, lapses, outgoing), token, last)

    async def _send_claimed(self, attempt: "_Attempt", token: str, last: Work) -> PostState:
        retry_in = await attempt.run()
        tried = attempt.outgoing
        metrics.SENDS.labels(tried.place.platform, tried.state).inc()

        def record(connection: sa.Connection) -> tuple[Outgoing | None, bool]:
            if tried.state is not PostState.PENDING:
                last(connection)
            return outbox.record(connection, token, tried, retry_in=retry_in)

        now, held = await retry_during_outage(lambda: self._db.write(record))
        if now and not held:
            await self._delete_duplicates(attempt)
        return now.state if now else PostState.REFUSED

    async def _delete_duplicates(self, attempt: "_Attempt") -> None:
        """This process froze in mid-send and woke to finish it, after another had sent the same post."""
        key = attempt.outgoing.key
        while (now := await self._db.read(outbox.get, key)) and now.state is PostState.PENDING:
            if now.claim is None:  # the next sender will find ours
                return
            await asyncio.sleep(SETTLE_SECONDS)
        for message_id in attempt.sent:
            if now and now.shown and message_id not in now.message_ids:
                with suppress(TryAgain, Refused):
                    await attempt.platform.delete(attempt.outgoing.place, message_id)


class _Attempt:
    """One try at making the platform show a post. `outgoing` follows what is known to be there."""

    def __init__(
        self, platforms: Mapping[str, Platform], heartbeat: Heartbeat, lapses: int, outgoing: Outgoing
    ) -> None:
        self.outgoing = outgoing
        self.sent: list[str] = []
        self._platforms = platforms
        self._heartbeat = heartbeat
        self._lapses = lapses

    @property
    def platform(self) -> Platform:
        if platform := self._platforms.get(self.outgoing.place.platform):
            return platform
        raise Refused(f"This process has no token for {self.outgoing.place.platform}. Set it and restart.")

    async def run(self) -> float | None:
        """The seconds until the next try, if there is to be one."""
        failures = self.outgoing.failures + 1
        try:
            await self._show()
        except Gone as error:
            self._failed(PostState.REFUSED, error)
            return None
        except Refused as error:
            self._failed(PostState.REFUSED, error)
            return AFTER_REFUSAL.delay(failures)
        except TryAgain as error:
            self._failed(PostState.PENDING, error)
            return AFTER_FAILURE.delay(failures, error.after)
        except Exception as error:
            log.exception("Sending %s failed unexpectedly.", self.outgoing.key)
            self._failed(PostState.REFUSED, Refused(f"Sending failed unexpectedly ({type(error).__name__})."))
            return AFTER_REFUSAL.delay(failures)
        self.outgoing = replace(self.outgoing, state=PostState.SENT, problem=None, failures=0)
        return None

    def _failed(self, state: PostState, error: Exception) -> None:
        if str(error) != self.outgoing.problem:
            level = logging.WARNING if state is PostState.REFUSED else logging.INFO
            log.log(level, "A post in %s is kept, unsent: %s", self.outgoing.place.key, error)
        self.outgoing = replace(self.outgoing, state=state, problem=str(error), failures=self.outgoing.failures + 1)

    async def _show(self) -> None:
        if self.outgoing.response:
            try:
                await self._respond(self.outgoing.response)
                return
            except Refused:  # a command can be answered for some minutes only
                self.outgoing = replace(self.outgoing, response=None, shown=(), unsure=None)
        person = ephemeral_viewer(self.outgoing.place)
        place = await self.platform.direct(person) if person else self.outgoing.place
        if self.outgoing.unsure:
            await self._find(place, self.outgoing.unsure)
        parts = await lay_out(self.platform.split, self.outgoing.post)
        for index, part in enumerate(parts):
            if index == len(self.outgoing.shown):
                await self._send(place, index, part)
            elif (shown := self.outgoing.shown[index]).digest != _digest(part):
                self._check_claim()
                self._note(index, replace(shown, digest=""))
                with suppress(Gone):  # somebody deleted it, and it stays deleted
                    await self.platform.edit(place, shown.message_id, part)
                self._note(index, replace(shown, digest=_digest(part)))
        while len(self.outgoing.shown) > len(parts):
            with suppress(Gone):
                await self.platform.delete(place, self.outgoing.shown[-1].message_id)
            self.outgoing = replace(self.outgoing, shown=self.outgoing.shown[:-1])

    async def _find(self, place: ConversationRef, unsure: UnconfirmedSend) -> None:
        """Learn how far an earlier try came."""
        await asyncio.sleep(min(max(0, unsure.since + SETTLE_SECONDS - time.time()), SETTLE_SECONDS))
        shown = [replace(part, digest="") for part in self.outgoing.shown]  # it may have edited any of them
        tried = await lay_out(self.platform.split, unsure.post)
        parts = [*tried, *(await lay_out(self.platform.split, self.outgoing.post))[len(tried) :]]
        with suppress(Refused):  # with no permission to look, twice is better than never
            for part in parts[len(shown) :]:
                message_id = await self.platform.find(place, part, self._part_key(len(shown)), unsure.since)
                if message_id is None:
                    break
                shown.append(ShownPart(message_id, _digest(part)))
        self.outgoing = replace(self.outgoing, shown=tuple(shown), unsure=None)

    async def _send(self, place: ConversationRef, index: int, part: Post) -> None:
        self._check_claim()
        self.outgoing = replace(self.outgoing, unsure=UnconfirmedSend(self.outgoing.post, time.time()))
        try:
            message_id = await self.platform.send(place, part, self._part_key(index))
        except Refused:
            self.outgoing = replace(self.outgoing, unsure=None)
            raise
        self.sent.append(message_id)
        self._note(index, ShownPart(message_id, _digest(part)))

    async def _respond(self, response: CommandResponse) -> None:
        """A response can be neither looked for nor edited, so one whose outcome is unknown is sent again."""
        for index, part in enumerate(await lay_out(self.platform.split, self.outgoing.post)):
            if index == len(self.outgoing.shown):
                self._check_claim()
                await self.platform.respond(response.token, part, private=response.private)
                self._note(index, ShownPart("", _digest(part)))

    def _check_claim(self) -> None:
        if not self._heartbeat.fresh or self._heartbeat.lapses != self._lapses:
            raise TryAgain("This process was silent for a while, and another may have sent it.")

    def _note(self, index: int, part: ShownPart) -> None:
        shown = self.outgoing.shown
        self.outgoing = replace(self.outgoing, shown=(*shown[:index], part, *shown[index + 1 :]), unsure=None)

    def _part_key(self, index: int) -> str:
        return f"{self.outgoing.key}#{index}"


def _nothing(_: sa.Connection) -> None:
    pass


def _digest(part: Post) -> str:
    return hashlib.sha256(repr(part).encode()).hexdigest()[:16]
