"""The questions that people asked in the open, ready to be asked again."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn, turns_of
from agent.core.reply import Citation
from agent.core.request import ChatMessage, Request
from agent.core.route import Route
from agent.retrieval.query import MESSAGES, is_follow_up
from agent.storage.database import Database
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads, turns
from agent.text.terms import words

ASKING = (Route.QUESTION, Route.CODE, Route.VAGUE, Route.OFF_TOPIC)


@dataclass
class Asked:
    request: Request
    count: int = 0
    cited: list[Citation] = field(default_factory=list)
    """By the replies that people got."""
    drew_on: set[str] = field(default_factory=set)
    """The collections cited by those replies, and by the ones that it follows."""


async def asked_openly(
    db: Database, last: int, request_for: Callable[[StoredTurn, tuple[ChatMessage, ...]], Awaitable[Request | None]]
) -> list[Asked]:
    """The most asked first. `request_for` gives the asker's access, or None where the place is not known to be open."""
    groups: dict[object, Asked] = {}
    for turn, earlier in await db.read(_latest, last):
        if request := await request_for(turn, _said(earlier)):
            group = groups.setdefault(_likeness(request), Asked(request))
            group.count += 1
            group.cited += turn.reply.citations if turn.reply.kind == "answer" else ()
            answers = (one.reply for one in (*earlier, turn) if one.reply.kind == "answer")
            group.drew_on |= {each.collection for reply in answers for each in reply.citations}
    return sorted(groups.values(), key=lambda group: -group.count)


def _likeness(request: Request) -> object:
    """Each thread reads a collection of its own, which must not keep two askings apart."""
    before = tuple(tuple(words(said.text)) for said in request.history if said.role == "user")
    access = request.collections and frozenset(name for name in request.collections if ":" not in name)
    return tuple(words(request.text)), before, access


def _said(earlier: Sequence[StoredTurn]) -> tuple[ChatMessage, ...]:
    pairs = ((ChatMessage("user", turn.question), ChatMessage("assistant", turn.reply.text)) for turn in earlier)
    return tuple(chain(*pairs))[-MESSAGES:]


def _latest(connection: sa.Connection, last: int) -> list[tuple[StoredTurn, list[StoredTurn]]]:
    """Each with the turns before it, if it cannot be understood alone. A key's threads are its own."""
    is_open = ~threads.c.private & NOT_CONFIDENTIAL & ~threads.c.place.startswith("api:")
    asking = sa.select(turns.c.id, turns.c.thread_id).join(threads).where(is_open, turns.c.route.in_(ASKING))
    wanted = {row.id: row.thread_id for row in connection.execute(asking.order_by(turns.c.number.desc()).limit(last))}
    found = []
    for thread_id in dict.fromkeys(wanted.values()):
        earlier: list[StoredTurn] = []
        for turn in turns_of(connection, thread_id):
            if turn.reply.confidential:
                continue
            if turn.id in wanted and words(turn.question):
                found.append((turn, earlier if earlier and is_follow_up(turn.question, _said(earlier)[::-1]) else []))
            earlier = [*earlier, turn][-MESSAGES:]
    return found
