import uuid

import pytest

from agent.conversations.stored_turns import find_turn
from agent.conversations.threads import thread_for
from agent.conversations.turn_store import store_turn
from agent.core.reply import Reply
from agent.core.request import ALL_COLLECTIONS, ConversationRef, Request
from agent.core.route import Route
from agent.support.tickets.opening import open_ticket


async def new_request(db, text, thread, channel="C1"):
    place = ConversationRef("slack", "T1", channel, thread)
    thread_id = await db.write(thread_for, place, "slack:T1:U1", private=False)
    return Request(uuid.uuid4().hex, text, thread_id, place, "slack:T1:U1", collections=ALL_COLLECTIONS)


@pytest.fixture
def asked(db):
    return lambda text="Why was I debited twice?", thread="1", **where: new_request(db, text, thread, **where)


@pytest.fixture
def escalate(db):
    async def run(request, reason="no_answer"):
        facts = {"summary": "", "steps": ["Searched the documents"], "nearest": [], "language": "en"}
        return await db.write(open_ticket, request, question=request.text, reason=reason, **facts)

    return run


@pytest.fixture
def answered(db, asked):
    async def run(confidence=0.55, thread="1", **reply):
        request = await asked(thread=thread)
        reply = Reply(**{"kind": "answer", "text": "Press Close. [1]", "confidence": confidence} | reply)
        await db.write(store_turn, request, reply, route=Route.QUESTION, gap=False, trace=[{"event": reply.text}])
        return await db.read(find_turn, request.id)

    return run
