"""After Resolve: finding staff's own words, and offering them beneath the card as an answer to save."""

from contextlib import suppress
from typing import TYPE_CHECKING

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.support.saved_answers import drafts
from agent.support.saved_answers.drafts import FaqEntry
from agent.support.tickets import store as tickets
from agent.support.tickets.store import Ticket
from agent.support.tickets.timeline import TicketEvent
from bot.chat.platform import Refused, TryAgain
from bot.desk import cards, saved_answers
from bot.desk.context import DeskContext, person_of
from bot.outbox import store as outbox

if TYPE_CHECKING:
    from agent.runtime.services import Services


async def offer_drafts(context: DeskContext, services: "Services") -> None:
    for ticket in await context.db.read(tickets.due_for_draft):
        if ticket.place.platform in context.platforms and await context.db.read(cards.is_posted, ticket):
            with suppress(TryAgain):  # it stays due
                await _offer(context, services, ticket)


async def _offer(context: DeskContext, services: "Services", ticket: Ticket) -> None:
    from agent.support.saved_answers.drafting import without_holding_lines, write_entry

    said = await context.db.read(drafts.replies_to, ticket)
    replies = [reply for reply in said if await _is_staffs(context, ticket, reply)]
    names = {
        reply.person: reply.name if reply.kind == "answered" else await context.name_of(person_of(reply.person))
        for reply in replies
    }
    author = drafts.author_of(replies, names) if replies else Actor(ticket.owner or "", ticket.owner_name)
    audience = drafts.audience_of(ticket, secluded=not ticket.private and await _is_secluded(context, ticket))
    texts = [text for reply in replies if (text := await without_holding_lines(reply.text, services.triage))]
    async with services.model_on_budget() as (model, meter):
        entry = await write_entry(ticket.question, texts, model, services.checker, meter)
    await context.db.write(_post, ticket, entry, author, audience, context.settings.language)


async def _is_staffs(context: DeskContext, ticket: Ticket, reply: TicketEvent) -> bool:
    if reply.kind == "answered" or reply.person == ticket.owner:
        return True
    try:
        return await context.is_staff(person_of(reply.person), ticket.place)
    except Refused:
        return False


async def _is_secluded(context: DeskContext, ticket: Ticket) -> bool:
    try:
        return await context.platforms[ticket.place.platform].is_secluded(ticket.place)
    except Refused:  # in doubt, the narrower audience
        return True


def _post(connection: sa.Connection, ticket: Ticket, entry: FaqEntry, by: Actor, audience: str, language: str) -> None:
    draft = drafts.add_draft(connection, ticket, entry, by, audience)
    if draft and (beneath := cards.card_thread(connection, ticket)):
        post = saved_answers.draft_post(draft, language)
        outbox.put(connection, saved_answers.draft_key(draft.number), beneath, post, thread_id=ticket.thread_id)
