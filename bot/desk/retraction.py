"""Taking an answer back: staff retract it, or its source is purged."""

import re

import sqlalchemy as sa

from agent.conversations import withdrawals
from agent.conversations.stored_turns import StoredTurn, find_turn, last_answer
from agent.conversations.threads import find_thread
from agent.conversations.withdrawals import Withdrawal
from agent.core.route import REPEATING_ROUTES
from agent.messages import say
from agent.storage.tables.support import staff_answers
from agent.support import actions, changes
from agent.support.reviews import was_posted
from agent.support.saved_answers import store as answer_store
from agent.support.tickets.store import lock_desk
from agent.text.plain import escape
from bot.chat.events import Message
from bot.chat.posts import Post
from bot.desk import corrections, review_mode, saved_answers
from bot.desk.clicks import StaffClick, on_staff_click
from bot.desk.context import DeskContext
from bot.desk.layout import brief, paragraphs
from bot.desk.replies import button, clicked_turn, staff_buttons
from bot.outbox import store as outbox

_RETRACT = re.compile(
    r"(?:please )?(?:retract(?: (?:it|this|that))?"
    r"|(?:retract|withdraw) (?:this |that |the |your )?(?:last |previous )?(?:answer|reply))(?:,? please)?"
    r"|retire[rz]? (?:cette|ta|votre|la) réponse|답변 ?철회(?:해 ?줘|해 ?주세요)?",
    re.IGNORECASE,
)


async def offer(context: DeskContext, message: Message) -> bool:
    """Answer "retract" with a button for the thread's last answer. Its click is where staff are told from others."""
    if message.direct or not _RETRACT.fullmatch(message.text.strip(" \n.!")):
        return False

    def work(connection: sa.Connection) -> bool:
        thread = find_thread(connection, message.place)
        turn = last_answer(connection, thread.id) if thread else None
        if turn is None or not was_posted(connection, turn.id):
            return False
        if outbox.get(connection, _notice_key(turn)) is None:
            post = staffs_choice(turn, context.settings.language)
            outbox.put(connection, _notice_key(turn), turn.place, post, thread_id=turn.thread_id)
        return True

    return await context.db.write(work)


def staffs_choice(turn: StoredTurn, language: str, draft: int | None = None) -> Post:
    text = say("correction.offer" if draft else "correction.confirm", language, question=brief(turn.question))
    return Post(text, buttons=staff_buttons(turn, language, draft))


@on_staff_click("answer.retract", clicked_turn)
def retract(connection: sa.Connection, click: StaffClick, turn: StoredTurn) -> Post | None:
    language = click.settings.language
    actions.retract(connection, turn, click.by)
    blank_withdrawn(connection, language)
    if saved := answer_store.cited_in(connection, turn.reply):
        warning = say("correction.still_saved", language, number=saved.number)
        return Post(warning, buttons=saved_answers.edit_buttons(saved, language))
    return None


async def blank_purged(context: DeskContext) -> None:
    if await context.db.read(withdrawals.unsent_withdrawals):
        await context.db.write(blank_withdrawn, context.settings.language)


def blank_withdrawn(connection: sa.Connection, staff_language: str) -> None:
    for withdrawal in withdrawals.unsent_withdrawals(connection):
        _blank(connection, withdrawal, staff_language)


def _blank(connection: sa.Connection, withdrawal: Withdrawal, staff_language: str) -> None:
    """Overwrite the reply, and whatever else showed its words."""
    lock_desk(connection)
    withdrawals.mark_blanked(connection, withdrawal)
    if (turn := find_turn(connection, withdrawal.turn_id)) is None:
        return
    language, name = turn.reply.language, escape(withdrawal.name)
    if withdrawal.cause == "retracted" and turn.route in REPEATING_ROUTES:
        outbox.edit(connection, turn.id, Post(say("receipts.retracted", language)))
    elif withdrawal.cause == "retracted":
        outbox.edit(connection, turn.id, Post(say("correction.retracted", language, name=name)))
        if turn.place.in_chat:
            _tell_thread(connection, turn, withdrawal)
    else:
        for key in (turn.id, *map(corrections.correction_key, changes.find_changes(connection, turn_id=turn.id))):
            outbox.edit(connection, key, Post(say("desk.purged", language)))
    review_mode.redraw(connection, turn, staff_language)
    corrections.close_withdrawn(connection, turn.id, staff_language)


def _tell_thread(connection: sa.Connection, turn: StoredTurn, withdrawal: Withdrawal) -> None:
    """An edit notifies nobody, and the asker may be acting on the answer."""
    language, key = turn.reply.language, _notice_key(turn)
    names = {"name": escape(withdrawal.name), "question": brief(turn.question)}
    text = say("correction.retracted_notice", language, **names)
    for saved in answer_store.find_answers(connection, staff_answers.c.number == withdrawal.correction):
        outbox.edit(connection, key, Post(text))  # it may still ask whether to retract
        key = f"corrected:{saved.number}:{turn.id}"
        text = paragraphs(say("correction.by_staff", language, **names), saved.text)
    post = Post(text, buttons=(button("person", turn.handle, language),))
    outbox.put(connection, key, turn.place, post, thread_id=turn.thread_id)


def _notice_key(turn: StoredTurn) -> str:
    return f"retraction:{turn.id}"
