"""Answering one stored message and posting the reply. Every step is safe to repeat, here or in another process."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from agent.answer.overhear import CHATTER, needs_turn
from agent.answer.topics import confidential_in
from agent.conversations.stored_turns import find_turn
from agent.core.reply import Reply
from agent.core.request import ConversationRef, Request
from agent.core.retry import Backoff
from agent.graph.runner import roll_back
from agent.graph.turn import give_up, take_turn
from agent.limits.budgets import Budget
from agent.messages import say
from agent.runtime.services import Services
from agent.storage.database import DatabaseUnavailable
from agent.storage.locks import Lapsed
from agent.storage.outages import OUTAGE, reachable, retry_during_outage
from agent.storage.vacuum import vacuum
from agent.text.language import detect
from bot.chat.platform import Platform
from bot.desk import Desk, instructions
from bot.desk.replies import reply_post
from bot.inbox import backlog, overheard, unseen
from bot.inbox.admission import admit_command
from bot.inbox.commands import in_private
from bot.inbox.store import Incoming, MessageState
from bot.observability import metrics
from bot.observability.logs import about_thread
from bot.outbox import store as outbox
from bot.outbox.delivery import PATIENCE, Delivery
from bot.worker import budget_notices, progress
from bot.worker.command_echo import post_question
from bot.worker.isolation import Isolation
from bot.worker.request_builder import bare_request, build_request, with_earlier_talk

log = logging.getLogger(__name__)

TRIES = 4
"""Errors in a row, with the database up, before the asker is told and a ticket opens."""
FATAL_STARTS = 5
"""Likewise, for a turn whose process dies beneath it."""
LAST_TRY_SECONDS = 10
"""The pause before the last of those. A process that dies meanwhile has another cause, and the turn is not blamed."""
BACKOFF = Backoff(0.25, 30)
REPLY_LIFETIME = 24 * 3600
"""A reply that the platform refuses, as in a locked thread, is tried again for this long."""


class Worker:
    def __init__(self, services: Services, platforms: Mapping[str, Platform], delivery: Delivery, desk: Desk) -> None:
        self._services = services
        self._settings = services.settings
        self._db = services.db
        self._platforms = platforms
        self._delivery = delivery
        self._desk = desk
        self._isolation = Isolation()

    async def handle(self, number: int) -> None:
        """Answer that message, after whatever was written before it in its thread."""
        with metrics.RUNNING.track_inprogress(), suppress(progress.WorkflowQueued):
            while begun := await retry_during_outage(lambda: self._db.write(self._begin, number)):
                incoming, spent = begun
                with about_thread(incoming.thread_id):
                    async with self._start_counted(incoming) as isolation:
                        await self._announce(spent, incoming.envelope.place)
                        await self._answer_with_retries(incoming, isolation)
                if incoming.number == number:
                    return
            await retry_during_outage(lambda: self._take_back(number))  # its first try may have died with its process
            await retry_during_outage(lambda: self._overhear(number))

    async def _overhear(self, number: int) -> None:
        """Give talk in a listening channel a turn, if it asks for a person or is confidential."""
        if not (talk := await self._db.read(overheard.unread, number)):
            return
        services, settings = self._services, self._settings
        reading = await services.triage.read(talk.text, overheard=True)
        may_spend = bool(services.model) and await self._db.write(overheard.may_spend, settings, talk)
        confidential = bool(await confidential_in(services, talk.text, may_spend=may_spend))
        wanted = confidential or await needs_turn(services, talk.text, reading, may_spend=may_spend)
        if confidential or reading.intent in CHATTER:  # it may be a post that was over a limit, which no turn has read
            await self._db.write(unseen.drop, talk.key, settings.language)
        await self._db.write(overheard.settle, settings, talk, needs_turn=wanted)

    async def _take_back(self, number: int) -> None:
        """Leave nothing of a wording that was edited or deleted, however far its turn came."""
        if (message := await self._db.write(backlog.take_back, number)) and message.thread_id:
            await roll_back(self._services, message.thread_id, message.earlier_turn_ids)
            await vacuum(self._db, rewrite=False)

    def _begin(self, connection: sa.Connection, number: int) -> tuple[Incoming, list[Budget]] | None:
        """The next message to answer, and the spent budgets that its staff have yet to hear of."""
        if not (incoming := backlog.begin(connection, number)):
            return None
        place = incoming.envelope.place
        return incoming, budget_notices.due(connection, self._settings, place) if self._services.model else []

    async def _announce(self, spent: Sequence[Budget], asked_in: ConversationRef) -> None:
        if platform := self._platforms.get(asked_in.platform):
            for budget in spent:
                await budget_notices.send(self._settings, self._db, platform, asked_in, budget)

    @asynccontextmanager
    async def _start_counted(self, incoming: Incoming) -> AsyncIterator[AsyncExitStack]:
        """A suspect's start counts only if it runs apart. Closing the stack lets the others run."""
        counted = incoming.starts < backlog.SUSPECT_STARTS
        if incoming.starts == FATAL_STARTS - 1:
            await asyncio.sleep(LAST_TRY_SECONDS)
        try:
            async with AsyncExitStack() as isolation:
                if await isolation.enter_async_context(self._isolation.turn(incoming.starts)) and not counted:
                    await retry_during_outage(lambda: self._db.write(backlog.count_start, incoming.number))
                    counted = True
                yield isolation
        except asyncio.CancelledError:  # handed back at shutdown, which is no fault of the message
            if counted:
                with suppress(DatabaseUnavailable):
                    await self._db.write(backlog.count_start, incoming.number, -1)
            raise

    async def _answer_with_retries(self, first: Incoming, isolation: AsyncExitStack) -> None:
        failures = TRIES if first.starts >= FATAL_STARTS else 0
        incoming: Incoming | None = first
        while incoming:
            try:
                if incoming.revision and failures < TRIES:
                    await self._take_back(incoming.number)
                if await self._answer(incoming, failures, isolation):
                    return
            except Lapsed:
                pass
            except progress.WorkflowQueued:
                raise
            except Exception:
                if await reachable(self._db):
                    failures += 1
                    metrics.TURN_FAILURES.inc()
                    log.exception("Try %d at a turn failed.", failures)
                await asyncio.sleep(BACKOFF.delay(failures) if failures else OUTAGE.longest)
            incoming = await retry_during_outage(lambda: self._db.read(backlog.unfinished, first.number))
        await retry_during_outage(lambda: self._take_back(first.number))

    async def _answer(self, incoming: Incoming, failures: int, isolation: AsyncExitStack) -> bool:
        """False when the question was edited or deleted meanwhile."""
        language = detect(incoming.text[:1000], default=self._settings.language)
        platform = self._platforms.get(incoming.envelope.place.platform)
        tries_turn = failures < TRIES
        if platform and tries_turn and incoming.envelope.command:
            incoming = await post_question(self._settings, self._db, self._delivery, platform, incoming, language)
        request = bare_request(self._settings, incoming)
        async with self._working(platform, incoming, request):
            if platform and tries_turn and await instructions.carry_out(self._desk.context, self._services, incoming):
                # No turn has read the thread's talk, so that stays for the next one.
                incoming, reply = replace(incoming, talk=()), Reply(kind="chat", text="")
            elif platform and tries_turn:
                if incoming.envelope.joins and incoming.state is MessageState.WAITING:
                    incoming = await with_earlier_talk(self._db, platform, incoming)
                request, reply = await self._take_turn(platform, incoming, language)
            else:
                reply = await self._give_up(request, language, for_good=failures >= 2 * TRIES)
            await isolation.aclose()  # a platform can keep a post waiting for long
            if not await self._post(incoming, request, reply, language, plainly=failures > TRIES):
                return False
        _report(incoming, reply)
        return True

    def _working(
        self, platform: Platform | None, incoming: Incoming, request: Request
    ) -> AbstractAsyncContextManager[None]:
        envelope = incoming.envelope
        if not platform or not envelope.message_id or request.unprompted or request.draft or incoming.is_ephemeral:
            return nullcontext()
        return platform.working(envelope.place, envelope.message_id)

    async def _take_turn(self, platform: Platform, incoming: Incoming, language: str) -> tuple[Request, Reply]:
        if incoming.state is MessageState.ANSWERED:  # the reply is stored, so nothing need be fetched again
            request = bare_request(self._settings, incoming)
        else:
            request = await build_request(self._services, platform, incoming, language)
        reporter = progress.ProgressMessage(
            self._db, self._delivery, incoming, language, self._settings.workflows_at_once
        )
        report = None if request.unprompted or request.draft else reporter.report
        async with self._services.heartbeat.until_lapse(), reporter.shown():
            return request, await take_turn(self._services, request, progress=report)

    async def _give_up(self, request: Request, language: str, *, for_good: bool) -> Reply:
        """`for_good` when not even a ticket can be opened."""
        if request.place.platform not in self._platforms:
            log.error("This worker has no token for %s. Give every process the same tokens.", request.place.platform)
        if request.unprompted:
            return Reply(kind="declined", level=2, text="")
        if for_good or request.thread_id is None:
            return Reply(kind="declined", level=3, text=say("chat.failed", language), language=language)
        return await give_up(self._services, request)

    async def _post(self, incoming: Incoming, request: Request, reply: Reply, language: str, *, plainly: bool) -> bool:
        """Nobody sees a reply until its question is closed to edits. `plainly` leaves out cards and buttons."""
        if reply.confidential:  # fixed words, which must neither wait for review nor be shown to the reviewers
            request = replace(request, draft=False)
        speaks, remark = bool(reply.text) and not request.draft, ""
        for_staff = reply.text and (reply.ticket or request.draft) and not plainly
        if for_staff and await self._db.write(backlog.settle, incoming):
            remark = await self._desk.tell_staff(request, reply)

        def put(connection: sa.Connection) -> None:
            progress.close(connection, incoming, language)
            if backlog.settle(connection, incoming) and speaks:
                turn = None if plainly else find_turn(connection, request.id)
                outbox.put(
                    connection,
                    request.id,
                    request.place,
                    reply_post(reply, turn.handle if turn else None, remark),
                    thread_id=request.thread_id,
                    response=incoming.response,
                    lifetime=REPLY_LIFETIME,
                )
                if reply.goes_private:
                    again = in_private(incoming)
                    if notice := admit_command(connection, self._settings, again):  # over a limit, it waits
                        outbox.put(connection, f"{again.key}/held", again.envelope.place, notice, lifetime=60)

        finish = partial(backlog.finish, incoming=incoming, spoke=speaks)
        return await self._delivery.deliver_between(request.id, put, finish, patience=PATIENCE)


def _report(incoming: Incoming, reply: Reply) -> None:
    seconds = time.time() - incoming.received_at
    metrics.TURNS.labels(incoming.envelope.place.platform, reply.kind).inc()
    metrics.REPLY_SECONDS.observe(seconds)
    metrics.MODEL_CALLS.inc(reply.model_calls)
    metrics.TOKENS.inc(reply.tokens)
    with about_thread(incoming.thread_id):  # a command has only now got its thread
        log.info("Finished a turn: %s, level %d, in %d ms.", reply.kind, reply.level, seconds * 1000)
