"""Erasing every stored quote of a removed source, and the names of its pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn, redact, turns_of
from agent.conversations.withdrawals import withdraw
from agent.core.reply import Page, Reply
from agent.core.route import Route
from agent.erasure.eraser import Eraser
from agent.messages import say
from agent.storage.tables.codes import error_codes
from agent.storage.tables.conversations import receipts, turns
from agent.storage.tables.knowledge import passages
from agent.storage.tables.support import evidence_changes, tickets
from agent.storage.tables.turns import inbox
from agent.storage.vacuum import vacuum
from agent.support.saved_answers.store import drop_overruled
from agent.support.tickets.store import find_tickets, lock_desk, update_ticket

PAGE = 500

Redraw = Callable[[sa.Connection, Sequence[str]], None]
"""Brings the posts in line with the tables. It is given the turns that lost some of their nearest pages."""


@dataclass(frozen=True, slots=True)
class Remaining:
    """Only a receipt says which source a page came from. Elsewhere, a page is known by being in none any more."""

    documents: set[str]
    titles: set[tuple[str, str]]
    sections: set[tuple[str, str]]

    def pages(self, pages: Sequence[Page]) -> tuple[Page, ...]:
        return tuple(page for page in pages if (page.document, page.title) in self.titles)

    def has_hits(self, trace: list[dict[str, Any]]) -> bool:
        return all((hit["document"], hit["section"]) in self.sections for hit in _hits(trace))

    def may_be_named(self, reply: Reply, trace: list[dict[str, Any]]) -> bool:
        """Whether a page that is gone may be named, uncited, in the reply, in its steps or in its ticket."""
        read_a_page = any(event.get("action") == "read_page" for event in trace)
        retold = read_a_page or (reply.mode == "written" and reply.kind in ("clarify", "escalation"))
        named = {hit["document"] for hit in _hits(trace) if retold}
        for customer in (reply.persona or {}).get("panel", ()):
            named.update(*customer["answered"].values())
        return not named <= self.documents or self.pages(reply.nearest) != reply.nearest


async def purge_source(eraser: Eraser, collection: str, source: str, redraw: Redraw) -> int:
    """The number of replies erased. Call it once the source is removed; one that is cut short can be run again."""
    db, erased, after = eraser.db, 0, 0
    await eraser.wait_for_turns(inbox.c.number <= await db.read(_last_message))
    remaining = await db.read(_remaining)
    thread_ids = await db.read(_threads_citing, collection, source)
    naming: set[str] = set()
    while rows := await db.read(_turns_after, after):
        after = rows[-1].number
        for row in rows:
            if remaining.may_be_named(Reply.model_validate(row.reply), row.trace):
                naming.add(row.id)
                thread_ids.add(row.thread_id)
        await eraser.clear_traces([row.id for row in rows if not (row.id in naming or remaining.has_hits(row.trace))])
    for thread_id in sorted(thread_ids):
        async with eraser.without_memory(thread_id):
            erased += await db.write(_erase, thread_id, (collection, source), naming, remaining, redraw)
    await db.write(drop_overruled, lambda *place: place[:2] == (collection, source))
    await vacuum(db, rewrite=True)
    return erased


def quoted_sources(connection: sa.Connection, name: str, collection: str | None) -> list[tuple[str, str]]:
    """The collection and name of each source so named that receipts quote, even after its removal."""
    found = connection.scalars(sa.select(receipts.c.collection).filter_by(source=name).distinct())
    return [(within, name) for within in found if collection in (None, within)]


def _hits(trace: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [hit for event in trace if event.get("where") == "documents" for hit in event.get("passages", ())]


def _last_message(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(inbox.c.number))) or 0


def _remaining(connection: sa.Connection) -> Remaining:
    rows = connection.execute(sa.select(*passages.c["document", "title", "section"]).distinct()).all()
    return Remaining(
        {row.document for row in rows} | set(connection.scalars(sa.select(error_codes.c.code))),
        {(row.document, row.title) for row in rows},
        {(row.document, row.section) for row in rows},
    )


def _threads_citing(connection: sa.Connection, collection: str, source: str) -> set[str]:
    return set(connection.scalars(sa.select(receipts.c.thread_id).filter_by(collection=collection, source=source)))


def _turns_after(connection: sa.Connection, number: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    later = sa.select(*turns.c["number", "id", "thread_id", "reply", "trace"]).where(turns.c.number > number)
    return connection.execute(later.order_by(turns.c.number).limit(PAGE)).all()


def _erase(
    connection: sa.Connection,
    thread_id: str,
    source: tuple[str, str],
    naming: set[str],
    remaining: Remaining,
    redraw: Redraw,
) -> int:
    lock_desk(connection)
    erased, trimmed = 0, []
    for turn in turns_of(connection, thread_id):
        reply = turn.reply
        cites = any((cited.collection, cited.source) == source for cited in reply.citations)
        retells = turn.id in naming and reply.kind in ("clarify", "persona")
        if cites or retells or (erased and turn.route == Route.SUMMARY):  # a summary repeats without citing
            _erase_turn(connection, turn)
            erased += 1
        elif turn.id in naming:
            nearest = remaining.pages(reply.nearest)
            redact(connection, turn.id, reply.model_copy(update={"nearest": nearest, "steps": ()}))
            trimmed += [turn.id] if nearest != reply.nearest else []
    for ticket in find_tickets(connection, tickets.c.thread_id == thread_id):
        pages = [page.model_dump() for page in remaining.pages(ticket.nearest)]
        update_ticket(connection, ticket.number, summary="", steps=[], nearest=pages, card_stale=True)
    redraw(connection, trimmed)
    return erased


def _erase_turn(connection: sa.Connection, turn: StoredTurn) -> None:
    reply = turn.reply
    blank = Reply(kind=reply.kind, level=reply.level, text=say("desk.purged", reply.language), language=reply.language)
    redact(connection, turn.id, blank)
    connection.execute(receipts.delete().filter_by(turn_id=turn.id))
    connection.execute(evidence_changes.update().filter_by(turn_id=turn.id).values(titles=[]))
    withdraw(connection, turn.id, turn.thread_id, "purged")
