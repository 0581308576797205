"""Handing a ticket to staff: what its asker is told, and the buttons on its card."""

from collections.abc import Callable

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.messages import say
from agent.support import actions
from agent.support.tickets import store as tickets
from agent.support.tickets.store import Ticket
from agent.support.tickets.timeline import same_person
from bot.chat.events import Click
from bot.chat.posts import Form, FormField, Post
from bot.desk import cards
from bot.desk.context import DeskContext, Handler, number_in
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


async def claim(context: DeskContext, click: Click) -> None:
    ticket, by = await _ticket_and_staff(context, click)
    await _change(context, ticket, lambda connection: actions.claim(connection, ticket.number, by))


async def resolve(context: DeskContext, click: Click) -> Post:
    ticket, by = await _ticket_and_staff(context, click)
    await _change(context, ticket, lambda connection: actions.resolve(connection, ticket.number, by))
    return Post(context.say("ticket.now_resolved", number=ticket.number))


async def reopen(context: DeskContext, click: Click) -> Post:
    """Its asker may, as well as staff."""
    ticket = await context.db.read(tickets.get_ticket, number_in(click))
    is_asker = same_person(click.author.key, ticket.asker)
    by = Actor(ticket.asker, ticket.asker_name) if is_asker else await context.staff_member(click, ticket.place)
    await _change(context, ticket, lambda connection: actions.reopen(connection, ticket.number, by))
    return Post(
        say("ticket.now_reopened", ticket.language if is_asker else context.settings.language, number=ticket.number)
    )


async def open_reply(context: DeskContext, click: Click) -> Form:
    ticket, _ = await _ticket_and_staff(context, click)
    field = FormField("text", context.say("ticket.reply_field"))
    title = context.say("ticket.reply_title", number=ticket.number)
    return Form("ticket.send", click.value, title, (field,), context.say("desk.send"))


async def send_reply(context: DeskContext, click: Click) -> None:
    """A reply is passed on even if the ticket was resolved while it was being written."""
    ticket, by = await _ticket_and_staff(context, click)
    text, key = click.fields.get("text", "").strip(), f"click:{click.id}"
    await _change(
        context,
        ticket,
        lambda connection: actions.reply(connection, ticket.number, by, text, key=key, allow_resolved=True),
    )


async def _ticket_and_staff(context: DeskContext, click: Click) -> tuple[Ticket, Actor]:
    ticket = await context.db.read(tickets.get_ticket, number_in(click))
    return ticket, await context.staff_member(click, ticket.place)


async def _change(context: DeskContext, ticket: Ticket, action: Callable[[sa.Connection], None]) -> None:
    """The action and its card commit together."""

    def change(connection: sa.Connection) -> None:
        action(connection)
        cards.redraw(connection, ticket.number, context.settings.language)

    await context.db.write(change)


CLICKS: dict[str, Handler] = {
    "ticket.claim": claim,
    "ticket.resolve": resolve,
    "ticket.reopen": reopen,
    "ticket.reply": open_reply,
    "ticket.send": send_reply,
}
