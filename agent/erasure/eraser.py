"""The order of an erasure. One that is cut short can be run again, since what it is found by goes last.

Writers wait for each of its transactions, so whatever has to search a whole table is a read.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from agent.erasure import finding, stripping
from agent.erasure.finding import User
from agent.erasure.stripping import Erased
from agent.storage import queue
from agent.storage.checkpoints import Checkpoints
from agent.storage.database import Database, serialise
from agent.storage.locks import Heartbeat
from agent.storage.tables.listening import unseen_posts
from agent.storage.tables.turns import inbox
from agent.storage.vacuum import vacuum
from agent.support.changes import find_changes
from agent.support.saved_answers import store as answer_store
from agent.support.tickets.store import lock_desk, mark_similar_stale

WAIT_SECONDS = 30
"""For a turn under way, which would otherwise store its words again just after they were erased."""
TRACES_AT_ONCE = 200

ErasureStep = Callable[[sa.Connection], Erased]


@dataclass(frozen=True, slots=True)
class Counts:
    conversations: int = 0
    shared_conversations: int = 0
    saved_answers: int = 0
    other_records: int = 0


@dataclass(frozen=True)
class Eraser:
    language: str
    retention_days: float
    db: Database
    heartbeat: Heartbeat
    checkpoints: Checkpoints
    clear_posts: Callable[[sa.Connection, Erased], None]
    """Deals with the posts that showed what is gone, in the same transaction."""
    redraw_posts: Callable[[sa.Connection, set[str]], None]
    """Then with the posts that several conversations share: stale cards, and these lists for staff."""

    async def forget_threads(self, thread_ids: Sequence[str]) -> Counts:
        await self._stop_turns(inbox.c.thread_id.in_(thread_ids))
        answers = await self.db.read(finding.answers_saved_in, thread_ids)
        await self._forget_answers(answers)
        for thread_id in thread_ids:
            await self._in_thread(thread_id, partial(stripping.whole_thread, thread_id=thread_id))
        await vacuum(self.db, rewrite=True)
        return Counts(conversations=len(thread_ids), saved_answers=len(answers))

    async def forget_user(self, user: User) -> Counts:
        user = await self.db.read(finding.with_keys, user)
        unasked = await self._stop_turns(user.is_(inbox.c.asker))
        heard = sa.select(inbox.c.thread_id).where(user.is_(inbox.c.asker), inbox.c.state == "heard").correlate(None)
        await self.wait_for_turns(inbox.c.thread_id.in_(heard))  # somebody else's turn may be reading their words
        await self._forget_answers(answers := await self.db.read(finding.answers_from, user))
        thread_ids = await self.db.read(finding.threads_with, user)
        whole = 0
        for thread_id in thread_ids:
            step = partial(stripping.user_in_thread, thread_id=thread_id, user=user, language=self.language)
            whole += (await self._in_thread(thread_id, step)).whole
        rest = await self.db.write(self._erase, partial(stripping.user_elsewhere, user=user, language=self.language))
        await vacuum(self.db, rewrite=True)  # even with nothing found, since the last try may have ended just here
        others = unasked + len(rest.messages) + len(rest.events) + rest.marks
        return Counts(whole, len(thread_ids) - whole, len(answers), others)

    async def expire(self, now: float) -> int:
        """Erase the conversations whose retention period is over. Their posts and saved answers stay."""
        if not self.retention_days:
            return 0
        cutoff, expired = now - self.retention_days * 86_400, 0
        while batch := await self.db.read(finding.idle_threads, cutoff):
            for thread_id, place in batch:
                async with self.without_memory(thread_id):
                    expired += await self.db.write(self._expire, thread_id, place, cutoff)
        await vacuum(self.db, rewrite=False)
        return expired

    async def wait_for_turns(self, messages: sa.ColumnElement[bool]) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline and await self.db.read(finding.is_being_answered, messages):  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    @asynccontextmanager
    async def without_memory(self, thread_id: str) -> AsyncIterator[None]:
        """Hold the thread. Its working memory cannot be told apart by person or source, so all of it goes."""
        async with self.heartbeat.lock(f"thread:{thread_id}"):
            await self.checkpoints.delete(thread_id)
            yield

    async def clear_traces(self, turn_ids: Sequence[str]) -> None:
        for start in range(0, len(turn_ids), TRACES_AT_ONCE):
            await self.db.write(stripping.traces, turn_ids[start : start + TRACES_AT_ONCE])

    async def _stop_turns(self, messages: sa.ColumnElement[bool]) -> int:
        """Drop the messages that no worker has begun, count them, and wait for the others."""
        jobs, dropped = await self.db.write(stripping.unstarted_messages, messages)
        await self.wait_for_turns(messages)
        await queue.erase_jobs(self.db, jobs)
        return dropped

    async def _forget_answers(self, answers: Sequence[answer_store.SavedAnswer]) -> None:
        documents = frozenset(answer.document for answer in answers)
        for thread_id in await self.db.read(finding.threads_citing, documents):
            step = partial(stripping.quotes_in_thread, thread_id=thread_id, documents=documents)
            await self._in_thread(thread_id, step)
        for document in documents:  # the trace of a search that came near it names its author
            await self.clear_traces(await self.db.read(finding.turns_near, document))
        gone = {(answer_store.SOURCE, document) for document in documents}
        await self.db.write(answer_store.drop_overruled, lambda *place: place[1:] in gone)
        await self.db.write(self._erase, partial(stripping.saved_answers, answers=answers))

    async def _in_thread(self, thread_id: str, step: ErasureStep) -> Erased:
        async with self.without_memory(thread_id):
            return await self.db.write(self._erase, step, thread_id)

    def _erase(self, connection: sa.Connection, step: ErasureStep, thread_id: str | None = None) -> Erased:
        with self._redrawing(connection, thread_id):
            erased = step(connection)
            self.clear_posts(connection, erased)
            if erased.whole:
                stripping.delete_thread(connection, thread_id)
        return erased

    def _expire(self, connection: sa.Connection, thread_id: str, place: str, cutoff: float) -> bool:
        serialise(connection, place)  # against a message that is coming in
        with self._redrawing(connection, thread_id):
            if still_idle := bool(finding.idle_threads(connection, cutoff, thread_id)):
                stripping.delete_thread(connection, thread_id)
        return still_idle

    @contextmanager
    def _redrawing(self, connection: sa.Connection, thread_id: str | None) -> Iterator[None]:
        """Other conversations' cards and staff's lists name this one's questions, which must go in the same commit."""
        lock_desk(connection)
        mark_similar_stale(connection, thread_id)
        lists = {change.batch for change in find_changes(connection, thread_id=thread_id)}
        lists |= set(filter(None, connection.scalars(sa.select(unseen_posts.c.batch).filter_by(thread_id=thread_id))))
        yield
        self.redraw_posts(connection, lists)
