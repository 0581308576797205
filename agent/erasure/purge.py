"""Erasing every stored quote of a source. A worker then blanks the posts that showed them."""

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn, redact, turns_of
from agent.conversations.withdrawals import withdraw
from agent.core.reply import Reply
from agent.core.route import Route
from agent.messages import say
from agent.storage.checkpoints import open_checkpoints
from agent.storage.database import Database
from agent.storage.tables.conversations import receipts
from agent.storage.tables.support import evidence_changes, tickets
from agent.support.tickets.store import lock_desk


async def purge_source(db: Database, collection: str, source: str) -> int:
    """The number of replies erased. The source itself may be gone already."""
    # The receipts go last: they are what a purge that was cut short finds its threads by.
    thread_ids = await db.read(_threads_citing, collection, source)
    async with open_checkpoints(db) as checkpoints:
        for thread_id in thread_ids:
            await checkpoints.delete(thread_id)
    return await db.write(_erase, collection, source, thread_ids)


def quoted_sources(connection: sa.Connection, name: str, collection: str | None) -> list[tuple[str, str]]:
    """The collection and name of each source so named that receipts quote, even after its removal."""
    found = connection.scalars(sa.select(receipts.c.collection).filter_by(source=name).distinct())
    return [(within, name) for within in found if collection in (None, within)]


def _threads_citing(connection: sa.Connection, collection: str, source: str) -> list[str]:
    citing = sa.select(receipts.c.thread_id).filter_by(collection=collection, source=source)
    return list(connection.scalars(citing.distinct()))


def _erase(connection: sa.Connection, collection: str, source: str, thread_ids: list[str]) -> int:
    lock_desk(connection)
    erased = 0
    for thread_id in thread_ids:
        quoted = False
        for turn in turns_of(connection, thread_id):
            cites = any((cited.collection, cited.source) == (collection, source) for cited in turn.reply.citations)
            quoted = quoted or cites
            if cites or (quoted and turn.route == Route.SUMMARY):  # a summary repeats answers without citing them
                _erase_turn(connection, turn)
                erased += 1
        connection.execute(tickets.update().filter_by(thread_id=thread_id).values(summary="", card_stale=True))
    connection.execute(receipts.delete().filter_by(collection=collection, source=source))
    return erased


def _erase_turn(connection: sa.Connection, turn: StoredTurn) -> None:
    reply = turn.reply
    blank = Reply(kind=reply.kind, level=reply.level, text=say("desk.purged", reply.language), language=reply.language)
    redact(connection, turn.id, blank)
    connection.execute(receipts.delete().filter_by(turn_id=turn.id))
    connection.execute(evidence_changes.update().filter_by(turn_id=turn.id).values(titles=[]))
    withdraw(connection, turn.id, turn.thread_id, "purged")
