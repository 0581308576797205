"""What staff tell the bot in their own words: to save an answer, to correct one, or to list what is open."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.conversations.stored_turns import StoredTurn, last_answer
from agent.core.identity import Actor, same_person
from agent.core.request import ConversationRef
from agent.intent import StaffIntent
from agent.providers.failures import ModelFailure
from agent.support.actions import Refusal
from agent.support.reviews import was_posted
from agent.support.saved_answers.drafting import without_holding_lines, write_entry
from agent.support.saved_answers.drafts import FaqEntry
from agent.support.saved_answers.instruction import Instruction, read_instruction
from agent.support.saved_answers.proposals import Proposal
from agent.support.tickets import store as tickets
from agent.text.plain import one_line
from bot.chat.events import Message
from bot.chat.platform import Refused, TryAgain
from bot.chat.posts import Post
from bot.desk import cards, retraction, saved_answers, teaching
from bot.desk.context import DeskContext, in_time
from bot.desk.layout import paragraphs
from bot.desk.viewer import find_viewer
from bot.inbox import shown
from bot.inbox.store import Incoming
from bot.outbox import store as outbox
from bot.platforms import staff_channels

if TYPE_CHECKING:
    from agent.runtime.services import Services

LIST_KEY = "open:"
LISTED_TICKETS = 20


async def carry_out(context: DeskContext, services: "Services", incoming: Incoming) -> bool:
    """True when staff gave an instruction, so that the message takes no turn. Safe to repeat.

    The classifier reads first, so that a plain question costs no look-up, transaction or call to the chat model.
    """
    envelope, place = incoming.envelope, incoming.envelope.place
    if envelope.unprompted or envelope.workflow or not incoming.text:
        return False
    guess, sure = await services.triage.read_staff(incoming.text)
    if guess is None or not (sure or services.model or guess is StaffIntent.CORRECT):
        return False
    channels = staff_channels(context.settings, place.platform)
    viewer = await in_time(find_viewer(context, Actor(envelope.author.key)), None)
    if not (viewer and viewer.channels & {*channels, *([""] if context.settings.staff else [])}):
        return False

    turn = await context.db.read(_last_posted, incoming)
    # Staff who address the bot beneath its answer to somebody else are hardly asking a question of their own.
    steps_in = guess is StaffIntent.CORRECT and turn and not same_person(turn.asker, envelope.author.key)
    told = Instruction(guess) if sure or steps_in else None
    try:
        async with services.model_on_budget() as (model, meter):
            if model:
                last = FaqEntry(turn.question, turn.reply.text) if turn else None
                told = await read_instruction(incoming.text, last, model, services.checker, meter)
    except ModelFailure:
        services = replace(services, model=None)
    try:
        if told and told.intent is StaffIntent.OPEN_TICKETS:
            await _list_open(context, incoming, viewer.tickets, in_staff_channel=place.channel in channels)
        elif not (told and (viewer.serves(place) or place.channel in viewer.channels)):
            return False
        elif told.intent is StaffIntent.SAVE:
            await _offer_to_save(context, services, incoming, told)
        elif told.intent is StaffIntent.CORRECT and turn:
            await _offer_to_correct(context, incoming, told, turn)
        else:
            return False
    except Refusal as why:
        if why.key != "desk.done_already":  # else an earlier try has stored the post
            await context.db.write(_answer, incoming, Post(context.say(why.key, **why.values)))
    context.delivery.wake()
    return True


def _last_posted(connection: sa.Connection, incoming: Incoming) -> StoredTurn | None:
    turn = last_answer(connection, incoming.thread_id or "")
    return turn if turn and was_posted(connection, turn.id) else None


def _answer(connection: sa.Connection, incoming: Incoming, post: Post, key: str | None = None) -> None:
    key, place = key or incoming.turn_id, incoming.envelope.place
    outbox.put(connection, key, place, post, thread_id=incoming.thread_id, response=incoming.response)


def _as_message(incoming: Incoming, place: ConversationRef, *, direct: bool) -> Message:
    said = incoming.envelope
    return Message(place, said.message_id, said.author, incoming.text, 0, direct=direct, by_app=said.by_app)


async def _offer_to_save(context: DeskContext, services: "Services", incoming: Incoming, told: Instruction) -> None:
    """What the message teaches, else what it quotes, else the replies of whoever last said something there."""
    envelope = incoming.envelope
    place, by = envelope.place, Actor(envelope.author.key, await context.name_of(envelope.author))
    earlier = await teaching.earlier_talk(context, place, envelope.message_id)
    own, *quotes = (_as_message(one, place, direct=envelope.private) for one in (incoming, *shown.apart(incoming)[0]))
    replies = [said for said in earlier[1:] if said.author.id != earlier[0].author.id and not said.addressed]
    said = replace(own, text=told.answer or own.text)
    for candidate in () if told.answer else (*quotes, *reversed(replies)):
        theirs = [one for one in replies if one.author.id == candidate.author.id and candidate in replies]
        whole = "\n\n".join(one.text for one in theirs or [candidate])
        if text := await without_holding_lines(whole, services.triage):
            said = replace(candidate, text=text)
            break
    proposal = await teaching.proposal_of(context, said, [one for one in earlier if one.id != said.id], by)
    entry = FaqEntry(told.question or proposal.question, proposal.text)
    if not told.answer:
        async with services.model_on_budget() as (model, meter):
            entry = await write_entry(proposal.question, [proposal.text], model, services.checker, meter)
    proposal = replace(proposal, question=entry.question, text=entry.text)

    def work(connection: sa.Connection) -> None:
        draft = teaching.begin_draft(connection, proposal, incoming.turn_id)
        post = saved_answers.draft_post(draft, context.settings.language)
        _answer(connection, incoming, post, saved_answers.draft_key(draft.number))

    await context.db.write(work)


async def _offer_to_correct(context: DeskContext, incoming: Incoming, told: Instruction, turn: StoredTurn) -> None:
    """A button, since only a click can open the form. Their words wait for it in a draft."""
    by = Actor(incoming.envelope.author.key)
    proposal = Proposal(turn.place, turn.question, told.answer or incoming.text, turn.asker, by)

    def work(connection: sa.Connection) -> None:
        draft = teaching.begin_draft(connection, proposal, incoming.turn_id)
        post = retraction.staffs_choice(turn, context.settings.language, draft.number)
        _answer(connection, incoming, post, saved_answers.draft_key(draft.number))

    await context.db.write(work)


async def _list_open(
    context: DeskContext, incoming: Incoming, theirs: sa.ColumnElement[bool], *, in_staff_channel: bool
) -> None:
    """A staff channel is shown its own tickets. Anywhere else, they go to that person directly."""
    envelope, language = incoming.envelope, context.settings.language
    found = await context.db.read(tickets.find_tickets, tickets.LIVE, theirs)
    where = envelope.place
    if in_staff_channel and not incoming.is_ephemeral:
        found = [one for one in found if context.settings.staff_channel_for(one.place) == where.channel]
    else:
        found = [one for one in found if not one.confidential]  # those are named in their own channel alone
        try:
            if envelope.command or not envelope.direct:
                where = await context.platforms[where.platform].direct(envelope.author)
        except (Refused, TryAgain):
            raise Refusal("open_tickets.list_elsewhere") from None
    found.sort(key=lambda one: (one.state == "claimed", one.priority != "high", one.opened_at))
    lines = (
        f"- {cards.heading(one, language)} · {linked(one_line(one.question, 80), one.link)}"
        for one in found[:LISTED_TICKETS]
    )
    more = context.say("open_tickets.list_more", count=len(found) - LISTED_TICKETS) if found[LISTED_TICKETS:] else ""
    heading = context.say("open_tickets.list" if found else "open_tickets.list_empty", count=len(found))

    def work(connection: sa.Connection) -> None:
        post = Post(paragraphs(heading, "\n".join(lines), more))
        outbox.put(connection, LIST_KEY + incoming.turn_id, where, post, thread_id=incoming.thread_id, lifetime=600)
        if where != envelope.place:
            _answer(connection, incoming, Post(context.say("open_tickets.list_sent")))

    await context.db.write(work)
