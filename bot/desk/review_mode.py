"""A channel on trial: each reply goes to staff, who send, edit or discard it."""

import logging
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.receipts import source_lines
from agent.conversations.withdrawals import withdrawal_of
from agent.messages import say
from agent.support import reviews
from agent.support.stored_turns import StoredTurn, find_turn
from agent.support.tickets.store import lock_desk
from agent.text.plain import escape
from bot.chat.events import Click
from bot.chat.posts import MAX_FIELD_CHARS, Button, Form, FormField, Post
from bot.desk.context import Declined, DeskContext, Handler, typed
from bot.desk.layout import linked, paragraphs, quoted
from bot.desk.replies import button, clicked_reply, reply_post
from bot.outbox import store as outbox

log = logging.getLogger(__name__)


async def hold_for_staff(context: DeskContext, given: StoredTurn) -> None:
    await context.db.write(reviews.hold, given)
    if context.settings.staff_channel_for(given.place) is None:
        log.warning("Channel %s is on trial, but no staff channel gets its drafts. Set one.", given.place.channel)
    await _show(context, given)


async def show_waiting(context: DeskContext) -> None:
    """Post the drafts that had nowhere to go."""
    for turn_id in await context.db.read(reviews.unshown):
        if given := await context.db.read(find_turn, turn_id):
            await _show(context, given)


async def _show(context: DeskContext, given: StoredTurn) -> None:
    if place := await context.staff_place(given.place):
        link = await context.link(given.place)

        def work(connection: sa.Connection) -> None:
            lock_desk(connection)
            reviews.place_card(connection, given.id, place, link)
            redraw(connection, given, context.settings.language)

        await context.db.write(work)


def redraw(connection: sa.Connection, given: StoredTurn, language: str) -> None:
    draft = reviews.find_review(connection, given.id)
    if draft is None or draft.card_place is None:
        return
    sent = outbox.get(connection, given.id) if draft.state == "edited" else None
    shown = sent.post if sent else Post(given.reply.text, source_lines(given.reply))
    heading = say(f"trial.{draft.state}", language, name=escape(draft.decided_name))
    link = linked(say("desk.open_thread", language), draft.link) if draft.link else ""
    text = paragraphs(f"{heading} {link}".strip(), quoted(given.question, 600), shown.text)
    buttons = (
        Button("trial.send", say("desk.send", language), given.handle, "primary"),
        Button("trial.edit", say("desk.edit", language), given.handle),
        Button("trial.discard", say("desk.discard", language), given.handle, "danger"),
    )
    waits = draft.state == "pending" and not withdrawal_of(connection, given.id)
    card = Post(text, shown.footer, buttons if waits else ())
    outbox.put(connection, f"trial:{given.id}", draft.card_place, card, thread_id=given.thread_id)


async def send(context: DeskContext, click: Click) -> None:
    await _decide(context, click, "sent")


async def discard(context: DeskContext, click: Click) -> None:
    await _decide(context, click, "discarded")


async def open_editor(context: DeskContext, click: Click) -> Form:
    given = await clicked_reply(context, click)
    await context.staff_member(click, given.place)
    if len(given.reply.text) > MAX_FIELD_CHARS:
        raise Declined("desk.too_long", limit=MAX_FIELD_CHARS)
    field = FormField("text", context.say("trial.form_field"), given.reply.text)
    return Form("trial.edited", click.value, context.say("trial.form_title"), (field,), context.say("desk.send"))


async def send_edited(context: DeskContext, click: Click) -> None:
    await _decide(context, click, "edited")


async def _decide(context: DeskContext, click: Click, decision: reviews.Decision) -> None:
    given = await clicked_reply(context, click)
    by = await context.staff_member(click, given.place)
    post = reply_post(given.reply, given.handle)
    if decision == "edited":
        text = typed(click, "text")
        decision, post = (
            ("sent", post) if text == given.reply.text.strip() else (decision, _edited(given, text, by.name))
        )

    def work(connection: sa.Connection) -> None:
        lock_desk(connection)
        if withdrawal_of(connection, given.id) or not reviews.decide(connection, given.id, decision, by):
            raise Declined("desk.done_already")
        if decision != "discarded":
            outbox.put(connection, given.id, given.place, post, thread_id=given.thread_id)
        redraw(connection, given, context.settings.language)

    await context.db.write(work)


def _edited(given: StoredTurn, text: str, name: str) -> Post:
    """Staff's words keep the sources whose marks they kept. The bot gives no receipt and takes no rating for them."""
    language = given.reply.language
    kept = tuple(citation for citation in given.reply.citations if f"[{citation.n}]" in text)
    note = say("trial.edited_note", language, name=escape(name))
    reply = given.reply.model_copy(update={"text": text, "citations": kept, "note": note, "nearest": ()})
    return replace(reply_post(reply, None), buttons=(button("person", given.handle, language),))


CLICKS: dict[str, Handler] = {
    "trial.send": send,
    "trial.edit": open_editor,
    "trial.edited": send_edited,
    "trial.discard": discard,
}
