"""Taking words out of the tables. Each function reports what went, so that the posts which showed it can follow."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn, redact, turns_of
from agent.conversations.threads import request_stop
from agent.core.route import REPEATING_ROUTES, WORKFLOW_ROUTES, Route
from agent.erasure.finding import UNANSWERED, User, is_theirs_alone, tables_of_askers
from agent.messages import say
from agent.storage.tables.console import console_changes, console_sessions
from agent.storage.tables.conversations import attachments, threads, turns
from agent.storage.tables.knowledge import sources
from agent.storage.tables.support import (
    answer_drafts,
    evidence_changes,
    ratings,
    staff_answers,
    ticket_events,
    tickets,
    trial_drafts,
    withdrawals,
)
from agent.storage.tables.turns import inbox
from agent.support.saved_answers import store as answer_store
from agent.support.tickets.store import update_ticket
from agent.support.tickets.timeline import ASKING_KINDS

SEQUELS: dict[str, str] = {Route.RESEARCH_PLAN: Route.RESEARCH, Route.PERSONA: Route.PERSONA}
"""Anybody can give the go-ahead to another's plan, or revise their persona."""


@dataclass
class Erased:
    """Ids and numbers of what was erased."""

    thread_id: str | None = None
    whole: bool = False
    messages: set[str] = field(default_factory=set)
    """Inbox keys and turn ids."""
    harmless: set[str] = field(default_factory=set)
    """The turns among them whose replies show only what the documents say."""
    replies: set[str] = field(default_factory=set)
    """Other people's turns, which lose only their replies."""
    tickets: set[int] = field(default_factory=set)
    reworded_tickets: set[int] = field(default_factory=set)
    events: set[int] = field(default_factory=set)
    drafts: set[int] = field(default_factory=set)
    changes: set[int] = field(default_factory=set)
    answers: Sequence[answer_store.SavedAnswer] = ()
    marks: int = 0
    """Ratings, and the names on what somebody did as staff."""


def unstarted_messages(connection: sa.Connection, messages: sa.ColumnElement[bool]) -> tuple[list[str], int]:
    """Drop those that no worker has begun, and stop their workflows. Gives all their jobs, and how many went."""
    jobs = list(connection.scalars(sa.select(inbox.c.job).where(messages, inbox.c.job.is_not(None))))
    running = sa.select(inbox.c.thread_id).where(messages, UNANSWERED, inbox.c.long, inbox.c.starts > 0)
    for thread_id in connection.scalars(running).all():
        request_stop(connection, thread_id)
    return jobs, connection.execute(inbox.delete().where(messages, UNANSWERED, inbox.c.starts == 0)).rowcount


def delete_thread(connection: sa.Connection, thread_id: str | None) -> None:
    connection.execute(threads.delete().filter_by(id=thread_id))


def whole_thread(connection: sa.Connection, thread_id: str) -> Erased:
    """Its rows follow the thread's own, which the caller deletes once the posts are dealt with."""
    harmless = {turn.id for turn in turns_of(connection, thread_id) if _is_harmless(turn)}
    return Erased(thread_id, whole=True, harmless=harmless)


def user_in_thread(connection: sa.Connection, thread_id: str, user: User, language: str) -> Erased:
    """The conversation goes on for the others, without whatever repeats this person. Their own goes whole."""
    if is_theirs_alone(connection, thread_id, user):
        return whole_thread(connection, thread_id)

    def theirs_here(table: sa.Table, person: str = "asker") -> sa.ColumnElement[bool]:
        return (table.c.thread_id == thread_id) & user.is_(table.c[person])

    erased = Erased(thread_id)
    theirs = {turn.id for turn in turns_of(connection, thread_id, user.is_(turns.c.asker))}
    had_files = connection.scalar(sa.select(sa.exists().where(theirs_here(attachments))))
    sequel = None
    for turn in turns_of(connection, thread_id):
        quotes_a_file = had_files and any(cited.origin == "attachment" for cited in turn.reply.citations)
        goes_on = turn.route == sequel
        if turn.route in WORKFLOW_ROUTES:
            sequel = SEQUELS.get(turn.route) if turn.id in theirs or goes_on else None
        if turn.id in theirs or quotes_a_file or goes_on or turn.route in REPEATING_ROUTES or not turn.question:
            erased.messages.add(turn.id)
            if _is_harmless(turn):
                erased.harmless.add(turn.id)
    firsts = (
        sa.select(sa.func.min(turns.c.created_at)).where(theirs_here(turns)),
        sa.select(sa.func.min(inbox.c.received_at)).where(theirs_here(inbox)),
    )
    since = min(filter(None, map(connection.scalar, firsts)), default=0.0)
    _drop_turns(connection, erased)
    _blank_model_text(connection, erased, since, language)

    own_tickets = sa.select(tickets.c.number).where(theirs_here(tickets))
    events = theirs_here(ticket_events, "person") | ticket_events.c.ticket.in_(own_tickets)
    erased.drafts = _delete(connection, answer_drafts.c.number, answer_drafts.c.thread_id == thread_id)
    erased.events = _delete(connection, ticket_events.c.id, events)
    erased.tickets = _delete(connection, tickets.c.number, theirs_here(tickets))
    erased.messages |= _delete(connection, inbox.c.key, theirs_here(inbox))
    for table in tables_of_askers():
        connection.execute(table.delete().where(theirs_here(table)))
    connection.execute(threads.update().where(threads.c.id == thread_id, user.is_(threads.c.asker)).values(asker=""))
    _clear_traces(connection, erased)
    _reword_tickets(connection, erased, language)
    return erased


def quotes_in_thread(connection: sa.Connection, thread_id: str, documents: Collection[str]) -> Erased:
    """The replies that quoted these saved answers, whose titles are somebody's questions."""
    erased = Erased(thread_id)
    for turn in turns_of(connection, thread_id):
        cites = any(cited.origin == "staff" and cited.document in documents for cited in turn.reply.citations)
        if cites or (erased.messages and turn.route in REPEATING_ROUTES):
            erased.messages.add(turn.id)
    _drop_turns(connection, erased)
    _clear_traces(connection, erased)
    return erased


def saved_answers(connection: sa.Connection, answers: Sequence[answer_store.SavedAnswer]) -> Erased:
    numbers = staff_answers.c.number.in_([answer.number for answer in answers])
    still_saved = answer_store.find_answers(connection, numbers)
    return Erased(answers=[answer_store.remove(connection, answer.number) for answer in still_saved])


def traces(connection: sa.Connection, turn_ids: Sequence[str]) -> None:
    connection.execute(turns.update().where(turns.c.id.in_(turn_ids)).values(trace=[]))


def user_elsewhere(connection: sa.Connection, user: User, language: str) -> Erased:
    """What is left once their conversations are dealt with: commands that have no thread yet, ratings and names."""
    erased, somebody = Erased(), say("privacy.somebody", language)
    erased.messages = _delete(connection, inbox.c.key, inbox.c.thread_id.is_(None) & user.is_(inbox.c.asker))
    erased.events = _delete(connection, ticket_events.c.id, user.is_(ticket_events.c.person))
    collection = sources.c.collection
    personal = collection.startswith("person:") & user.matches(sa.func.replace(collection, "person:", ""))
    statements = (
        ratings.delete().where(user.is_(ratings.c.rater)),
        tickets.update().where(user.is_(tickets.c.owner)).values(owner=None, owner_name=somebody, card_stale=True),
        trial_drafts.update().where(user.is_(trial_drafts.c.decided_by)).values(decided_by=None, decided_name=somebody),
        withdrawals.update().where(user.is_(withdrawals.c.person)).values(person=None, name=somebody),
        console_changes.update().where(user.is_(console_changes.c.person)).values(person=None, name=somebody),
        console_sessions.delete().where(user.is_(console_sessions.c.person)),
        sources.delete().where(sources.c.name == answer_store.SOURCE, personal),
    )
    erased.marks = sum(connection.execute(statement).rowcount for statement in statements)
    return erased


def _is_harmless(turn: StoredTurn) -> bool:
    published = all(cited.origin in ("docs", "web", "catalogue") for cited in turn.reply.citations)
    has_remarks = turn.reply.mode == "written" and (turn.reply.kind != "answer" or turn.reply.level > 1)
    plain = turn.reply.kind in ("answer", "known_error", "chat", "clarify", "declined") and not has_remarks
    repeats = turn.route in (*REPEATING_ROUTES, *WORKFLOW_ROUTES) or turn.reply.note  # a note names files and codes
    return plain and published and not repeats


def _blank_model_text(connection: sa.Connection, erased: Erased, since: float, language: str) -> None:
    """The chat model reads the whole thread, so its own words to anybody may repeat what this person had said."""
    talk = turns.c.kind.in_(("chat", "clarify", "declined", "escalation"))
    for turn in turns_of(connection, erased.thread_id, talk, turns.c.created_at >= since):
        if turn.reply.mode == "written":
            redact(connection, turn.id, turn.reply.model_copy(update={"text": say("privacy.blank", language)}))
            erased.replies.add(turn.id)


def _drop_turns(connection: sa.Connection, erased: Erased) -> None:
    erased.changes = _delete(connection, evidence_changes.c.number, evidence_changes.c.turn_id.in_(erased.messages))
    connection.execute(turns.delete().where(turns.c.id.in_(erased.messages)))


def _clear_traces(connection: sa.Connection, erased: Erased) -> None:
    """Searches draw on the whole conversation, so the record of any of them may hold anybody's words."""
    for turn in turns_of(connection, erased.thread_id):
        redact(connection, turn.id, turn.reply.model_copy(update={"steps": ()}))
    connection.execute(
        tickets.update().filter_by(thread_id=erased.thread_id).values(summary="", steps=[], card_stale=True)
    )


def _reword_tickets(connection: sa.Connection, erased: Erased, language: str) -> None:
    """One person can hand over another's question. A ticket keeps only the lines that those who remain wrote."""
    written = "\n".join(turn.question for turn in turns_of(connection, erased.thread_id))

    def kept(text: str) -> str:
        lines = "\n".join(line for line in text.split("\n") if line in written)
        return lines if lines.strip() or not text else say("privacy.blank", language)

    for ticket in connection.execute(tickets.select().filter_by(thread_id=erased.thread_id)).all():
        if (question := kept(ticket.question)) != ticket.question:
            update_ticket(connection, ticket.number, question=question, embedder=None, vector=None)
            erased.reworded_tickets.add(ticket.number)
    questions = ticket_events.select().where(ticket_events.c.kind.in_(ASKING_KINDS))
    for event in connection.execute(questions.filter_by(thread_id=erased.thread_id)).all():
        if kept(event.text) != event.text or (event.kind == "opened" and event.ticket in erased.reworded_tickets):
            connection.execute(ticket_events.update().filter_by(id=event.id).values(text=kept(event.text)))
            erased.events.add(event.id)


def _delete(connection: sa.Connection, key: sa.Column[Any], where: sa.ColumnElement[bool]) -> set[Any]:
    return set(connection.scalars(key.table.delete().where(where).returning(key)))
