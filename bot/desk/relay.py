"""Relaying messages between an asker and a card. Only a ticket's own events travel, never other talk among staff."""

import sqlalchemy as sa

from agent.conversations.threads import find_thread
from agent.core.identity import Actor, same_person
from agent.messages import say
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.store import CARD_QUESTION_CHARS, Screen, Ticket
from agent.support.tickets.timeline import TicketEvent
from agent.text.plain import escape
from bot.chat.ephemeral import ephemeral_viewer
from bot.chat.events import Message
from bot.chat.posts import Post
from bot.desk import cards
from bot.desk.context import DeskContext
from bot.desk.layout import paragraphs, quoted
from bot.inbox.store import message_key
from bot.outbox import store as outbox


async def record(context: DeskContext, message: Message) -> bool:
    """Note what is said on an open ticket. True when the message is for staff, and so not for the bot."""
    # Agents at a help desk cannot see the thread, and an answer to their reply often mentions the bot that posted it.
    if message.addressed and (message.direct or not context.settings.uses_helpdesk(message.place)):
        return False
    if not (ticket := await context.db.read(_ticket_of, message)):
        return False
    is_askers = same_person(message.author.key, ticket.asker)
    if message.addressed and not (is_askers and ticket.desk_ref):
        return False
    text = message.text
    if message.direct or (is_askers and ticket.desk_ref):
        names = ", ".join(file.name for part in (message, *message.quotes) for file in part.files)
        quotes = (quoted(quote.text) for quote in message.quotes)
        text = paragraphs(text, *quotes, names and context.say("relay.files", names=names))
    await context.db.write(
        timeline.add_event,
        ticket.number,
        "responded" if message.direct else "said",
        Actor(message.author.key, ticket.asker_name if message.direct else message.author.name),
        key=message_key(message.place, message.id),
        text=text,
        unsent=message.direct,
        for_desk=is_askers,
    )
    return message.direct


def _ticket_of(connection: sa.Connection, message: Message) -> Ticket | None:
    ticket = _open_line(connection, message)
    thread = ticket and find_thread(connection, message.place)
    if ticket and thread and thread.confidential_topic:  # from then on, only that topic's people hear what is said
        return ticket if ticket.confidential and ticket.topic == thread.confidential_topic else None
    return ticket


def _open_line(connection: sa.Connection, message: Message) -> Ticket | None:
    """A direct message goes to staff only once they have the ticket, and the asker has been told so."""
    if not message.direct:
        return tickets.live_ticket_at(connection, message.place)
    candidates = [
        ticket
        for ticket in tickets.claimed_in_private(connection, message.author.key)
        if ticket.place == message.place or not ticket.place.thread or ephemeral_viewer(ticket.place)
    ]
    in_thread = [ticket for ticket in candidates if message.place.thread and ticket.place == message.place]
    return max(
        in_thread or candidates, key=lambda one: (one.confidential, _last_staff_action(connection, one)), default=None
    )


def _last_staff_action(connection: sa.Connection, ticket: Ticket) -> float:
    events = timeline.events_of(connection, ticket.number)
    return max((event.created_at for event in events if event.kind in ("claimed", "answered")), default=0)


async def send_events(context: DeskContext, withholds: Screen) -> None:
    """A ticket's events wait for a post to the asker that is still being tried, so that they arrive in order."""
    held = set()
    for event in await context.db.read(timeline.unsent_events):
        ticket = await context.db.read(tickets.get_ticket, event.ticket)
        if not ticket.place.in_chat:
            await context.db.write(timeline.mark_sent, event)
        elif ticket.place.platform not in context.platforms or ticket.number in held or await withholds(ticket, event):
            continue
        elif not await _send_event(context, ticket, event):
            held.add(ticket.number)


async def _send_event(context: DeskContext, ticket: Ticket, event: TicketEvent) -> bool:
    key, refused = f"event:{event.id}", False
    if post := for_asker(ticket, event):
        state = await context.delivery.send(key, ticket.place, post, thread_id=ticket.thread_id, patience=0)
        if state is outbox.PostState.PENDING:
            return False
        refused = state is outbox.PostState.REFUSED
    note = for_staff(ticket, event, context.settings.language, refused=refused)
    notes = {name: post for name, post in {"staff": note, "ping": _ping(context, ticket, event)}.items() if post}
    if notes and context.settings.staff_channel_for(ticket.place):
        if beneath := await context.db.read(cards.card_thread, ticket):
            for name, post in notes.items():
                await context.delivery.send(f"{key}:{name}", beneath, post, thread_id=ticket.thread_id, patience=0)
        elif ticket.state != "resolved":
            return True  # it waits for its card
    await context.db.write(timeline.mark_sent, event)
    return True


def _ping(context: DeskContext, ticket: Ticket, event: TicketEvent) -> Post | None:
    """A post of its own, which holds nobody's words and is never edited, so it pings once and nobody else."""
    topic = context.settings.topic(ticket.topic)
    if not topic or event.kind not in ("opened", "reopened") or ticket.state == "resolved":
        return None
    here = tuple(one for one in topic.ping if context.settings.is_on(ticket.place.platform, one.removeprefix("role:")))
    return Post(context.say("ticket.ping", number=ticket.number), ping=here) if here else None


def for_asker(ticket: Ticket, event: TicketEvent) -> Post | None:
    if event.kind not in ("claimed", "answered", "resolved"):
        return None
    language = ticket.language
    opening = say(f"relay.{event.kind}", language, name=escape(event.name), number=ticket.number)
    if event.kind == "resolved":
        return Post(opening, buttons=(cards.button("reopen", ticket, language),))
    line_is_open = ticket.private and ticket.state == "claimed"
    return Post(paragraphs(opening, event.text), footer=say("relay.line_open", language) if line_is_open else "")


def for_staff(ticket: Ticket, event: TicketEvent, language: str, *, refused: bool) -> Post | None:
    is_on_the_card = event.kind == "opened" and len(ticket.question) <= CARD_QUESTION_CHARS
    if is_on_the_card or event.kind in ("claimed", "resolved", "said"):
        return None
    name = cards.asker_of(ticket) if event.person == ticket.asker else escape(event.name)
    key = "relay.echo" if event.kind == "answered" else f"relay.{event.kind}"
    opening = say(key, language, name=name or say("relay.somebody", language), number=ticket.number)
    words = quoted(ticket.question if event.kind == "opened" else event.text)
    return Post(paragraphs(opening, words, say("relay.undelivered", language) if refused else ""))
