"""Review mode (the `trial` setting): each reply goes to staff, who send, edit or discard it."""

import logging
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.numbering import linked, source_lines
from agent.conversations.stored_turns import StoredTurn, find_turn
from agent.conversations.withdrawals import withdrawal_of
from agent.messages import say
from agent.support import reviews
from agent.support.actions import Refusal
from agent.support.tickets.store import lock_desk
from agent.text.plain import escape
from bot.chat.events import Click
from bot.chat.posts import Button, Form, FormField, Post
from bot.desk.clicks import StaffClick, editable, find_for_staff, on_click, on_staff_click, typed
from bot.desk.context import DeskContext
from bot.desk.layout import paragraphs, quoted
from bot.desk.replies import button, clicked_turn, reply_post
from bot.outbox import store as outbox

log = logging.getLogger(__name__)


async def hold_for_staff(context: DeskContext, turn: StoredTurn) -> None:
    await context.db.write(reviews.hold, turn)
    if context.settings.staff_channel_for(turn.place) is None:
        log.warning("Channel %s is on trial, but no staff channel gets its drafts. Set one.", turn.place.channel)
    await _show(context, turn)


async def show_waiting(context: DeskContext) -> None:
    """Post the drafts that had nowhere to go."""
    for turn_id in await context.db.read(reviews.unshown):
        if turn := await context.db.read(find_turn, turn_id):
            await _show(context, turn)


async def _show(context: DeskContext, turn: StoredTurn) -> None:
    if place := await context.staff_place(turn.place):
        link = await context.link(turn.place)

        def work(connection: sa.Connection) -> None:
            lock_desk(connection)
            reviews.place_card(connection, turn.id, place, link)
            redraw(connection, turn, context.settings.language)

        await context.db.write(work)


def redraw(connection: sa.Connection, turn: StoredTurn, language: str) -> None:
    draft = reviews.find_review(connection, turn.id)
    if draft is None or draft.card_place is None:
        return
    sent = outbox.get(connection, turn.id) if draft.state == "edited" else None
    shown = sent.post if sent else Post(turn.reply.text, source_lines(turn.reply))
    heading = say(f"trial.{draft.state}", language, name=escape(draft.decided_name))
    link = linked(say("desk.open_thread", language), draft.link) if draft.link else ""
    text = paragraphs(f"{heading} {link}".strip(), quoted(turn.question, 600), shown.text)
    buttons = (
        Button("trial.send", say("desk.send", language), turn.handle, "primary"),
        Button("trial.edit", say("desk.edit", language), turn.handle),
        Button("trial.discard", say("desk.discard", language), turn.handle, "danger"),
    )
    waits = draft.state == "pending" and not withdrawal_of(connection, turn.id)
    card = Post(text, shown.footer, buttons if waits else ())
    outbox.put(connection, f"trial:{turn.id}", draft.card_place, card, thread_id=turn.thread_id)


@on_staff_click("trial.send", clicked_turn)
def send(connection: sa.Connection, click: StaffClick, turn: StoredTurn) -> None:
    _decide(connection, click, turn, "sent", reply_post(turn.reply, turn.handle))


@on_staff_click("trial.discard", clicked_turn)
def discard(connection: sa.Connection, click: StaffClick, turn: StoredTurn) -> None:
    _decide(connection, click, turn, "discarded", None)


@on_click("trial.edit")
async def open_editor(context: DeskContext, click: Click) -> Form:
    turn, _ = await find_for_staff(context, click, clicked_turn)
    field = FormField("text", context.say("trial.form_field"), editable(turn.reply.text))
    return Form("trial.edited", click.value, context.say("trial.form_title"), (field,), context.say("desk.send"))


@on_staff_click("trial.edited", clicked_turn)
def send_edited(connection: sa.Connection, click: StaffClick, turn: StoredTurn) -> None:
    if (text := typed(click.event, "text")) == turn.reply.text.strip():
        send(connection, click, turn)
    else:
        _decide(connection, click, turn, "edited", _edited(turn, text, click.by.name))


def _decide(
    connection: sa.Connection, click: StaffClick, turn: StoredTurn, decision: reviews.ReviewDecision, post: Post | None
) -> None:
    if withdrawal_of(connection, turn.id) or not reviews.decide(connection, turn.id, decision, click.by):
        raise Refusal("desk.done_already")
    if post:
        outbox.put(connection, turn.id, turn.place, post, thread_id=turn.thread_id)
    redraw(connection, turn, click.settings.language)


def _edited(turn: StoredTurn, text: str, name: str) -> Post:
    """Staff's words keep the sources whose marks they kept. The bot gives no receipt and takes no rating for them."""
    language = turn.reply.language
    kept = tuple(citation for citation in turn.reply.citations if f"[{citation.n}]" in text)
    note = say("trial.edited_note", language, name=escape(name))
    reply = turn.reply.model_copy(update={"text": text, "citations": kept, "note": note, "nearest": ()})
    return replace(reply_post(reply, None), buttons=(button("person", turn.handle, language),))
