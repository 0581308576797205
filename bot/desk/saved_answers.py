"""The buttons on a draft beneath a resolved ticket's card, and on the answer that is saved from it."""

from collections.abc import Callable

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.messages import say
from agent.settings.answers import AnswerSettings
from agent.support import actions
from agent.support.saved_answers import drafts
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafts import QUESTION_CHARS, AnswerDraft, FaqEntry
from agent.support.saved_answers.store import SavedAnswer
from agent.support.tickets import store as tickets
from agent.text.plain import escape, one_line
from bot.chat.events import Click
from bot.chat.posts import MAX_FIELD_CHARS, Button, Form, FormField, Post
from bot.desk.context import Declined, DeskContext, Handler, number_in, typed
from bot.desk.layout import paragraphs
from bot.outbox import store as outbox


def draft_key(number: int) -> str:
    return f"draft:{number}"


def draft_post(draft: AnswerDraft, language: str) -> Post:
    value = str(draft.number)
    if draft.state == "discarded":
        return Post(say("learning.discarded", language))
    if not draft.text:
        write = Button("draft.edit", say("learning.write", language), value)
        return Post(say("learning.nothing", language, number=draft.ticket), buttons=(write,))
    buttons = (
        Button("draft.save", say("learning.save", language), value, "primary"),
        Button("draft.edit", say("desk.edit", language), value),
        Button("draft.discard", say("desk.discard", language), value),
    )
    return _entry_post(say("learning.offer", language), draft, None, buttons, language)


def answer_post(answer: SavedAnswer, language: str) -> Post:
    value = str(answer.number)
    keep = Button("saved.keep", say("learning.keep", language), value, "primary")
    widen = Button("saved.widen", say("learning.widen", language), value)
    buttons = (
        *([keep] if answer.in_review else [] if answer.widened_to else [widen]),
        Button("saved.edit", say("desk.edit", language), value),
        Button("saved.remove", say("learning.remove", language), value, "danger"),
    )
    heading = say("learning.review" if answer.in_review else "learning.saved", language, number=value, date=answer.date)
    return _entry_post(heading, answer, answer.widened_to, buttons, language)


def _entry_post(
    heading: str, entry: AnswerDraft | SavedAnswer, widened_to: str | None, buttons: tuple[Button, ...], language: str
) -> Post:
    scope = "all" if widened_to else entry.collection.partition(":")[0]
    audience = say(f"learning.for_{scope}", language, collection=escape(widened_to or ""))
    words = say("learning.entry", language, question=escape(entry.question), text=entry.text)
    author = say("learning.by", language, name=escape(entry.author_name))
    return Post(paragraphs(heading, words), f"{author} {audience}", buttons)


async def save(context: DeskContext, click: Click) -> None:
    draft, _ = await _draft_and_staff(context, click)
    await context.db.write(_save, context.settings, draft)


async def discard(context: DeskContext, click: Click) -> None:
    draft, _ = await _draft_and_staff(context, click)

    def work(connection: sa.Connection) -> None:
        post = draft_post(actions.discard_draft(connection, draft), context.settings.language)
        outbox.edit(connection, draft_key(draft.number), post)

    await context.db.write(work)


async def edit_draft(context: DeskContext, click: Click) -> Form:
    draft, _ = await _draft_and_staff(context, click)
    return _editor(context, "draft.edited", draft)


async def draft_edited(context: DeskContext, click: Click) -> None:
    """Sending the form saves the answer, as its button says."""
    draft, by = await _draft_and_staff(context, click)
    entry = _typed_entry(click)
    await context.db.write(
        lambda connection: _save(connection, context.settings, actions.edit_draft(connection, draft, entry, by))
    )


async def widen(context: DeskContext, click: Click) -> Post | None:
    answer, _ = await _answer_and_staff(context, click)
    return await _change_answer(
        context,
        click,
        lambda connection: answer_store.widen(connection, context.settings, answer.number, DEFAULT_COLLECTION),
    )


async def keep(context: DeskContext, click: Click) -> Post | None:
    answer, _ = await _answer_and_staff(context, click)
    return await _change_answer(context, click, lambda connection: answer_store.keep(connection, answer.number))


async def edit_answer(context: DeskContext, click: Click) -> Form:
    answer, _ = await _answer_and_staff(context, click)
    return _editor(context, "saved.edited", answer)


async def answer_edited(context: DeskContext, click: Click) -> Post | None:
    (answer, by), entry = await _answer_and_staff(context, click), _typed_entry(click)
    return await _change_answer(
        context, click, lambda connection: answer_store.revise(connection, context.settings, answer.number, entry, by)
    )


async def remove(context: DeskContext, click: Click) -> Post | None:
    answer, _ = await _answer_and_staff(context, click)

    def work(connection: sa.Connection) -> Post | None:
        answer_store.remove(connection, answer.number)
        return _show(connection, click, answer, Post(context.say("learning.removed", number=answer.number)))

    return await context.db.write(work)


async def ask_for_reviews(context: DeskContext, now: float) -> None:
    """An answer under review goes on being served."""

    def ask(connection: sa.Connection, answer: SavedAnswer, place: ConversationRef | None) -> None:
        if (due := answer_store.begin_review(connection, answer)) and place:
            key = f"review:{due.number}:{due.reviewed_at:.3f}"
            answer_store.shown_under(connection, due.number, key)
            outbox.put(connection, key, place, answer_post(due, context.settings.language), thread_id=due.thread_id)

    for answer in await context.db.read(answer_store.due_for_review, context.settings, now):
        asked_in = ConversationRef.from_key(answer.place)
        place = await context.staff_place(asked_in)
        if place or context.settings.staff_channel_for(asked_in) is None:
            await context.db.write(ask, answer, place)


async def _draft_and_staff(context: DeskContext, click: Click) -> tuple[AnswerDraft, Actor]:
    draft = await context.db.read(drafts.find_draft, number_in(click))
    if draft is None:
        raise Declined("desk.stale")
    ticket = await context.db.read(tickets.get_ticket, draft.ticket)
    by = await context.staff_member(click, ticket.place)
    if draft.state != "pending":
        raise Declined("desk.done_already")
    return draft, by


async def _answer_and_staff(context: DeskContext, click: Click) -> tuple[SavedAnswer, Actor]:
    answer = await context.db.read(answer_store.get_answer, number_in(click))
    return answer, await context.staff_member(click, ConversationRef.from_key(answer.place))


def _editor(context: DeskContext, action: str, entry: AnswerDraft | SavedAnswer) -> Form:
    if len(entry.text) > MAX_FIELD_CHARS:
        raise Declined("desk.too_long", limit=MAX_FIELD_CHARS)
    fields = (
        FormField("question", context.say("learning.question"), entry.question, multiline=False),
        FormField("text", context.say("learning.answer"), entry.text),
    )
    return Form(action, str(entry.number), context.say("learning.form_title"), fields, context.say("learning.save"))


def _typed_entry(click: Click) -> FaqEntry:
    return FaqEntry(one_line(typed(click, "question"), QUESTION_CHARS), typed(click, "text"))


def _save(connection: sa.Connection, settings: AnswerSettings, draft: AnswerDraft) -> None:
    saved = actions.save_draft(connection, settings, draft)
    answer_store.shown_under(connection, saved.number, draft_key(draft.number))
    outbox.edit(connection, draft_key(draft.number), answer_post(saved, settings.language))


async def _change_answer(
    context: DeskContext, click: Click, change: Callable[[sa.Connection], SavedAnswer]
) -> Post | None:
    def work(connection: sa.Connection) -> Post | None:
        answer = change(connection)
        return _show(connection, click, answer, answer_post(answer, context.settings.language))

    return await context.db.write(work)


def _show(connection: sa.Connection, click: Click, answer: SavedAnswer, post: Post) -> Post | None:
    """Update the answer's own post. Whoever clicked somewhere else is shown the outcome in private."""
    own = outbox.get(connection, answer.post) if answer.post else None
    if own:
        outbox.put(connection, own.key, own.place, post)
    return None if own and own.place.channel == click.place.channel else post


CLICKS: dict[str, Handler] = {
    "draft.save": save,
    "draft.edit": edit_draft,
    "draft.edited": draft_edited,
    "draft.discard": discard,
    "saved.widen": widen,
    "saved.keep": keep,
    "saved.edit": edit_answer,
    "saved.edited": answer_edited,
    "saved.remove": remove,
}
