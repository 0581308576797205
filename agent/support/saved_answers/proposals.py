"""Drafts that no ticket led to: from a message that staff picked, an accepted reply, or a channel's past."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from agent.conversations.threads import thread_to_file_under
from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.storage.database import insert_new
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads
from agent.storage.tables.support import answer_drafts, proposal_keys, staff_answers
from agent.support.saved_answers.drafts import AnswerDraft, audience_in, verbatim
from agent.support.tickets.store import lock_desk
from agent.text.plain import storable
from agent.text.secrets import mask


@dataclass(frozen=True, slots=True)
class Proposal:
    place: ConversationRef
    question: str
    text: str
    asker: str
    author: Actor
    link: str | None = None
    private: bool = False
    secluded: bool = False
    """Fewer people can read the thread than its channel."""


def propose(
    connection: sa.Connection, proposal: Proposal, key: str | None = None, *, listed: bool = True
) -> AnswerDraft | None:
    """None when that key was proposed before, whatever became of it. By default a thread is proposed once.

    Nothing is proposed from a confidential thread.
    """
    lock_desk(connection)
    place = proposal.place
    if is_confidential(connection, place) or not note_key(connection, key or place.key):
        return None
    entry = verbatim(mask(storable(proposal.question)), [storable(proposal.text)])
    row = answer_drafts.insert().values(
        thread_id=thread_to_file_under(connection, place, proposal.asker, private=proposal.private),
        place=place.key,
        question=entry.question,
        text=entry.text,
        asker=proposal.asker,
        person=proposal.author.key,
        author=proposal.author.key,
        author_name=storable(proposal.author.name),
        link=proposal.link,
        collection=audience_in(place, proposal.asker, private=proposal.private, secluded=proposal.secluded),
        state="pending" if listed else "unlisted",
        created_at=time.time(),
    )
    return AnswerDraft(**connection.execute(row.returning(answer_drafts)).mappings().one())


def note_key(connection: sa.Connection, key: str) -> bool:
    """False when it was noted before."""
    return insert_new(connection, proposal_keys, digest=_digest(key)) is not None


def is_confidential(connection: sa.Connection, place: ConversationRef) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(threads.c.place == place.key, ~NOT_CONFIDENTIAL))))


def is_dealt_with(connection: sa.Connection, place: ConversationRef, key: str) -> bool:
    """The thread or that key was noted, or the thread has led to a draft or a saved answer in some other way."""
    ours = sa.select(threads.c.id).filter_by(place=place.key)
    found = sa.or_(
        sa.exists().where(proposal_keys.c.digest.in_(map(_digest, (place.key, key)))),
        sa.exists().where(answer_drafts.c.thread_id.in_(ours), answer_drafts.c.state != "unlisted"),
        sa.exists().where(staff_answers.c.place == place.key),
    )
    return bool(connection.scalar(sa.select(found))) or is_confidential(connection, place)


def waiting(*where: sa.ColumnElement[bool]) -> sa.Select[*tuple[Any, ...]]:
    """Newest first. A condition may name the columns of `threads`."""
    pending = answer_drafts.c.ticket.is_(None) & (answer_drafts.c.state == "pending")
    return sa.select(answer_drafts).join(threads).where(pending, *where).order_by(answer_drafts.c.number.desc())


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
