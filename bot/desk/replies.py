"""A reply as its asker sees it, and the buttons beneath it."""

import asyncio
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.numbering import source_lines
from agent.citations.receipts import turn_receipt
from agent.conversations.stored_turns import ANSWER_KINDS, StoredTurn, by_handle, is_latest, summary_up_to, topic_of
from agent.conversations.withdrawals import withdrawal_of
from agent.core.identity import Actor, same_person
from agent.core.reply import Reply
from agent.core.request import ConversationRef, Request
from agent.knowledge.access import readable
from agent.messages import say
from agent.support import actions, feedback
from agent.support.actions import Refusal
from agent.support.tickets import store as tickets
from agent.support.tickets.opening import Opened, open_ticket
from bot.chat.events import Click, Person
from bot.chat.posts import Button, Form, FormField, Post, Upload
from bot.desk import cards
from bot.desk.clicks import on_click, typed
from bot.desk.context import DeskContext, in_time, person_of
from bot.desk.layout import paragraphs
from bot.inbox import store as inbox
from bot.outbox import store as outbox


def reply_post(reply: Reply, handle: str | None, remark: str = "") -> Post:
    """A reply that was not stored has no handle, and so no buttons."""
    return Post(
        paragraphs(reply.text, remark),
        footer=source_lines(reply),
        buttons=_buttons(reply, handle) if handle else (),
        upload=Upload(f"{reply.kind}.md", reply.full_text) if reply.full_text else None,
    )


def button(name: str, handle: str, language: str) -> Button:
    return Button(f"reply.{name}", say(f"desk.{name}", language), handle)


def _buttons(reply: Reply, handle: str) -> tuple[Button, ...]:
    language = reply.language
    choice: tuple[Button, ...] = ()
    if reply.awaits:
        yes = Button("reply.yes", say(f"desk.yes_{reply.awaits}", language), handle, "primary")
        choice = (yes, Button("reply.no", say(f"desk.no_{reply.awaits}", language), handle))
    if reply.kind == "escalation" and reply.ticket and reply.citations and reply.mode:
        return (button("solved", handle, language),)
    if reply.kind not in ANSWER_KINDS or reply.awaits == "go-ahead":
        return choice
    names = ("sources", "helpful", "not_helpful", *(() if choice else ("person",)))
    return (*(button(name, handle, language) for name in names), *choice)


def staff_buttons(turn: StoredTurn, language: str, draft: int | None = None) -> tuple[Button, ...]:
    """`draft` holds the words with which the correction's form opens."""
    return (
        Button("answer.correct", say("correction.write", language), turn.handle + (f"/{draft}" if draft else "")),
        Button("answer.retract", say("correction.retract", language), turn.handle, "danger"),
    )


def clicked_turn(connection: sa.Connection, click: Click) -> tuple[StoredTurn, ConversationRef]:
    turn = by_handle(connection, click.value)
    if turn is None or turn.place.platform != click.author.platform:
        raise Refusal("desk.stale")
    return turn, turn.place


async def readable_there(context: DeskContext, turn: StoredTurn, reader: Person | None = None) -> frozenset[str]:
    """What its asker, or `reader`, may read today in the reply's conversation: perhaps less than when it was given."""
    platform, reader = context.platforms[turn.place.platform], reader or person_of(turn.asker)
    internal = await in_time(platform.is_internal(turn.place, reader, direct=turn.private), False)
    return readable(context.settings, turn.place, internal=internal, asker=turn.asker if turn.private else None)


@on_click("reply.sources")
async def show_sources(context: DeskContext, click: Click) -> Post:
    """The receipt, for whoever clicked alone. Staff get Correct and Retract with it."""
    turn = await context.db.read(_unwithdrawn_turn, click)
    known_staff = in_time(context.is_staff(click.author, turn.place), False)
    collections, is_staff = await asyncio.gather(readable_there(context, turn, click.author), known_staff)
    receipt = await context.db.read(turn_receipt, turn.id, collections, turn.reply.language)
    buttons = staff_buttons(turn, context.settings.language) if is_staff else ()
    return Post(receipt.text, footer=source_lines(receipt), buttons=buttons)


@on_click("reply.helpful")
async def helpful(context: DeskContext, click: Click) -> Post:
    turn = await _rate(context, click, helpful=True)
    return Post(say("desk.thanks", turn.reply.language))


@on_click("reply.not_helpful")
async def not_helpful(context: DeskContext, click: Click) -> Form:
    """The rating counts at once, whether or not the form is sent."""
    language = (await _rate(context, click, helpful=False)).reply.language
    field = FormField("reason", say("desk.reason_field", language), required=False)
    return Form("reply.reason", click.value, say("desk.reason_title", language), (field,), say("desk.send", language))


@on_click("reply.reason")
async def give_reason(context: DeskContext, click: Click) -> Post:
    turn = await _rate(context, click, helpful=False, reason=typed(click, "reason", required=False))
    language = turn.reply.language
    return Post(say("desk.sorry", language), buttons=(button("person", turn.handle, language),))


@on_click("reply.person")
async def get_person(context: DeskContext, click: Click) -> Post:
    """A ticket about this very reply, however long ago it was given. A worker posts its card and says so."""
    turn, place = await context.db.read(clicked_turn, click)
    if context.settings.topics and not place.confidential:
        place = place.about(await context.db.read(topic_of, turn), confidential=False)
    language, for_desk = turn.reply.language, context.settings.uses_helpdesk(place)
    has_staff = for_desk or context.settings.staff_channel_for(place) is not None
    key, asker = f"click:{click.id}", click.author.key
    request = Request(key, "", turn.thread_id, place, asker, private=turn.private, collections=frozenset())

    def work(connection: sa.Connection) -> Opened:
        opened = open_ticket(
            connection,
            request,
            question=turn.question,
            summary=summary_up_to(connection, turn, context.settings.language),
            steps=turn.reply.steps,
            nearest=turn.pages,
            reason="asked",
            language=language,
            for_desk=for_desk,
            urgent=context.settings.is_urgent(place),
            evidence=[*dict.fromkeys(one.passage for one in turn.reply.citations if turn.reply.level > 1)],
        )
        if has_staff and not opened.existing:
            tickets.update_ticket(connection, opened.number, word_owed="any")
        return opened

    opened = await context.db.write(work)
    news = "nobody_told" if not has_staff else "is_open" if opened.existing else "now_open"
    return Post(say(f"ticket.{news}", language, number=opened.number))


@on_click("reply.solved")
async def solved(context: DeskContext, click: Click) -> Post:
    """One of the closest passages settled it, so staff need not."""
    turn = await context.db.read(_own_turn, click)
    language, number = turn.reply.language, turn.reply.ticket or 0
    name = await in_time(context.name_of(click.author), click.author.name or click.author.id)

    def work(connection: sa.Connection) -> bool:
        note = say("desk.solved_note", context.settings.language, question=turn.question)
        closed = actions.mark_solved(connection, number, turn.id, Actor(click.author.key, name), note)
        _remove_buttons(connection, turn, "reply.solved")
        cards.redraw(connection, number, context.settings.language)
        return closed

    news = "desk.solved_closed" if await context.db.write(work) else "desk.solved_kept"
    return Post(say(news, language, number=number))


@on_click("reply.yes")
@on_click("reply.no")
async def choose(context: DeskContext, click: Click) -> Post | None:
    """Answer the reply's yes-or-no question, as if the asker had typed it."""
    turn = await context.db.read(_own_turn, click)

    def work(connection: sa.Connection) -> Post | None:
        once = replace(click, id=f"choice-{turn.handle}")
        word = click.action.removeprefix("reply.")
        # Whether a tool call still waits is for its turn to say: another message may be queued ahead of this click.
        confirms = turn.id if turn.reply.awaits == "tool" else ""
        is_open = confirms or is_latest(connection, turn)
        if not (is_open and (incoming := inbox.from_click(connection, once, turn.thread_id, word))):
            raise Refusal("desk.moved_on", turn.reply.language)
        incoming = replace(incoming, envelope=replace(incoming.envelope, confirms=confirms))
        _remove_buttons(connection, turn, "reply.yes", "reply.no")
        return context.queue_turn(connection, incoming)

    return await context.db.write(work)


def _remove_buttons(connection: sa.Connection, turn: StoredTurn, *actions: str) -> None:
    if posted := outbox.get(connection, turn.id):
        kept = tuple(one for one in posted.post.buttons if one.action not in actions)
        outbox.put(connection, turn.id, posted.place, replace(posted.post, buttons=kept))


def _own_turn(connection: sa.Connection, click: Click) -> StoredTurn:
    turn, _ = clicked_turn(connection, click)
    if not same_person(click.author.key, turn.asker):
        raise Refusal("desk.asker_only", turn.reply.language)
    return turn


def _unwithdrawn_turn(connection: sa.Connection, click: Click) -> StoredTurn:
    turn, _ = clicked_turn(connection, click)
    if withdrawal_of(connection, turn.id):
        raise Refusal("desk.withdrawn", turn.reply.language)
    return turn


async def _rate(context: DeskContext, click: Click, *, helpful: bool, reason: str = "") -> StoredTurn:
    turn = await context.db.read(_unwithdrawn_turn, click)
    await context.db.write(feedback.rate, context.settings, turn, click.author.key, helpful=helpful, reason=reason)
    return turn
