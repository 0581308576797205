"""Staff teach the bot where the talk is: they save a message as an answer, or correct one of its own."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn
from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.support import actions
from agent.support.actions import Refusal
from agent.support.saved_answers import drafts, proposals
from agent.support.saved_answers.drafts import QUESTION_CHARS, AnswerDraft, FaqEntry
from agent.support.saved_answers.proposals import Proposal
from agent.text.plain import one_line
from bot.chat.events import Click, Message
from bot.chat.posts import Form, Post
from bot.desk import retraction, saved_answers
from bot.desk.clicks import find_for_staff, number_in, on_click, typed
from bot.desk.context import DeskContext, in_time
from bot.desk.replies import clicked_turn
from bot.inbox.cleaning import cleaned
from bot.outbox import store as outbox

THREAD_MESSAGES = 100


async def earlier_talk(context: DeskContext, place: ConversationRef, before: str) -> list[Message]:
    """Nothing outside a thread, or where the bot may not read: staff can write the question themselves."""
    if not place.thread:
        return []
    found = await in_time(context.platforms[place.platform].history(place, before, THREAD_MESSAGES), [])
    return [await cleaned(message) for message in found if message.text]


async def proposal_of(context: DeskContext, said: Message, earlier: Sequence[Message], by: Actor) -> Proposal:
    """That message, as the answer to the one that it replies to, or else to its thread's first."""
    place, asked = said.place, next(iter((*said.quotes, *earlier)), None)
    name, secluded = await asyncio.gather(
        in_time(context.name_of(said.author), said.author.name), saved_answers.is_secluded(context, place)
    )
    asker = asked.author.key if asked and not (asked.by_app or said.direct) else by.key
    author = by if said.by_app else Actor(said.author.key, name)
    return Proposal(
        place, asked.text if asked else "", said.text, asker, author, private=said.direct, secluded=secluded
    )


def begin_draft(connection: sa.Connection, proposal: Proposal, key: str) -> AnswerDraft:
    if proposals.is_confidential(connection, proposal.place):
        raise Refusal("learning.confidential")
    if draft := proposals.propose(connection, proposal, key, listed=False):
        return draft
    raise Refusal("desk.done_already")


@on_click("message.save")
async def save_message(context: DeskContext, click: Click) -> Form:
    said = click.target
    by, earlier = await asyncio.gather(
        context.staff_member(click, click.place), earlier_talk(context, click.place, said.id if said else "")
    )
    if not (said and said.text):
        raise Refusal("learning.no_words")
    draft = await context.db.write(begin_draft, await proposal_of(context, said, earlier, by), click.id)
    return saved_answers.editor(context, "draft.edited", str(draft.number), draft)


def _to_correct(
    connection: sa.Connection, click: Click
) -> tuple[tuple[StoredTurn, AnswerDraft | None], ConversationRef]:
    """The value is a turn's handle. After a slash comes the draft that holds what staff said of it."""
    handle, _, number = click.value.partition("/")
    turn, place = clicked_turn(connection, replace(click, value=handle))
    draft = drafts.find_draft(connection, number_in(replace(click, value=number))) if number else None
    return (turn, draft), place


@on_click("answer.correct")
async def open_correction(context: DeskContext, click: Click) -> Form:
    (turn, draft), _ = await find_for_staff(context, click, _to_correct)
    entry = draft or FaqEntry(one_line(turn.question, QUESTION_CHARS), "")
    form = saved_answers.editor(context, "answer.corrected", click.value, entry)
    return replace(form, title=context.say("correction.form_title"), submit=context.say("correction.submit"))


@on_click("answer.corrected")
async def send_correction(context: DeskContext, click: Click) -> Post:
    (turn, draft), by = await find_for_staff(context, click, _to_correct)
    settings, secluded = context.settings, await saved_answers.is_secluded(context, turn.place)
    question, text = typed(click, "question"), typed(click, "text")

    def work(connection: sa.Connection) -> Post:
        saved = actions.correct(connection, settings, turn, text, by, question=question, secluded=secluded)
        if draft and drafts.change_draft(connection, draft.number, state="discarded", text=""):
            outbox.edit(connection, saved_answers.draft_key(draft.number), Post(context.say("correction.done")))
        retraction.blank_withdrawn(connection, settings.language)
        return saved_answers.answer_post(saved, settings.language)

    return await context.db.write(work)
