"""Talk in a listening channel gets no turn, unless a worker finds that it asks for a person."""

import time
from dataclasses import replace

import sqlalchemy as sa

from agent.conversations.threads import find_thread, set_muted
from agent.limits.allowances import pseudonym
from agent.limits.questions import count_question
from agent.settings.inbox import InboxSettings
from agent.storage.database import serialise
from agent.storage.tables.turns import inbox as rows
from bot.inbox import store as inbox
from bot.inbox.store import Incoming, MessageState

_UNREAD = (rows.c.state == MessageState.HEARD) & rows.c.job.is_not(None)


def store(connection: sa.Connection, talk: Incoming) -> None:
    """With a job, in one lane for each person, so that nobody's talk fills a worker."""
    talk = replace(talk, state=MessageState.HEARD, long=False, envelope=replace(talk.envelope, unprompted=True))
    inbox.store(connection, talk, f"talk:{pseudonym(talk.envelope.author.key)}")


def unread(connection: sa.Connection, number: int) -> Incoming | None:
    row = connection.execute(rows.select().where(rows.c.number == number, _UNREAD)).first()
    return inbox.from_row(row) if row else None


def may_spend(connection: sa.Connection, settings: InboxSettings, talk: Incoming) -> bool:
    """A model's reading counts against the hourly limits on talk."""
    author, place = talk.envelope.author.key, talk.envelope.place
    return not count_question(connection, settings, author, place, time.time(), unprompted=True)


def settle(connection: sa.Connection, settings: InboxSettings, talk: Incoming, *, needs_turn: bool) -> None:
    envelope = talk.envelope
    serialise(connection, envelope.place.key)
    if not connection.execute(rows.update().where(rows.c.number == talk.number, _UNREAD).values(job=None)).rowcount:
        return
    if not needs_turn:  # what was said in a thread that the bot is not in is not kept
        connection.execute(rows.delete().filter_by(number=talk.number, thread_id=None))
        return
    joins = not find_thread(connection, envelope.place)
    talk = replace(talk, thread_id=(thread_id := inbox.conversation(connection, settings, envelope)))
    if joins:
        set_muted(connection, thread_id, True)
    inbox.update(connection, talk.number, thread_id=thread_id, envelope=inbox.to_json(replace(envelope, joins=joins)))
    if count_question(connection, settings, envelope.author.key, envelope.place, time.time()):
        inbox.update(connection, talk.number, state=MessageState.HELD)
    else:
        inbox.give_job(connection, talk.number, inbox.lane_for(connection, settings, talk), state=MessageState.WAITING)
