"""Tickets, and what staff do to them. A worker tells the asker, as it does after a click in chat."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.core.identity import Actor, person_id, same_person
from agent.core.request import ConversationRef
from agent.intent import IntentReader
from agent.messages import say
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads
from agent.storage.tables.support import answer_drafts, staff_answers, tickets
from agent.support import actions
from agent.support.saved_answers import drafts
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafting import without_holding_lines
from agent.support.saved_answers.drafts import AnswerDraft
from agent.support.tickets import store, timeline
from agent.support.tickets.store import Ticket
from agent.support.tickets.suggestion import suggestion
from bot.console.channels import channel_names
from bot.console.colleagues import staff_for
from bot.console.pages.saved_answers import typed_entry
from bot.console.visit import Done, Missing, View, Visit, page
from bot.desk import cards
from bot.desk.private_threads import private_among
from bot.desk.saved_answers import answer_post, draft_key
from bot.outbox import store as outbox
from bot.platforms import ADAPTERS

STATES = {"unclaimed": store.UNCLAIMED, "resolved": tickets.c.state == "resolved", "all": sa.true()}
CHANGES = {"claimed": "took this ticket", "resolved": "resolved this ticket", "reopened": "reopened this ticket"}


@page("/tickets")
async def listing(visit: Visit) -> View:
    columns = tickets.c["number", "place", "private", "question", "asker_name", "state", "owner_name", "priority"]
    query = sa.select(*columns, *tickets.c["topic", "confidential", "opened_at"]).where(visit.viewer.tickets)
    query = query.where(STATES.get(visit.query("state"), store.LIVE))
    if visit.query("mine"):
        me = visit.viewer.actor.key
        query = query.where(tickets.c.owner.like(person_id(me).replace(":", ":%:")))  # in any workspace
    if visit.query("priority"):
        query = query.where(tickets.c.priority == visit.query("priority"))
    if text := visit.query("text")[:200]:
        numbered = sa.cast(tickets.c.number, sa.Text) == text.lstrip("#")
        searched = tickets.c["question", "asker_name", "owner_name", "topic"]
        query = query.where(sa.or_(numbered, *(one.icontains(text, autoescape=True) for one in searched)))
    if visit.query("state") not in ("resolved", "all"):
        query = query.order_by(tickets.c.priority != "high")
    found = await visit.paged(query.order_by(tickets.c.number.desc()))
    places = {row.number: ConversationRef.from_key(row.place) for row in found.rows if not row.private}
    names = await channel_names(visit, places.values())
    return View("tickets.html", tickets=found, asked_in={number: names[one.channel] for number, one in places.items()})


@page("/tickets/{number:int}")
async def one(visit: Visit) -> View:
    ticket = await visit.db.read(_ticket, visit)
    view = await visit.db.read(_view, visit, ticket, await _in_private_talk(visit, ticket))
    if isinstance(entry := view.values["draft"], drafts.FaqEntry):  # no worker has made the draft yet
        text = await without_holding_lines(entry.text, IntentReader(visit.console.desk.embedder))
        view.values["draft"] = drafts.verbatim(entry.question, [text])
    view.values["staff"] = await staff_for(visit.console.desk, ticket) if visit.query("assign") else None
    return view


@one.action
async def claim(visit: Visit) -> Done:
    return await _change(visit, "Claimed", partial(actions.claim, by=visit.viewer.actor), despite_messages=True)


@one.action
async def assign(visit: Visit) -> Done:
    staff, key = await staff_for(visit.console.desk, await visit.db.read(_ticket, visit)), visit.text("_to")
    if key not in staff:
        raise UsageError("That person is not staff for this ticket. Choose another.")
    work = partial(actions.assign, to=Actor(key, staff[key]))
    return await _change(visit, "Assigned", work, despite_messages=True, more=f" to {staff[key]}")


@one.action
async def reply(visit: Visit) -> Done:
    if not (text := visit.text("text")):
        raise UsageError("The reply is empty. Write it, and send it again.")

    def work(connection: sa.Connection, number: int) -> None:
        actions.reply(connection, number, visit.viewer.actor, text, allow_resolved=True)
        if visit.text("_resolve"):
            actions.resolve(connection, number, visit.viewer.actor)

    return await _change(visit, "Replied to and resolved" if visit.text("_resolve") else "Replied to", work)


@one.action
async def resolve(visit: Visit) -> Done:
    return await _change(visit, "Resolved", partial(actions.resolve, by=visit.viewer.actor))


@one.action
async def reopen(visit: Visit) -> Done:
    return await _change(visit, "Reopened", partial(actions.reopen, by=visit.viewer.actor), despite_messages=True)


@one.action
async def save(visit: Visit) -> Done:
    entry, settings, by = typed_entry(visit), visit.console.settings, visit.viewer.actor
    private = await _in_private_talk(visit, await visit.db.read(_ticket, visit))

    def work(connection: sa.Connection, number: int) -> None:
        ticket = store.get_ticket(connection, number)
        draft = _latest_draft(connection, ticket)
        if not _can_save(connection, ticket, draft):
            raise UsageError("Somebody saved or discarded this answer meanwhile, so yours was not saved.")
        if draft is None:  # no worker has made one yet
            store.update_ticket(connection, number, draft_due=True)
            audience = drafts.audience_of(ticket, secluded=private and _is_thread_apart(ticket))
            draft = drafts.add_draft(connection, ticket, entry, by, audience)
        assert draft, "the change took the desk's lock"
        saved = actions.save_draft(connection, settings, actions.edit_draft(connection, draft, entry, by))
        if beneath := cards.card_thread(connection, ticket):
            key, post = draft_key(draft.number), answer_post(saved, settings.language)
            answer_store.set_post(connection, saved.number, key)
            outbox.put(connection, key, beneath, post, thread_id=ticket.thread_id)

    return await _change(visit, "Saved the answer to", work, despite_messages=True)


async def _change(
    visit: Visit,
    did: str,
    work: Callable[[sa.Connection, int], None],
    *,
    despite_messages: bool = False,
    more: str = "",
) -> Done:
    """Refused when somebody else has acted since the form was shown."""
    number, seen = visit.number("ticket"), visit.text("_seen")

    def checked(connection: sa.Connection) -> None:
        _ticket(connection, visit)
        for event in reversed(timeline.events_of(connection, number)):
            if str(event.id) == seen:
                break
            if (event.kind in CHANGES or not despite_messages) and not same_person(
                event.person, visit.viewer.actor.key
            ):
                news = f"{event.name or 'The asker'} {CHANGES.get(event.kind, 'wrote on this ticket')}"
                raise UsageError(f"{news} meanwhile, so nothing was changed. Read what is new, and try again.")
        work(connection, number)
        cards.redraw(connection, number, visit.console.settings.language)

    try:
        await visit.change(what := f"{did} ticket {number}", checked)  # `forget` would not find a name in `more`
    except actions.Refusal as refusal:  # without its remedy, which is a command
        raise UsageError(say(refusal.key, **refusal.values)) from None
    return Done(f"{what}{more}.", visit.request.url.path)


def _ticket(connection: sa.Connection, visit: Visit) -> Ticket:
    for ticket in store.find_tickets(connection, tickets.c.number == visit.number("ticket"), visit.viewer.tickets):
        return ticket
    raise Missing("ticket")


async def _in_private_talk(visit: Visit, ticket: Ticket) -> bool:
    return not ticket.private and bool(await private_among(visit.console.desk, [ticket.place]))


def _is_thread_apart(ticket: Ticket) -> bool:
    return ADAPTERS[ticket.place.platform].PRIVATE_THREADS


def _view(connection: sa.Connection, visit: Visit, ticket: Ticket, private: bool) -> View:
    secluded = private and _is_thread_apart(ticket)
    events, draft = timeline.events_of(connection, ticket.number), _latest_draft(connection, ticket)
    alike = store.find_tickets(connection, store.LIVE, tickets.c.number.in_(ticket.similar or ()), visit.viewer.tickets)
    replies = [event.text for event in drafts.replies_to(connection, ticket) if event.kind == "answered"]
    suggested = suggestion(connection, visit.console.settings, ticket)
    card_only = ticket.private or private or (_is_confidential(connection, ticket) and not ticket.confidential)
    return View(
        "ticket.html",
        ticket=ticket,
        card=cards.card(ticket, alike, "en").text.split("\n\n", 2)[2],  # the page has its heading and question
        events=[event for event in events if event.kind != "said" or (event.text and not card_only)],
        seen=events[-1].id if events else "",
        draft=(draft or drafts.verbatim(ticket.question, replies)) if _can_save(connection, ticket, draft) else None,
        saved=next(iter(answer_store.find_answers(connection, staff_answers.c.ticket == ticket.number)), None),
        audience="this person" if ticket.private else "this thread" if secluded else "this channel",
        suggested=suggested.text if suggested else "",
    )


def _latest_draft(connection: sa.Connection, ticket: Ticket) -> AnswerDraft | None:
    """Since the ticket was last opened."""
    latest = sa.select(sa.func.max(answer_drafts.c.number)).filter_by(ticket=ticket.number)
    number = connection.scalar(latest.where(answer_drafts.c.created_at >= ticket.opened_at))
    return drafts.find_draft(connection, number) if number else None


def _can_save(connection: sa.Connection, ticket: Ticket, draft: AnswerDraft | None) -> bool:
    is_due = ticket.state == "resolved" and (draft is None or draft.state == "pending")
    return is_due and not _is_confidential(connection, ticket)


def _is_confidential(connection: sa.Connection, ticket: Ticket) -> bool:
    """An ordinary ticket's thread may have become so."""
    return ticket.confidential or not connection.scalar(
        sa.select(NOT_CONFIDENTIAL).where(threads.c.id == ticket.thread_id)
    )
