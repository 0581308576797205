"""Handing a ticket to staff: what its asker is told, and the buttons on its card."""

import sqlalchemy as sa

from agent.core.identity import Actor, same_person
from agent.core.request import ConversationRef
from agent.messages import say
from agent.support import actions
from agent.support.tickets import store as tickets
from agent.support.tickets.store import Ticket
from bot.chat.events import Click
from bot.chat.posts import Form, FormField, Post
from bot.desk import cards
from bot.desk.clicks import StaffClick, find_for_staff, number_in, on_click, on_staff_click, typed
from bot.desk.context import DeskContext
from bot.outbox import store as outbox


async def notify_staff(context: DeskContext, number: int, language: str) -> str:
    """Try the card, and return what the asker may truthfully be told. Without a staff channel the reply says it all."""
    ticket = await context.db.read(tickets.get_ticket, number)
    if context.settings.staff_channel_for(ticket.place) is None:
        return ""
    if key := await cards.place_card(context, ticket):
        await context.delivery.deliver(key)
    if await context.db.write(_note_arrival, number):
        return say("ticket.told_private" if ticket.private else "ticket.told", language)
    return say("ticket.not_told", language, number=number)


async def send_notices(context: DeskContext) -> None:
    """Tell askers what they have yet to hear: that their ticket reached staff, or that it cannot."""
    for ticket in await context.db.read(tickets.due_for_notice):
        if ticket.place.platform not in context.platforms:
            continue
        if ticket.word_owed == "any" and (place := await context.staff_place(ticket.place)):
            await context.delivery.deliver(cards.card_key(ticket.number, place))
        if ticket.word_owed == "any" or await context.db.read(cards.is_posted, ticket):
            await context.db.write(_send_notice, ticket.number)


def _note_arrival(connection: sa.Connection, number: int) -> bool:
    arrived = cards.is_posted(connection, tickets.get_ticket(connection, number))
    tickets.update_ticket(connection, number, word_owed=None if arrived else "arrival")
    return arrived


def _send_notice(connection: sa.Connection, number: int) -> None:
    tickets.lock_desk(connection)
    ticket = tickets.get_ticket(connection, number)
    if ticket.word_owed:
        news = "arrived" if _note_arrival(connection, number) else "not_told"
        post = Post(say(f"ticket.{news}", ticket.language, number=number))
        key = f"{news}:{number}:{ticket.opened_at:.3f}"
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
    return Post(say("ticket.now_resolved", click.settings.language, number=ticket.number))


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
    field = FormField("text", context.say("ticket.reply_field"))
    title = context.say("ticket.reply_title", number=ticket.number)
    return Form("ticket.send", click.value, title, (field,), context.say("desk.send"))


@on_staff_click("ticket.send", _ticket)
def send_reply(connection: sa.Connection, click: StaffClick, ticket: Ticket) -> None:
    """A reply is passed on even if the ticket was resolved while it was being written."""
    text, key = typed(click.event, "text"), f"click:{click.event.id}"
    actions.reply(connection, ticket.number, click.by, text, key=key, allow_resolved=True)
    cards.redraw(connection, ticket.number, click.settings.language)
