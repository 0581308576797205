"""Carrying tickets to a help desk and its replies back, once each.

Before every write the desk is read, for what an earlier try may have left. The try is recorded before it is made, and
one whose outcome is unknown gets time to show.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import TypeVar

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.retry import Backoff
from agent.knowledge.connectors.services.api import ApiError, Outage
from agent.messages import say
from agent.settings.desk import DeskSettings
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.locks import Heartbeat, Lapsed
from agent.support.helpdesks import HelpDesk, Note, Remote, records
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.store import NoSuchTicket, Screen, Ticket
from agent.text.plain import one_line, storable

log = logging.getLogger(__name__)

T = TypeVar("T")

AT_ONCE = 4
BATCH = 100
REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)


class Unsettled(Exception):
    """An earlier write may yet show."""


class Courier:
    """Any number of workers may have one. `introduce` looks up the asker's name and the thread's link."""

    def __init__(
        self,
        desk: HelpDesk,
        settings: DeskSettings,
        db: Database,
        heartbeat: Heartbeat,
        platforms: Collection[str],
        introduce: Callable[[Ticket], Awaitable[None]],
        withholds: Screen | None = None,
    ) -> None:
        self._desk, self._settings, self._db, self._heartbeat = desk, settings, db, heartbeat
        self._platforms, self._introduce, self._withholds = platforms, introduce, withholds
        self._backoff = Backoff(settings.helpdesk_poll_seconds / 4, settings.helpdesk_poll_seconds * 8)
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._failing: dict[int, tuple[int, float]] = {}
        self._poll_at, self._poll_problem = 0.0, ""

    async def round(self, now: float) -> None:
        """Send what is due, and fetch what changed if it is time to ask."""
        due = await self._db.read(records.watched, only_due=True)
        if now >= self._poll_at:
            self._poll_at = now + self._settings.helpdesk_poll_seconds
            due += await self._changed()
        numbers = dict.fromkeys(ticket.number for ticket in due if ticket.place.platform in self._platforms)
        async with asyncio.TaskGroup() as group:
            for number in numbers:
                if now >= self._failing.get(number, (0, 0.0))[1]:
                    group.create_task(self._try(number, now))

    async def _changed(self) -> list[Ticket]:
        filed = [one for one in await self._db.read(records.watched) if one.desk_link and self._is_filed(one)]
        versions: dict[str, str] = {}
        try:
            for start in range(0, len(filed), BATCH):
                versions |= await self._desk.versions(filed[start : start + BATCH])
        except FootnoteError as error:
            if str(error) != self._poll_problem:
                log.warning("The help desk's replies cannot be fetched for now: %s", error)
            self._poll_problem = str(error)
            return []
        self._poll_problem = ""
        same = {one.number for one in filed if one.desk_version and versions.get(one.desk_id) == one.desk_version}
        return [one for one in filed if one.desk_problem or one.number not in same]

    async def _try(self, number: int, now: float) -> None:
        try:
            async with self._slots, self._heartbeat.until_lapse(), self._heartbeat.lock(f"helpdesk:{number}"):
                known, problem = (await self._ticket(number)).desk_problem, ""
                try:
                    await self._exchange(number)
                except (Unsettled, NoSuchTicket, DatabaseUnavailable, Lapsed):
                    raise
                except Exception as error:
                    is_known = isinstance(error, FootnoteError)
                    problem = storable(str(error)) if is_known else f"It failed unexpectedly ({type(error).__name__})."
                    if problem != known:
                        log.warning("Ticket %d waits for the help desk: %s", number, problem, exc_info=not is_known)
                if problem or known:
                    await self._db.write(records.note_problem, number, problem)
        except Unsettled:
            self._failing[number] = (1, now + self._backoff.first)
            return
        except (NoSuchTicket, DatabaseUnavailable, Lapsed):
            problem = ""
        failures = self._failing.pop(number, (0, 0.0))[0] + 1
        if problem:
            self._failing[number] = (failures, now + self._backoff.delay(failures))

    async def _exchange(self, number: int, *, is_follow_up: bool = False) -> None:
        ticket = await self._ticket(number)
        if not self._is_filed(ticket) and not await self._file(ticket):
            await self._db.write(_sent, number, await self._db.read(timeline.due_for_desk, number))
            return
        ticket = await self._ticket(number)
        remote = await self._desk.read(ticket)
        cardless = self._settings.staff_channel_for(ticket.place) is None
        await self._db.write(records.take_news, number, remote, self._desk.title, offer_there=cardless)
        if await self._send(number, remote):
            return
        if is_follow_up:  # a rule there closes whatever arrives, so more of them would never end
            log.warning("Ticket %d and its follow-up were closed at the help desk, so its messages stay here.", number)
            await self._db.write(_sent, number, await self._db.read(timeline.due_for_desk, number))
        else:
            await self._db.write(tickets.send_to_desk, number)
            await self._exchange(number, is_follow_up=True)

    async def _file(self, ticket: Ticket) -> bool:
        """False for a ticket that was resolved before the desk got it."""
        if not (filed := await self._desk.find(ticket)):
            self._settle(ticket)
            if ticket.state == "resolved":
                return False
            await self._introduce(ticket)
            ticket = await self._ticket(ticket.number)
            text = records.description(ticket, self._settings.language)
            subject = one_line(ticket.question, 120) or ticket.desk_ref
            filed = await self._write(ticket, partial(self._desk.create, ticket, subject, text))
        there = {"desk_site": self._desk.site, "desk_id": filed.id, "desk_link": filed.link, "desk_solved": False}
        await self._update(ticket.number, desk_unsure_at=None, desk_version="", **there)
        return True

    async def _send(self, number: int, remote: Remote) -> bool:
        """In order. False when the ticket is open here and cannot be reopened there."""
        marks, solved = set(map(records.mark_of, remote.comments)), remote.solved
        for event in await self._db.read(timeline.due_for_desk, number):
            ticket = await self._ticket(number)
            if self._withholds and await self._withholds(ticket, event):
                continue
            note, is_resolved = records.note_of(ticket, event, self._settings.language), ticket.state == "resolved"
            if note and note.mark not in marks:
                self._settle(ticket)
                if solved != is_resolved and not records.is_offer(event) and (solved or event.kind == "resolved"):
                    if not remote.closed and await self._set_solved(ticket, is_resolved):
                        solved = is_resolved
                    elif solved:
                        return False
                if not remote.closed:
                    await self._comment(ticket, remote, note)
            await self._db.write(_sent, number, [event], desk_version=records.CLOSED if remote.closed else "")
        return True

    async def _comment(self, ticket: Ticket, remote: Remote, note: Note) -> None:
        """Words that the desk will never take must not hold up later ones. If it refuses a notice too, all wait."""
        try:
            await self._write(ticket, partial(self._desk.comment, ticket, remote, note))
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
            notice = say("helpdesk.refused", self._settings.language, number=ticket.number)
            note = replace(note, text=f"{note.mark}\n{notice}")
            await self._write(ticket, partial(self._desk.comment, ticket, remote, note))

    async def _set_solved(self, ticket: Ticket, solved: bool) -> bool:
        """False when the desk's own rules forbid it."""
        try:
            await self._desk.set_solved(ticket, solved)
        except ApiError as error:
            if error.status not in REFUSALS:
                raise
            log.warning("Ticket %d keeps its state at the help desk: %s", ticket.number, error)
            return False
        await self._update(ticket.number, desk_solved=solved)
        return True

    def _settle(self, ticket: Ticket) -> None:
        if ticket.desk_unsure_at and time.time() < ticket.desk_unsure_at + self._desk.settle_seconds:
            raise Unsettled

    async def _write(self, ticket: Ticket, write: Callable[[], Awaitable[T]]) -> T:
        await self._update(ticket.number, desk_unsure_at=time.time())
        if not self._heartbeat.fresh:  # another worker may have the ticket by now
            raise Unsettled
        try:
            return await write()
        except FootnoteError as error:
            if not isinstance(error, Outage):  # it was refused, so nothing is stored there
                await self._update(ticket.number, desk_unsure_at=None)
            raise

    def _is_filed(self, ticket: Ticket) -> bool:
        """At another site, the same id would be somebody else's ticket."""
        return ticket.desk_site == self._desk.site

    async def _ticket(self, number: int) -> Ticket:
        return await self._db.read(tickets.get_ticket, number)

    async def _update(self, number: int, **values: object) -> None:
        await self._db.write(_sent, number, [], **values)


def _sent(connection: sa.Connection, /, number: int, events: list[timeline.TicketEvent], **values: object) -> None:
    """Raises `NoSuchTicket` once the ticket is erased, so that no more of it is sent."""
    tickets.lock_ticket(connection, number)
    timeline.set_due_for_desk(connection, events, False)
    if values := values | ({"desk_unsure_at": None} if events else {}):
        tickets.update_ticket(connection, number, **values)
