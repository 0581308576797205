"""The buttons on a draft beneath a resolved ticket's card, and on the answer that is saved from it."""

import asyncio
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.core.request import ConversationRef
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.messages import say
from agent.settings.desk import DeskSettings
from agent.storage.tables.support import tickets
from agent.support import actions
from agent.support.actions import Refusal
from agent.support.saved_answers import drafts, proposals
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafts import QUESTION_CHARS, AnswerDraft, FaqEntry
from agent.support.saved_answers.proposals import Proposal
from agent.support.saved_answers.store import SavedAnswer
from agent.support.tickets.store import find_tickets, get_ticket
from agent.text.plain import escape, one_line
from bot.chat.events import Click
from bot.chat.posts import Button, Form, FormField, Post
from bot.desk.clicks import StaffClick, editable, find_for_staff, number_in, on_click, on_staff_click, typed
from bot.desk.context import DeskContext, in_time
from bot.desk.layout import paragraphs
from bot.outbox import store as outbox


def draft_key(number: int) -> str:
    return f"draft:{number}"


def draft_post(draft: AnswerDraft, language: str) -> Post:
    value = str(draft.number)
    if not draft.text:
        write = Button("draft.edit", say("learning.write", language), value)
        return Post(say("learning.nothing", language, number=draft.ticket), buttons=(write,))
    buttons: tuple[Button, ...] = (
        Button("draft.save", say("learning.save", language), value, "primary"),
        Button("draft.edit", say("desk.edit", language), value),
        Button("draft.discard", say("desk.discard", language), value),
    )
    if not draft.question:  # Edit asks for one
        buttons = buttons[1:]
    link = linked(say("desk.open_thread", language), draft.link) if draft.link else ""
    return _entry_post(f"{say('learning.offer', language)} {link}".strip(), draft, None, buttons, language)


async def offer_proposal(context: DeskContext, proposal: Proposal, key: str) -> None:
    """Propose it, with its link and audience looked up, and show it in the staff channel."""
    place = proposal.place
    link, secluded, staff = await asyncio.gather(
        context.link(place), is_secluded(context, place), context.staff_place(place)
    )
    proposal = replace(proposal, link=proposal.link or link, secluded=secluded)

    def work(connection: sa.Connection) -> None:
        if (draft := proposals.propose(connection, proposal, key)) and staff:
            post = draft_post(draft, context.settings.language)
            outbox.put(connection, draft_key(draft.number), staff, post, thread_id=draft.thread_id)

    await context.db.write(work)


async def is_secluded(context: DeskContext, place: ConversationRef) -> bool:
    """In doubt it is, which gives the narrower audience."""
    platform = context.platforms.get(place.platform)
    return await in_time(platform.is_secluded(place), True) if platform else True


def answer_post(answer: SavedAnswer, language: str) -> Post:
    value = str(answer.number)
    keep = Button("saved.keep", say("learning.keep", language), value, "primary")
    widen = Button("saved.widen", say("learning.widen", language), value)
    first = (keep,) if answer.in_review else () if answer.widened_to else (widen,)
    heading = say("learning.review" if answer.in_review else "learning.saved", language, number=value, date=answer.date)
    return _entry_post(heading, answer, answer.widened_to, first + edit_buttons(answer, language), language)


def edit_buttons(answer: SavedAnswer, language: str) -> tuple[Button, ...]:
    return (
        Button("saved.edit", say("desk.edit", language), str(answer.number)),
        Button("saved.remove", say("learning.remove", language), str(answer.number), "danger"),
    )


def _entry_post(
    heading: str, entry: AnswerDraft | SavedAnswer, widened_to: str | None, buttons: tuple[Button, ...], language: str
) -> Post:
    scope = "all" if widened_to else entry.collection.partition(":")[0]
    audience = say(f"learning.for_{scope}", language, collection=escape(widened_to or ""))
    words = say("learning.entry", language, question=escape(entry.question) or "…", text=entry.text)
    author = say("learning.by", language, name=escape(entry.author_name))
    return Post(paragraphs(heading, words), f"{author} {audience}", buttons)


async def ask_for_reviews(context: DeskContext, now: float) -> None:
    """An answer under review goes on being served."""

    def ask(connection: sa.Connection, answer: SavedAnswer, place: ConversationRef | None) -> None:
        if (due := answer_store.begin_review(connection, answer)) and place:
            key = f"review:{due.number}:{due.reviewed_at:.3f}"
            answer_store.set_post(connection, due.number, key)
            outbox.put(connection, key, place, answer_post(due, context.settings.language), thread_id=due.thread_id)

    for answer in await context.db.read(answer_store.due_for_review, context.settings, now):
        asked_in = await context.db.read(_place_of, answer)
        place = await context.staff_place(asked_in)
        if place or context.settings.staff_channel_for(asked_in) is None:
            await context.db.write(ask, answer, place)


def _pending_draft(connection: sa.Connection, click: Click) -> tuple[AnswerDraft, ConversationRef]:
    if (draft := drafts.find_draft(connection, number_in(click))) is None:
        raise Refusal("desk.stale")
    if draft.state not in drafts.UNDECIDED:
        raise Refusal("desk.done_already")
    return draft, get_ticket(connection, draft.ticket).place if draft.ticket else ConversationRef.from_key(draft.place)


def _answer(connection: sa.Connection, click: Click) -> tuple[SavedAnswer, ConversationRef]:
    answer = answer_store.get_answer(connection, number_in(click))
    return answer, _place_of(connection, answer)


def _place_of(connection: sa.Connection, answer: SavedAnswer) -> ConversationRef:
    """With its ticket's topic, while that ticket is kept."""
    kept = find_tickets(connection, tickets.c.number == answer.ticket)
    return kept[0].place if kept else ConversationRef.from_key(answer.place)


@on_staff_click("draft.save", _pending_draft)
def save(connection: sa.Connection, click: StaffClick, draft: AnswerDraft) -> Post | None:
    """Where the draft has no post that can show the outcome, whoever saved it is told in private."""
    post, own = accept_draft(connection, click.settings, draft), outbox.get(connection, draft_key(draft.number))
    return None if own and not own.response else post


def accept_draft(
    connection: sa.Connection, settings: DeskSettings, draft: AnswerDraft, *, widen_to: str | None = None
) -> Post:
    saved = actions.save_draft(connection, settings, draft)
    if widen_to:
        saved = answer_store.widen(connection, settings, saved.number, widen_to)
    answer_store.set_post(connection, saved.number, draft_key(draft.number))
    outbox.edit(connection, draft_key(draft.number), post := answer_post(saved, settings.language))
    return post


@on_staff_click("draft.discard", _pending_draft)
def discard(connection: sa.Connection, click: StaffClick, draft: AnswerDraft) -> None:
    drop_draft(connection, click.settings, draft)


def drop_draft(connection: sa.Connection, settings: DeskSettings, draft: AnswerDraft) -> None:
    actions.discard_draft(connection, draft)
    outbox.edit(connection, draft_key(draft.number), Post(say("learning.discarded", settings.language)))


@on_click("draft.edit")
async def edit_draft(context: DeskContext, click: Click) -> Form:
    draft, _ = await find_for_staff(context, click, _pending_draft)
    return editor(context, "draft.edited", str(draft.number), draft)


@on_staff_click("draft.edited", _pending_draft)
def draft_edited(connection: sa.Connection, click: StaffClick, draft: AnswerDraft) -> Post | None:
    """Sending the form saves the answer, as its button says."""
    return save(connection, click, actions.edit_draft(connection, draft, _typed_entry(click.event), click.by))


@on_staff_click("saved.widen", _answer)
def widen(connection: sa.Connection, click: StaffClick, answer: SavedAnswer) -> Post | None:
    return _show(connection, click, answer_store.widen(connection, click.settings, answer.number, DEFAULT_COLLECTION))


@on_staff_click("saved.keep", _answer)
def keep(connection: sa.Connection, click: StaffClick, answer: SavedAnswer) -> Post | None:
    return _show(connection, click, answer_store.keep(connection, answer.number))


@on_click("saved.edit")
async def edit_answer(context: DeskContext, click: Click) -> Form:
    answer, _ = await find_for_staff(context, click, _answer)
    return editor(context, "saved.edited", str(answer.number), answer)


@on_staff_click("saved.edited", _answer)
def answer_edited(connection: sa.Connection, click: StaffClick, answer: SavedAnswer) -> Post | None:
    revised = answer_store.revise(connection, click.settings, answer.number, _typed_entry(click.event), click.by)
    return _show(connection, click, revised)


@on_staff_click("saved.remove", _answer)
def remove(connection: sa.Connection, click: StaffClick, answer: SavedAnswer) -> Post | None:
    removed = Post(say("learning.removed", click.settings.language, number=answer.number))
    return _show(connection, click, answer_store.remove(connection, answer.number), removed)


def editor(context: DeskContext, action: str, value: str, entry: AnswerDraft | SavedAnswer | FaqEntry) -> Form:
    fields = (
        FormField("question", context.say("learning.question"), entry.question, multiline=False),
        FormField("text", context.say("learning.answer"), editable(entry.text)),
    )
    return Form(action, value, context.say("learning.form_title"), fields, context.say("learning.save"))


def _typed_entry(click: Click) -> FaqEntry:
    return FaqEntry(one_line(typed(click, "question"), QUESTION_CHARS), typed(click, "text"))


def _show(connection: sa.Connection, click: StaffClick, answer: SavedAnswer, post: Post | None = None) -> Post | None:
    """Update the answer's own post. Whoever clicked somewhere else is shown the outcome in private."""
    post = post or answer_post(answer, click.settings.language)
    own = outbox.get(connection, answer.post) if answer.post else None
    if own:
        outbox.put(connection, own.key, own.place, post)
    return None if own and own.place.channel == click.event.place.channel else post
