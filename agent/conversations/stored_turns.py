"""The replies that the bot has given, as buttons and staff refer to them."""

import hashlib
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from agent.conversations.withdrawals import withdrawn_in
from agent.core.reply import Page, Reply
from agent.core.request import ConversationRef
from agent.core.route import Route
from agent.messages import say
from agent.storage.tables.conversations import threads, turns
from agent.text.markdown import unmarked
from agent.text.plain import one_line

ANSWER_KINDS = ("answer", "known_error", "report")
SUMMARY_TURNS = 3


@dataclass(frozen=True, slots=True)
class StoredTurn:
    number: int
    id: str
    thread_id: str
    place: ConversationRef
    private: bool
    asker: str
    question: str
    route: str
    """A `Route`'s value."""
    reply: Reply
    created_at: float

    @property
    def handle(self) -> str:
        """Short enough for a button. The hash keeps an old button from reaching a turn that reused its number."""
        return f"{self.number}.{hashlib.sha256(self.id.encode()).hexdigest()[:8]}"

    @property
    def pages(self) -> list[Page]:
        """The documents that it cited or came near."""
        cited = (
            Page(document=one.document, title=one.title, url=one.url)
            for one in self.reply.citations
            if one.origin == "docs"
        )
        return list({page.document: page for page in (*cited, *self.reply.nearest)}.values())


def find_turn(connection: sa.Connection, turn_id: str) -> StoredTurn | None:
    return next(iter(_latest(connection, 1, turns.c.id == turn_id)), None)


def by_handle(connection: sa.Connection, handle: str) -> StoredTurn | None:
    number = handle.partition(".")[0]
    found = _latest(connection, 1, turns.c.number == int(number)) if number.isdecimal() and len(number) < 10 else []
    return next((turn for turn in found if turn.handle == handle), None)


def last_answer(connection: sa.Connection, thread_id: str) -> StoredTurn | None:
    return next(iter(_latest(connection, 1, turns.c.thread_id == thread_id, turns.c.kind.in_(ANSWER_KINDS))), None)


def turns_of(connection: sa.Connection, thread_id: str | None, *where: sa.ColumnElement[bool]) -> list[StoredTurn]:
    """Oldest first."""
    return _latest(connection, None, turns.c.thread_id == thread_id, *where)[::-1]


def topic_of(connection: sa.Connection, turn: StoredTurn) -> str:
    trace = connection.scalar(sa.select(turns.c.trace).filter_by(id=turn.id)) or ()
    return next((str(event["name"]) for event in trace if event["event"] == "topic"), "")


def is_latest(connection: sa.Connection, turn: StoredTurn) -> bool:
    return not _latest(connection, 1, turns.c.thread_id == turn.thread_id, turns.c.number > turn.number)


def summary_up_to(connection: sa.Connection, turn: StoredTurn, language: str) -> str:
    """The exchanges that led to this reply, a line for each message."""
    exchanges = _latest(connection, SUMMARY_TURNS, turns.c.thread_id == turn.thread_id, turns.c.number <= turn.number)
    asker, withdrawn = say("desk.summary_asker", language), withdrawn_in(connection, turn.thread_id)

    def answer(earlier: StoredTurn) -> str:
        if earlier.reply.confidential:
            return say("tools.confidential", language)
        if earlier.id in withdrawn:
            return say("desk.withdrawn", language)
        return one_line(unmarked(earlier.reply.text), 200)

    return "\n".join(
        f"{asker}: {one_line(earlier.question, 200)}\nFootnote: {answer(earlier)}" for earlier in reversed(exchanges)
    )


def repeats_of(connection: sa.Connection, turn: StoredTurn) -> list[StoredTurn]:
    """The thread's later summaries, and the receipts that showed this reply's claims."""
    claims = {(cited.passage, cited.claim) for cited in turn.reply.citations}
    return [
        later
        for later in turns_of(connection, turn.thread_id, turns.c.number > turn.number)
        if later.route == Route.SUMMARY
        or (later.reply.kind == "sources" and claims & {(c.passage, c.claim) for c in later.reply.citations})
    ]


def clear_gap(connection: sa.Connection, turn_id: str) -> None:
    """The documents did answer it after all."""
    connection.execute(turns.update().filter_by(id=turn_id).values(gap=False))


def redact(connection: sa.Connection, turn_id: str, reply: Reply) -> None:
    """Put this in place of a turn's reply. Its trace goes too, since it may hold the same words."""
    connection.execute(turns.update().filter_by(id=turn_id).values(reply=reply.model_dump(mode="json"), trace=[]))


def turn_traces(connection: sa.Connection, thread_id: str) -> list[dict[str, Any]]:
    """How each turn of a thread went, oldest first."""
    rows = connection.execute(turns.select().filter_by(thread_id=thread_id).order_by(turns.c.number))
    return [
        {name: getattr(row, name) for name in ("question", "route", "kind", "level", "tokens", "ms", "created_at")}
        | {"model_calls": row.reply["model_calls"], "steps": row.reply["steps"], "events": row.trace}
        for row in rows
    ]


def _latest(connection: sa.Connection, limit: int | None, *where: sa.ColumnElement[bool]) -> list[StoredTurn]:
    columns = turns.c["number", "id", "thread_id", "asker", "question", "route", "reply", "created_at"]
    query = sa.select(*columns, *threads.c["place", "private", "confidential_topic"]).join_from(turns, threads)
    rows = connection.execute(query.where(*where).order_by(turns.c.number.desc()).limit(limit)).mappings()
    return [_turn(**row) for row in rows]


def _turn(place: str, confidential_topic: str, reply: object, **row: Any) -> StoredTurn:
    where = ConversationRef.from_key(place).about(confidential_topic, confidential=bool(confidential_topic))
    return StoredTurn(**row, place=where, reply=Reply.model_validate(reply))
