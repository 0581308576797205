"""The draft of an answer that waits for staff to save, edit or discard it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.core.identity import Actor, same_person
from agent.core.request import ConversationRef
from agent.knowledge.access import own_collection, personal_collection, thread_collection
from agent.storage.tables.support import answer_drafts
from agent.support.tickets.store import Ticket, lock_desk, take_due_draft
from agent.support.tickets.timeline import TicketEvent, events_of
from agent.text.plain import one_line, storable
from agent.text.secrets import mask

QUESTION_CHARS = 200
UNDECIDED = ("pending", "unlisted")


@dataclass(frozen=True, slots=True)
class FaqEntry:
    question: str
    text: str


@dataclass(frozen=True, slots=True)
class AnswerDraft:
    number: int
    ticket: int | None
    thread_id: str
    place: str
    asker: str
    person: str
    """Who wrote a proposal's first words. An edit changes the author, and `forget` must still find it."""
    link: str | None
    question: str
    text: str
    """Empty when staff wrote nothing that the bot could see."""
    author: str
    author_name: str
    collection: str
    state: Literal["pending", "unlisted", "saved", "discarded"]
    """An unlisted one waits in a form or a thread, and is not among the proposals."""
    created_at: float


def verbatim(question: str, replies: Sequence[str]) -> FaqEntry:
    return FaqEntry(one_line(question, QUESTION_CHARS), mask("\n\n".join(replies)).strip())


def audience_of(ticket: Ticket, *, secluded: bool) -> str:
    return audience_in(ticket.place, ticket.asker, private=ticket.private, secluded=secluded)


def audience_in(place: ConversationRef, asker: str, *, private: bool, secluded: bool) -> str:
    """The collection that only those who could read the thread can read."""
    if private:
        return personal_collection(asker)
    return thread_collection(place) if secluded else own_collection(place)


def replies_to(connection: sa.Connection, ticket: Ticket) -> list[TicketEvent]:
    """What may be an answer, since the ticket was last opened. Whether a `said` came from staff is yet to be asked."""
    answered_own = same_person(ticket.asker, ticket.owner or "")
    return [
        event
        for event in events_of(connection, ticket.number)
        if event.text.strip() and event.created_at >= ticket.opened_at
        if event.kind == "answered"
        or (event.kind == "said" and (answered_own or not same_person(event.person, ticket.asker)))
    ]


def author_of(replies: Sequence[TicketEvent], names: dict[str, str]) -> Actor:
    """Named for all who replied, and keyed by the one who wrote most."""
    written: Counter[str] = Counter()
    for reply in replies:
        written[reply.person] += len(reply.text)
    people = [person for person, _ in written.most_common()]
    return Actor(people[0], ", ".join(names[person] for person in people))


def add_draft(
    connection: sa.Connection, ticket: Ticket, entry: FaqEntry, by: Actor, collection: str
) -> AnswerDraft | None:
    """None unless the ticket still waits for one."""
    if not take_due_draft(connection, ticket):
        return None
    row = answer_drafts.insert().values(
        ticket=ticket.number,
        thread_id=ticket.thread_id,
        place=ticket.place.key,
        asker=ticket.asker,
        question=storable(entry.question),
        text=storable(entry.text),
        author=by.key,
        author_name=storable(by.name),
        collection=collection,
        state="pending",
        created_at=time.time(),
    )
    return AnswerDraft(**connection.execute(row.returning(answer_drafts)).mappings().one())


def find_draft(connection: sa.Connection, number: int) -> AnswerDraft | None:
    row = connection.execute(sa.select(answer_drafts).filter_by(number=number)).mappings().first()
    return AnswerDraft(**row) if row else None


def change_draft(connection: sa.Connection, number: int, **values: str) -> AnswerDraft | None:
    """None when it was already saved or discarded."""
    lock_desk(connection)
    change = (
        answer_drafts.update().filter_by(number=number).where(answer_drafts.c.state.in_(UNDECIDED)).values(**values)
    )
    row = connection.execute(change.returning(answer_drafts)).mappings().first()
    return AnswerDraft(**row) if row else None
