"""A ticket's card in the staff channel, which is drawn again whenever the ticket changes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.core.request import ConversationRef
from agent.messages import say
from agent.storage.database import DatabaseUnavailable
from agent.support.tickets import similar
from agent.support.tickets import store as tickets
from agent.support.tickets.store import CARD_QUESTION_CHARS, STEP_FOR, Ticket
from agent.support.tickets.suggestion import Suggestion, suggestion, with_lost_evidence
from agent.text import markdown
from agent.text.plain import escape, one_line
from agent.text.terms import words
from bot.chat.posts import Button, Post
from bot.desk.context import DeskContext, person_of
from bot.desk.layout import brief, paragraphs, quoted, section
from bot.outbox import store as outbox

log = logging.getLogger(__name__)

LISTED = 6
CUT_LINE_CHARS = 200


def card(ticket: Ticket, alike: Sequence[Ticket], language: str, suggested: Suggestion | None = None) -> Post:
    asked = say("ticket.asked_in_private" if ticket.private else "ticket.asked_by", language, name=asker_of(ticket))
    link = linked(say("desk.open_thread", language), ticket.link) if ticket.link else ""
    warning = say("confidential.in_public", language) if ticket.confidential and not ticket.private else ""
    why = [] if ticket.confidential else [say(f"ticket.why_{ticket.reason}", language)]
    summary = [*(brief(line, 300) for line in _new_in_summary(ticket, suggested)[-LISTED:]), *why]
    steps = [step for step in dict.fromkeys(ticket.steps) if step != STEP_FOR.get(ticket.reason)]
    unnamed = [page for page in ticket.nearest[:3] if not (suggested and page.document in suggested.documents)]
    pages = (linked(one_line(page.title or page.document, 80), page.url) for page in unnamed)
    text = paragraphs(
        heading(ticket, language),
        quoted(ticket.question, CARD_QUESTION_CHARS),
        " ".join(filter(None, (asked, link, warning))),
        section(say("ticket.summary", language), summary),
        section(say("ticket.steps", language), (brief(step, 150) for step in steps[-LISTED:])),
        section(say("ticket.nearest", language), dict.fromkeys(pages)),
        section(say("ticket.similar", language), _similar_lines(ticket, alike, language)),
        f"**{say('ticket.suggested', language)}**\n{markdown.quoted(suggested.text)}" if suggested else "",
    )
    offers = (
        Button(f"ticket.{name}", say(f"ticket.{name}", language), f"{ticket.number}.{suggested.mark}")
        for name in ("send_suggested", "edit_suggested")
        if suggested
    )
    return Post(text, buttons=(*buttons(ticket, language), *offers))


def _new_in_summary(ticket: Ticket, suggested: Suggestion | None) -> list[str]:
    """Its lines, each once, without those that the card has elsewhere. A line may begin with its speaker."""
    elsewhere = " ".join(words(f"{ticket.question} {suggested.text if suggested else ''}"))

    def is_new(line: str) -> bool:
        said = words(line.partition(": ")[2] or line)
        whole = said[:-1] if len(line) > CUT_LINE_CHARS else said  # its last word may have been cut
        return bool(said) and f" {' '.join(whole)} " not in f" {elsewhere} "

    return list(dict.fromkeys(map(markdown.unmarked, filter(is_new, ticket.summary.splitlines()))))


def _similar_lines(ticket: Ticket, alike: Sequence[Ticket], language: str) -> Iterator[str]:
    for one in alike:
        is_repeat = words(one.question) == words(ticket.question)
        label = say("ticket.same_question", language) if is_repeat else one_line(one.question, 80)
        yield say("ticket.similar_one", language, number=one.number, question=linked(label, one.link))


def heading(ticket: Ticket, language: str) -> str:
    state = say(f"ticket.{ticket.state}", language, name=escape(ticket.owner_name))
    priority = say(f"ticket.{ticket.priority}", language)
    labels = (escape(ticket.topic), say("confidential.label", language) if ticket.confidential else "")
    facts = say("ticket.heading", language, number=ticket.number, state=state, priority=priority)
    return " · ".join(filter(None, (facts, *labels)))


def buttons(ticket: Ticket, language: str) -> tuple[Button, ...]:
    offered = {"claimed": ("resolve", "reply"), "resolved": ("reopen",)}.get(
        ticket.state, ("claim", "resolve", "reply")
    )
    return tuple(button(name, ticket, language) for name in offered)


def button(name: str, ticket: Ticket, language: str) -> Button:
    label = say(f"ticket.{name}", language)
    return Button(f"ticket.{name}", label, str(ticket.number), "primary" if name == "claim" else "plain")


def asker_of(ticket: Ticket) -> str:
    return escape(ticket.asker_name or ticket.asker.rpartition(":")[2])


def card_key(number: int, place: ConversationRef) -> str:
    """With the channel, so that a ticket gets a new card when its staff channel is replaced."""
    return f"card:{number}:{place.channel}"


def card_thread(connection: sa.Connection, ticket: Ticket) -> ConversationRef | None:
    """The card's own thread, once the card has been posted."""
    posted = _posted(connection, ticket)
    return replace(posted.place, thread=posted.message_ids[0]) if posted else None


def is_posted(connection: sa.Connection, ticket: Ticket) -> bool:
    """False again while a change to it is refused, as when a ticket is reopened in an archived channel."""
    posted = _posted(connection, ticket)
    return posted is not None and posted.state is not outbox.PostState.REFUSED


def _posted(connection: sa.Connection, ticket: Ticket) -> outbox.Outgoing | None:
    outgoing = outbox.get(connection, card_key(ticket.number, ticket.card_place)) if ticket.card_place else None
    return outgoing if outgoing and outgoing.message_ids else None


def redraw(connection: sa.Connection, number: int, language: str) -> None:
    tickets.lock_desk(connection)
    ticket = tickets.get_ticket(connection, number)
    if ticket.card_place is None:
        return
    alike = tickets.live_tickets(connection, ticket.similar or ())
    post = card(ticket, () if ticket.state == "resolved" else alike, language, suggestion(connection, None, ticket))
    outbox.put(connection, card_key(number, ticket.card_place), ticket.card_place, post, thread_id=ticket.thread_id)
    for key in outbox.keys_starting(connection, f"reminder:{number}:", ticket.thread_id):
        if ticket.state in ("claimed", "resolved") or key != _reminder_key(ticket):  # it has served its purpose
            outbox.edit(connection, key, Post(heading(ticket, language), buttons=buttons(ticket, language)))
    tickets.update_ticket(connection, number, card_stale=False)


async def place_card(context: DeskContext, ticket: Ticket) -> str | None:
    """Put the ticket's card in the outbox. Its key, unless the staff channel cannot be found."""
    place = await context.staff_place(ticket.place)
    if place is None:
        return None
    if place != ticket.card_place:
        link = None if ticket.private else await context.link(ticket.place)
        name = await context.name_of(person_of(ticket.asker))
        await _compare(context, ticket)
        await context.db.write(_move_card, ticket, place, link, name)
    await context.db.write(redraw, ticket.number, context.settings.language)
    return card_key(ticket.number, place)


async def refresh_cards(context: DeskContext) -> None:
    """Draw what changed in the terminal, and post the cards that had nowhere to go."""
    for number in await context.db.read(tickets.due_for_card, context.platforms, context.settings.staff_channel_for):
        await place_card(context, await context.db.read(tickets.get_ticket, number))


async def drop_lost_evidence(context: DeskContext) -> None:
    """So that no card goes on suggesting words that were erased, or that its asker may no longer read."""
    for number, kept in (await context.db.read(with_lost_evidence, context.settings)).items():
        await context.db.write(tickets.update_ticket, number, evidence=kept, card_stale=True)


async def remind(context: DeskContext, now: float) -> None:
    """Once for each time that a ticket is opened, in the channel itself, where it will be seen."""
    minutes = context.settings.ticket_reminder_minutes
    opened_by = now - minutes * 60
    due = await context.db.read(tickets.due_for_reminder, opened_by) if minutes else []
    if due:
        await context.db.write(_remind, opened_by, now, context.settings.language)


def _remind(connection: sa.Connection, opened_by: float, now: float, language: str) -> None:
    tickets.lock_desk(connection)
    for ticket in tickets.due_for_reminder(connection, opened_by):
        if ticket.card_place and is_posted(connection, ticket):
            waited = say(
                "ticket.reminder", language, number=ticket.number, minutes=round((now - ticket.opened_at) / 60)
            )
            post = Post(paragraphs(waited, quoted(ticket.question, 200)), buttons=buttons(ticket, language))
            outbox.put(connection, _reminder_key(ticket), ticket.card_place, post, thread_id=ticket.thread_id)
            tickets.update_ticket(connection, ticket.number, reminded=True)


async def _compare(context: DeskContext, ticket: Ticket) -> None:
    try:
        await similar.compare(context.db, context.settings, context.embedder, ticket)
    except DatabaseUnavailable:
        raise
    except Exception as error:  # a broken embedder may be the very reason for the ticket
        log.warning("Ticket %d goes without its similar tickets (%s).", ticket.number, type(error).__name__)


def _move_card(
    connection: sa.Connection, ticket: Ticket, place: ConversationRef, link: str | None, asker_name: str
) -> None:
    old = ticket.card_place and outbox.get(connection, card_key(ticket.number, ticket.card_place))
    if old and old.state is not outbox.PostState.SENT:
        outbox.discard(connection, old.key)
    changes = {"card_place": place.key, "link": link, "asker_name": asker_name, "card_stale": True}
    tickets.update_ticket(connection, ticket.number, **changes)


def _reminder_key(ticket: Ticket) -> str:
    return f"reminder:{ticket.number}:{ticket.opened_at:.3f}"
