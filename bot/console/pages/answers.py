"""Recent answers with their ratings, why each was given, and putting one right."""

from collections import defaultdict
from collections.abc import Callable

import sqlalchemy as sa

from agent.conversations.stored_turns import ANSWER_KINDS, StoredTurn, find_turn
from agent.conversations.withdrawals import withdrawal_of
from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.storage.tables.conversations import threads, turns
from agent.storage.tables.support import ratings, withdrawals
from agent.support import actions
from agent.support.insights.questions import NO_PRIVATE_TOOL, Query
from agent.support.reviews import was_posted
from agent.support.saved_answers.store import cited_in
from bot.console.channels import channel_names
from bot.console.pages.saved_answers import typed_entry
from bot.console.visit import Done, Missing, View, Visit, page
from bot.desk.private_threads import private_among
from bot.desk.retraction import blank_withdrawn

NO_ANSWERS = ("chat", "sources")


@page("/answers")
async def listing(visit: Visit) -> View:
    found = await visit.paged(_numbers(visit))
    query = (
        _readable(visit)
        .add_columns(*turns.c["number", "question", "kind", "level", "created_at"], threads.c.place)
        .add_columns(turns.c.reply["text"].as_string().label("text"), withdrawals.c.cause, withdrawals.c.correction)
        .outerjoin(withdrawals, withdrawals.c.turn_id == turns.c.id)
        .where(turns.c.number.in_(row.number for row in found.rows))
        .order_by(turns.c.number.desc())
    )
    rows = await visit.db.read(lambda connection: connection.execute(query).all())
    places = {row.id: ConversationRef.from_key(row.place) for row in rows}
    private = await private_among(visit.console.desk, places.values())
    names = await channel_names(visit, places.values())
    shown = [(row, names[places[row.id].channel]) for row in rows if row.place not in private]
    return View("answers.html", paged=found, answers=shown, ratings=await visit.db.read(_ratings, list(places)))


@page("/answers/{number:int}")
async def one(visit: Visit) -> View:
    turn = await _turn(visit)
    asked_in = (await channel_names(visit, [turn.place]))[turn.place.channel]

    def view(connection: sa.Connection) -> View:
        return View(
            "answer.html",
            turn=turn,
            asked_in=asked_in,
            events=connection.scalar(sa.select(turns.c.trace).filter_by(id=turn.id)),
            ratings=_ratings(connection, [turn.id])[turn.id],
            withdrawal=withdrawal_of(connection, turn.id),
            saved=cited_in(connection, turn.reply),
            is_answer=turn.reply.kind in ANSWER_KINDS,
            was_posted=was_posted(connection, turn.id),
        )

    return await visit.db.read(view)


@one.action
async def retract(visit: Visit) -> Done:
    turn = await _turn(visit)
    await _change(visit, "Retracted", turn, lambda connection: actions.retract(connection, turn, visit.viewer.actor))
    return Done("Retracted. Footnote tells the thread." if turn.place.in_chat else "Retracted.")


@one.action
async def correct(visit: Visit) -> Done:
    turn, entry, settings, by = await _turn(visit), typed_entry(visit), visit.console.settings, visit.viewer.actor
    await _change(
        visit,
        "Corrected",
        turn,
        lambda db: actions.correct(db, settings, turn, entry.text, by, question=entry.question),
    )
    return Done("Corrected. The next person who asks there gets your answer.")


async def _change(visit: Visit, did: str, turn: StoredTurn, work: Callable[[sa.Connection], object]) -> None:
    def checked(connection: sa.Connection) -> None:
        if visit.text("_seen") != turn.handle:  # its number has gone to a later turn
            raise Missing("answer")
        if turn.reply.kind not in ANSWER_KINDS or not was_posted(connection, turn.id):
            raise UsageError("Nobody was given this as an answer, so there is nothing to take back.")
        work(connection)
        blank_withdrawn(connection, visit.console.settings.language)

    await visit.change(f"{did} answer {turn.number}", checked)


def _numbers(visit: Visit) -> Query:
    """Newest first. A turn is large, so they are chosen from indexes, and only a page's worth are read."""
    show, turn, theirs = visit.query("show"), turns.alias(), sa.select(threads.c.id).where(visit.viewer.threads)
    own = sa.select(turn.c.number)
    if show in ("helpful", "not-helpful"):
        own = own.join(ratings).where(ratings.c.thread_id.in_(theirs), ratings.c.helpful == (show == "helpful"))
    elif show == "withdrawn":
        own = own.join(withdrawals).where(withdrawals.c.thread_id.in_(theirs))
    else:
        own = own.where(turn.c.thread_id.in_(theirs))
    kinds = turns.c.gap | (turns.c.kind == "escalation") if show == "unanswered" else turns.c.kind.not_in(NO_ANSWERS)
    return sa.select(turns.c.number).where(turns.c.number.in_(own), kinds).order_by(turns.c.number.desc())


def _readable(visit: Visit) -> Query:
    return sa.select(turns.c.id).join_from(turns, threads).where(visit.viewer.threads, NO_PRIVATE_TOOL)


async def _turn(visit: Visit) -> StoredTurn:
    numbered = _readable(visit).where(turns.c.number == visit.number("answer"))
    turn = await visit.db.read(lambda connection: find_turn(connection, connection.scalar(numbered) or ""))
    if turn is None or await private_among(visit.console.desk, [turn.place]):
        raise Missing("answer")
    return turn


def _ratings(connection: sa.Connection, turn_ids: list[str]) -> dict[str, list[sa.Row[bool, str, str]]]:
    query = sa.select(ratings.c.helpful, ratings.c.reason, ratings.c.turn_id).where(ratings.c.turn_id.in_(turn_ids))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(ratings.c.created_at)):
        found[row.turn_id].append(row)
    return found
