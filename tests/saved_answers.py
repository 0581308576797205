"""Making a saved answer the way that staff do."""

import uuid

import sqlalchemy as sa

from agent.conversations.threads import terminal_place, thread_for
from agent.core.identity import Actor
from agent.core.request import ALL_COLLECTIONS, Request
from agent.settings import Settings
from agent.support import actions
from agent.support.saved_answers.store import SavedAnswer
from agent.support.tickets.opening import open_ticket

STAFF = Actor("terminal", "Staff")


def save_answer(connection: sa.Connection, settings: Settings, question: str, answer: str) -> SavedAnswer:
    place = terminal_place(key := uuid.uuid4().hex)
    thread_id = thread_for(connection, place, "terminal", private=False)
    request = Request(key, question, thread_id, place, collections=ALL_COLLECTIONS)
    opened = open_ticket(
        connection, request, question=question, summary="", steps=(), nearest=(), reason="no_answer", language="en"
    )
    actions.reply(connection, opened.number, STAFF, answer)
    return actions.resolve_and_save(connection, settings, opened.number, STAFF, secluded=False)
