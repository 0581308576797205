"""Opening a ticket. A thread has at most one open, besides one for each confidential topic."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from agent.core.identity import Actor, same_person
from agent.core.reply import Page
from agent.core.request import Request
from agent.storage.tables.conversations import turns
from agent.storage.tables.support import ticket_events, tickets
from agent.support.tickets.store import (
    CARD_QUESTION_CHARS,
    HAS_CARD,
    Priority,
    Reason,
    Ticket,
    latest_ticket,
    live_ticket,
    lock_desk,
    mark_reopened,
    send_to_desk,
    update_ticket,
)
from agent.support.tickets.timeline import add_event, find_event
from agent.text.plain import storable

_URGENT = re.compile(
    r"(?<!not )(?<!non-)(?<!pas )\b(?:urgent(?:e|ly)?|urgence|emergency|outage|data loss|breach|hacked|en panne"
    r"|(?:prod|production|site|service|system|everything) (?:is |went )?down)\b|긴급|장애",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Opened:
    number: int
    existing: bool
    """The thread already had this ticket open, and the request was added to it."""


def priority_of(question: str, reason: Reason) -> Priority:
    return "high" if reason == "code" or _URGENT.search(question) else "normal"


def open_ticket(
    connection: sa.Connection,
    request: Request,
    *,
    question: str,
    summary: str,
    steps: Sequence[str],
    nearest: Sequence[Page],
    reason: Reason,
    language: str,
    for_desk: bool = False,
    urgent: bool = False,
    evidence: Sequence[str] = (),
) -> Opened:
    """Open a ticket, add to the thread's open one, or reopen the one just resolved. Safe to repeat.

    The request's place gives the topic. A confidential one never joins a ticket that other people read.
    """
    if request.thread_id is None:
        raise ValueError("A question that stands alone cannot have a ticket.")
    lock_desk(connection)
    if (done := find_event(connection, request.id)) and done.kind != "said":
        return Opened(done.ticket, existing=done.kind == "added")
    if done:  # the message was noted on the ticket as it came in, and its key is needed for the hand-over
        connection.execute(ticket_events.update().filter_by(id=done.id).values(key=f"{done.key}:said"))

    asker, question = Actor(request.user), storable(question)
    place, priority = request.place, "high" if urgent else priority_of(question, reason)
    latest = latest_ticket(connection, request.thread_id, place)
    if live := live_ticket(connection, request.thread_id, place):
        news = "" if question == live.question else question
        if for_desk and not live.desk_ref:
            send_to_desk(connection, live.number)
        is_new = not (done and live.desk_ref and same_person(done.person, live.asker))
        add_event(
            connection, live.number, "added", asker, key=request.id, text=news, unsent=bool(news), for_desk=is_new
        )
        if priority == "high":
            update_ticket(connection, live.number, priority="high", card_stale=True)
        return Opened(live.number, existing=True)
    if latest and _is_same_issue(connection, latest, question, reason):
        news = "" if question == latest.question else question
        if for_desk and not latest.desk_ref:
            send_to_desk(connection, latest.number)
        mark_reopened(connection, latest.number, asker, key=request.id, text=news)
        return Opened(latest.number, existing=False)

    now = time.time()
    number: int = connection.execute(
        tickets.insert().returning(tickets.c.number),
        {
            "thread_id": request.thread_id,
            "place": request.place.key,
            "asker": request.user,
            "private": request.private,
            "language": language,
            "question": question,
            "summary": storable(summary),
            "steps": [storable(step) for step in steps],
            "nearest": [page.model_dump() for page in nearest],
            "reason": reason,
            "priority": priority,
            "topic": place.topic,
            "confidential": place.confidential,
            "evidence": list(evidence),
            "state": "open",
            "created_at": now,
            "opened_at": now,
        },
    ).scalar_one()
    if for_desk:
        send_to_desk(connection, number)
    goes_beneath = len(question) > CARD_QUESTION_CHARS or bool(place.topic)  # a topic may have somebody to ping
    add_event(connection, number, "opened", asker, key=request.id, unsent=goes_beneath)
    return Opened(number, existing=False)


def delete_unseen(connection: sa.Connection, turn_id: str) -> None:
    """Take back what a turn added to a ticket, and the one that it opened unless staff may have seen it."""
    lock_desk(connection)
    connection.execute(ticket_events.delete().filter_by(key=turn_id, kind="added"))
    is_the_turns = ticket_events.c.kind != "said"  # the message itself follows its edits, and may wait for a help desk
    connection.execute(ticket_events.update().filter_by(key=turn_id).where(is_the_turns).values(text=""))
    opened = sa.select(ticket_events.c.ticket).filter_by(key=turn_id, kind="opened")
    unfiled = tickets.c.desk_id == "", tickets.c.desk_unsure_at.is_(None)
    connection.execute(tickets.delete().where(tickets.c.number.in_(opened), ~HAS_CARD, *unfiled))


def _is_same_issue(connection: sa.Connection, resolved: Ticket, question: str, reason: Reason) -> bool:
    """The same question again, or a call for a person before anything else was asked."""
    if question == resolved.question:
        return True
    asked_since = sa.exists().where(
        turns.c.thread_id == resolved.thread_id, turns.c.created_at > resolved.resolved_at, turns.c.kind != "chat"
    )
    return reason in ("asked", "not_helped") and not connection.scalar(sa.select(asked_since))
