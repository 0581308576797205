"""A workflow's one progress message, edited in place."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import sqlalchemy as sa

from agent.messages import say
from agent.storage.database import Database, DatabaseUnavailable
from bot.chat.posts import STOP_ACTION, Button, Post
from bot.inbox import backlog
from bot.inbox.store import Incoming, workflow_lanes
from bot.outbox import store as outbox
from bot.outbox.delivery import Delivery

EDIT_SECONDS = 2
"""Between the edits of all workflows together. Slack allows a workspace 50 a minute, and cards need some."""


class WorkflowQueued(Exception):
    """The workflow must wait for another to end. It has a new job, which resumes it."""


class ProgressMessage:
    """Reporting never waits for the platform, and a line that is overtaken is never shown."""

    def __init__(self, db: Database, delivery: Delivery, incoming: Incoming, language: str, at_once: int) -> None:
        self._db = db
        self._at_once = at_once
        self._delivery = delivery
        self._incoming = incoming
        self._language = language
        self._line = ""
        self._news = asyncio.Event()
        self._over = asyncio.Event()
        self._showing: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        """An edit under way is finished before leaving, so that the message comes before the reply."""
        try:
            yield
            self._over.set()
            self._news.set()
            if self._showing:
                await self._showing
        finally:
            if self._showing:
                self._showing.cancel()

    async def report(self, line: str) -> None:
        """A workflow reports before it spends anything, so its first report is also where it gets its place."""
        if not self._showing and not await self._db.write(backlog.admit_workflow, self._incoming, self._at_once):
            raise WorkflowQueued
        self._line = line
        self._news.set()
        self._showing = self._showing or asyncio.create_task(self._show())

    async def _show(self) -> None:
        incoming = self._incoming
        stop = Button(STOP_ACTION, say("chat.stop", self._language), str(incoming.number), "danger")
        while await self._news.wait() and not self._over.is_set():
            self._news.clear()
            under_way = self._at_once
            with suppress(DatabaseUnavailable, sa.exc.IntegrityError):  # the latter when the thread was forgotten
                await self._delivery.send(
                    _key(incoming),
                    incoming.envelope.place,
                    Post(self._line, buttons=(stop,)),
                    thread_id=incoming.thread_id,
                    response=incoming.response,
                    lifetime=0,
                    patience=0,
                )
                under_way = len(await self._db.read(workflow_lanes)) or 1
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), EDIT_SECONDS * under_way)


def close(connection: sa.Connection, incoming: Incoming, language: str) -> None:
    """Take the Stop button away, whichever process posted it."""
    progress = outbox.get(connection, _key(incoming))
    if progress and (progress.shown or progress.unsure):
        outbox.put(connection, progress.key, progress.place, Post(say("chat.finished", language)))
    elif progress:
        outbox.discard(connection, progress.key)


def _key(incoming: Incoming) -> str:
    return f"{incoming.key}/progress"
