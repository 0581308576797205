"""The order of an erasure. One that is cut short can be run again, since what it is found by goes last."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from agent.conversations.threads import request_stop
from agent.erasure import finding, stripping
from agent.erasure.finding import UNANSWERED, User
from agent.erasure.stripping import Erased
from agent.settings import Settings
from agent.storage import queue
from agent.storage.checkpoints import Checkpoints
from agent.storage.database import Database, serialise
from agent.storage.locks import Heartbeat, living
from agent.storage.tables.conversations import threads
from agent.storage.tables.support import staff_answers
from agent.storage.tables.turns import inbox
from agent.storage.vacuum import remove_residue
from agent.support.saved_answers import store as answer_store
from agent.support.tickets.store import lock_desk

WAIT_SECONDS = 30
"""For a turn under way, which would otherwise store its words again just after they were erased."""

Step = Callable[[sa.Connection], Erased]


@dataclass(frozen=True, slots=True)
class Counts:
    conversations: int = 0
    shared_conversations: int = 0
    saved_answers: int = 0
    other_records: int = 0


@dataclass(frozen=True)
class Eraser:
    settings: Settings
    db: Database
    heartbeat: Heartbeat
    checkpoints: Checkpoints
    clear_posts: Callable[[sa.Connection, Erased], None]
    """Deals with the posts that showed what is gone, in the same transaction."""
    redraw_posts: Callable[[sa.Connection], None]
    """Afterwards: the posts that several conversations share."""

    async def forget_threads(self, thread_ids: Sequence[str]) -> Counts:
        await self._stop_turns(inbox.c.thread_id.in_(thread_ids))
        answers = await self.db.read(answer_store.find_answers, staff_answers.c.thread_id.in_(thread_ids))
        await self._forget_answers(answers)
        for thread_id in thread_ids:
            await self._in_thread(thread_id, partial(stripping.whole_thread, thread_id=thread_id))
        await self._finish()
        return Counts(conversations=len(thread_ids), saved_answers=len(answers))

    async def forget_user(self, user: User) -> Counts:
        language = self.settings.language
        unasked = await self._stop_turns(user.is_(inbox.c.asker))
        await self._forget_answers(answers := await self.db.read(finding.answers_from, user))

        def step(connection: sa.Connection, thread_id: str) -> Erased:
            if finding.is_theirs_alone(connection, thread_id, user):
                return stripping.whole_thread(connection, thread_id)
            return stripping.user_in_thread(connection, thread_id, user, language)

        thread_ids = await self.db.read(finding.threads_with, user)
        whole = sum([(await self._in_thread(one, partial(step, thread_id=one))).whole for one in thread_ids])
        rest = await self.db.write(self._erase, partial(stripping.user_elsewhere, user=user, language=language))
        others = unasked + len(rest.messages) + len(rest.events) + rest.marks
        if (counts := Counts(whole, len(thread_ids) - whole, len(answers), others)) != Counts():
            await self._finish()
        return counts

    async def expire(self, now: float) -> int:
        """Erase the conversations whose retention period is over. Their posts and saved answers stay."""
        if not self.settings.retention_days:
            return 0
        idle, expired = finding.idle_since(now - self.settings.retention_days * 86_400), 0
        while batch := await self.db.read(_some_threads, idle):
            for thread_id, place in batch:
                async with self.heartbeat.lock(f"thread:{thread_id}"):
                    await self.checkpoints.delete(thread_id)
                    expired += await self.db.write(_expire, thread_id, place, idle)
        if expired:
            await self.db.write(self.redraw_posts)
            await remove_residue(self.db, rewrite=False)
        return expired

    async def _stop_turns(self, messages: sa.ColumnElement[bool]) -> int:
        """Drop the messages that no worker has begun, count them, and wait for the others."""
        jobs, dropped = await self.db.write(_drop_unstarted, messages)
        deadline = time.monotonic() + WAIT_SECONDS
        while await self.db.read(_is_being_answered, messages) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await queue.erase_jobs(self.db, jobs)
        return dropped

    async def _forget_answers(self, answers: Sequence[answer_store.SavedAnswer]) -> None:
        documents = frozenset(answer.document for answer in answers)
        for thread_id in await self.db.read(finding.threads_citing, documents):
            step = partial(stripping.quotes_in_thread, thread_id=thread_id, documents=documents)
            await self._in_thread(thread_id, step)
        await self.db.write(self._erase, partial(stripping.saved_answers, answers=answers))

    async def _in_thread(self, thread_id: str, step: Step) -> Erased:
        """The thread's working memory cannot be told apart by person, so all of it goes."""
        async with self.heartbeat.lock(f"thread:{thread_id}"):
            await self.checkpoints.delete(thread_id)
            return await self.db.write(self._erase, step)

    def _erase(self, connection: sa.Connection, step: Step) -> Erased:
        lock_desk(connection)
        erased = step(connection)
        self.clear_posts(connection, erased)
        if erased.whole:
            connection.execute(threads.delete().filter_by(id=erased.thread_id))
        return erased

    async def _finish(self) -> None:
        await self.db.write(self.redraw_posts)
        await remove_residue(self.db, rewrite=True)


def _drop_unstarted(connection: sa.Connection, messages: sa.ColumnElement[bool]) -> tuple[list[str], int]:
    jobs = list(connection.scalars(sa.select(inbox.c.job).where(messages, inbox.c.job.is_not(None))))
    running = sa.select(inbox.c.thread_id).where(messages, UNANSWERED, inbox.c.long, inbox.c.starts > 0)
    for thread_id in connection.scalars(running).all():
        request_stop(connection, thread_id)
    return jobs, connection.execute(inbox.delete().where(messages, UNANSWERED, inbox.c.starts == 0)).rowcount


def _is_being_answered(connection: sa.Connection, messages: sa.ColumnElement[bool]) -> bool:
    begun = connection.scalar(sa.select(sa.exists().where(messages, UNANSWERED, inbox.c.starts > 0)))
    return bool(begun and {"run", "worker"} & set(living(connection).values()))


def _some_threads(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[tuple[str, str]]:
    return [(row.id, row.place) for row in connection.execute(threads.select().where(which).limit(500))]


def _expire(connection: sa.Connection, thread_id: str, place: str, idle: sa.ColumnElement[bool]) -> int:
    serialise(connection, place)  # against a message that is coming in
    lock_desk(connection)
    return connection.execute(threads.delete().where(threads.c.id == thread_id, idle)).rowcount
