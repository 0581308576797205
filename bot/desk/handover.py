"""Handing a ticket to staff: what its asker is told, and the buttons on its card."""

import time
from dataclasses import replace

import sqlalchemy as sa

from agent.core.identity import Actor, same_person
from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from agent.messages import say
from agent.settings.desk import DeskSettings
from agent.support import actions
from agent.support.actions import Refusal
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.store import Ticket
from agent.support.tickets.suggestion import suggestion
from bot.chat.events import Click
from bot.chat.posts import Form, FormField, Post
from bot.desk import cards
from bot.desk.clicks import StaffClick, editable, find_for_staff, number_in, on_click, on_staff_click, typed
from bot.desk.context import DeskContext
from bot.outbox import store as outbox

DESK_WAIT_SECONDS = 8.0
"""How long the asker's reply waits for the help desk to take the ticket."""


async def notify_staff(context: DeskContext, number: int, language: str) -> str:
    """Try the card, and return what the asker may truthfully be told. With nobody to tell, the reply says it all."""
    ticket = await context.db.read(tickets.get_ticket, number)
    for_desk = _is_for_desk(context.settings, ticket)
    if context.settings.staff_channel_for(ticket.place) is None and not for_desk:
        return ""
    if key := await cards.place_card(context, ticket):
        await context.delivery.deliver(key)
    if for_desk:
        await Backoff(0.1, 0.5).poll(lambda: context.db.read(_desk_has_answered, number), bool, DESK_WAIT_SECONDS)
    news = await context.db.write(_note_arrival, context.settings, number)
    if news == "ticket.arrived":
        where = "helpdesk" if for_desk else "ticket"
        news = f"{where}.told_private" if ticket.private else "ticket.told"
    return say(_worded_for(ticket, news), language, number=number)


def _worded_for(ticket: Ticket, news: str) -> str:
    """A confidential ticket is not with "the support team"."""
    return f"confidential.{news.partition('.')[2]}" if ticket.confidential else news


async def send_notices(context: DeskContext) -> None:
    """Tell askers what they have yet to hear: that their ticket reached staff, or that it cannot."""
    for ticket in await context.db.read(tickets.due_for_notice):
        if ticket.place.platform not in context.platforms:
            continue
        if ticket.word_owed == "any" and (place := await context.staff_place(ticket.place)):
            await context.delivery.deliver(cards.card_key(ticket.number, place))
        if await context.db.read(_has_news, context.settings, ticket):
            await context.db.write(_send_notice, context.settings, ticket.number)


def _is_for_desk(settings: DeskSettings, ticket: Ticket) -> bool:
    return bool(ticket.desk_ref) and settings.uses_helpdesk(ticket.place)


def _is_at_desk(connection: sa.Connection, ticket: Ticket) -> bool:
    return bool(ticket.desk_id) and not timeline.due_for_desk(connection, ticket.number)


def _desk_has_answered(connection: sa.Connection, number: int) -> bool:
    ticket = tickets.get_ticket(connection, number)
    return bool(ticket.desk_problem) or _is_at_desk(connection, ticket)


def _has_news(connection: sa.Connection, settings: DeskSettings, ticket: Ticket) -> bool:
    if not _is_for_desk(settings, ticket):
        return ticket.word_owed == "any" or cards.is_posted(connection, ticket)
    is_late = ticket.desk_problem or time.time() > ticket.opened_at + DESK_WAIT_SECONDS
    return bool(ticket.word_owed == "any" and is_late) or _is_at_desk(connection, ticket)


def _note_arrival(connection: sa.Connection, settings: DeskSettings, number: int) -> str:
    """The key of the message that says how things stand."""
    ticket = tickets.get_ticket(connection, number)
    has_card = cards.is_posted(connection, ticket)
    if not _is_for_desk(settings, ticket):
        arrived, news = has_card, "ticket.arrived" if has_card else "ticket.not_told"
    elif arrived := _is_at_desk(connection, ticket):
        news = "ticket.arrived" if has_card or ticket.desk_link else "helpdesk.one_way"
    elif ticket.desk_id and all(event.kind != "opened" for event in timeline.due_for_desk(connection, number)):
        news = "helpdesk.message_waiting"
    else:
        news = "helpdesk.waiting_with_card" if has_card else "helpdesk.waiting"
    tickets.update_ticket(connection, number, word_owed=None if arrived else "arrival")
    return news


def _send_notice(connection: sa.Connection, settings: DeskSettings, number: int) -> None:
    ticket = tickets.lock_ticket(connection, number)
    if ticket.word_owed and _has_news(connection, settings, ticket):
        news = _note_arrival(connection, settings, number)
        post = Post(say(_worded_for(ticket, news), ticket.language, number=number))
        key = f"{news.partition('.')[2]}:{number}:{ticket.opened_at:.3f}"
        if _is_for_desk(settings, ticket):  # each hand-over may meet an outage of its own
            key += f":{timeline.events_of(connection, number)[-1].id}"
        outbox.put(connection, key, ticket.place, post, thread_id=ticket.thread_id)


def _ticket(connection: sa.Connection, click: Click) -> tuple[Ticket, ConversationRef]:
    ticket = tickets.get_ticket(connection, number_in(click))
    return ticket, ticket.place


@on_staff_click("ticket.claim", _ticket)
def claim(connection: sa.Connection, click: StaffClick, ticket: Ticket) -> None:
    actions.claim(connection, ticket.number, click.by)
    cards.redraw(connection, ticket.number, click.settings.language)


@on_staff_click("ticket.resolve", _ticket)
def resolve(connection: sa.Connection, click: StaffClick, ticket: Ticket) -> Post:
    actions.resolve(connection, ticket.number, click.by)
    cards.redraw(connection, ticket.number, click.settings.language)
    news = "confidential.resolved" if ticket.confidential else "ticket.now_resolved"
    return Post(say(news, click.settings.language, number=ticket.number))


@on_click("ticket.reopen")
async def reopen(context: DeskContext, click: Click) -> Post:
    """Its asker may, as well as staff."""
    ticket, place = await context.db.read(_ticket, click)
    if same_person(click.author.key, ticket.asker):
        by, language = Actor(ticket.asker, ticket.asker_name), ticket.language
    else:
        by, language = await context.staff_member(click, place), context.settings.language

    def work(connection: sa.Connection) -> None:
        actions.reopen(connection, ticket.number, by)
        cards.redraw(connection, ticket.number, context.settings.language)

    await context.db.write(work)
    return Post(say("ticket.now_reopened", language, number=ticket.number))


@on_click("ticket.reply")
async def open_reply(context: DeskContext, click: Click) -> Form:
    ticket, _ = await find_for_staff(context, click, _ticket)
    return _reply_form(context, ticket)


def _reply_form(context: DeskContext, ticket: Ticket, text: str = "") -> Form:
    field = FormField("text", context.say("ticket.reply_field"), editable(text))
    title = context.say("ticket.reply_title", number=ticket.number)
    return Form("ticket.send", str(ticket.number), title, (field,), context.say("desk.send"))


@on_staff_click("ticket.send", _ticket)
def send_reply(connection: sa.Connection, click: StaffClick, ticket: Ticket) -> None:
    """A reply is passed on even if the ticket was resolved while it was being written."""
    text, key = typed(click.event, "text"), f"click:{click.event.id}"
    actions.reply(connection, ticket.number, click.by, text, key=key, allow_resolved=True)
    cards.redraw(connection, ticket.number, click.settings.language)


def _with_suggestion(connection: sa.Connection, click: Click) -> tuple[Ticket, ConversationRef]:
    return _ticket(connection, replace(click, value=click.value.partition(".")[0]))


def _as_shown(connection: sa.Connection, settings: DeskSettings, number: int, click: Click) -> str:
    suggested = suggestion(connection, settings, tickets.get_ticket(connection, number))
    if not suggested or suggested.mark != click.value.partition(".")[2]:
        raise Refusal("ticket.suggestion_gone")
    return suggested.text


@on_staff_click("ticket.send_suggested", _with_suggestion)
def send_suggested(connection: sa.Connection, click: StaffClick, ticket: Ticket) -> None:
    text = _as_shown(connection, click.settings, ticket.number, click.event)
    actions.reply(connection, ticket.number, click.by, text)
    cards.redraw(connection, ticket.number, click.settings.language)


@on_click("ticket.edit_suggested")
async def edit_suggested(context: DeskContext, click: Click) -> Form:
    ticket, _ = await find_for_staff(context, click, _with_suggestion)
    return _reply_form(context, ticket, await context.db.read(_as_shown, context.settings, ticket.number, click))
