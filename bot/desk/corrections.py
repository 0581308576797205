"""Staff's list of answers whose evidence changed, and the corrections that they post from it."""

import uuid
from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.citations.receipts import turn_receipt
from agent.conversations.stored_turns import StoredTurn, find_turn
from agent.core.request import ConversationRef
from agent.messages import say
from agent.support import changes
from agent.support.actions import Refusal
from agent.support.changes import EvidenceChange, EvidenceGroup, Outdated
from agent.support.saved_answers.store import DAY
from agent.support.tickets.store import lock_desk
from agent.text.plain import one_line
from bot.chat.events import Click
from bot.chat.posts import Button, Post
from bot.desk.clicks import StaffClick, find_for_staff, number_in, on_click, on_staff_click
from bot.desk.context import DeskContext
from bot.desk.layout import brief, paragraphs
from bot.desk.private_threads import private_among
from bot.desk.replies import button, readable_there
from bot.outbox import store as outbox
from bot.platforms import staff_channels

PAGE = 10
LIST_KEY = "changes:"


class ChangeWatcher:
    """Looks at the receipts again whenever a sync has ended, and once at the start."""

    def __init__(self, context: DeskContext) -> None:
        self._context = context
        self._seen: dict[EvidenceGroup, object] | None = None

    async def check(self, now: float) -> None:
        context, days = self._context, self._context.settings.changed_evidence_days
        if not days or (versions := await context.db.read(changes.versions, now)) == (seen := self._seen):
            return
        changed = None if seen is None else {one for one in {*seen, *versions} if seen.get(one) != versions.get(one)}
        by_channel: dict[ConversationRef | None, list[Outdated]] = defaultdict(list)
        for one in await context.db.read(changes.outdated, now - days * DAY, changed):
            if one.turn.place.platform in context.platforms and context.settings.staff_channel_for(one.turn.place):
                by_channel[await context.staff_place(one.turn.place)].append(one)
        for place, found in by_channel.items():
            if place:
                hidden = await private_among(context, (one.turn.place for one in found if not one.turn.private))
                others = set(staff_channels(context.settings, place.platform)) - {place.channel}
                hidden |= {one.turn.place.key for one in found if one.turn.private or one.turn.place.channel in others}
                links = [None if one.turn.place.key in hidden else await context.link(one.turn.place) for one in found]
                await context.db.write(_list, place, list(zip(found, links, strict=True)), context.settings.language)
        if None not in by_channel:  # otherwise a staff channel was missing, and its list is still owed
            self._seen = versions


def correction_key(change: EvidenceChange) -> str:
    return f"correction:{change.number}"


def _change(connection: sa.Connection, click: Click) -> tuple[tuple[EvidenceChange, StoredTurn], ConversationRef]:
    for change in changes.find_changes(connection, number=number_in(click)):
        if turn := find_turn(connection, change.turn_id):
            return (change, turn), turn.place
    raise Refusal("desk.stale")


@on_click("change.correct")
async def correct(context: DeskContext, click: Click) -> None:
    (change, turn), _ = await find_for_staff(context, click, _change)
    language, collections = turn.reply.language, await readable_there(context, turn)

    def work(connection: sa.Connection) -> bool:
        lock_desk(connection)
        receipt = turn_receipt(connection, turn.id, collections, language)
        needed = receipt.level > 1
        if not changes.close(connection, change.number, "corrected" if needed else "dismissed"):
            raise Refusal("desk.done_already")
        if needed:
            text = paragraphs(say("correction.post", language, question=brief(turn.question)), receipt.text)
            post = Post(text, buttons=(button("person", turn.handle, language),))
            outbox.put(connection, correction_key(change), turn.place, post, thread_id=turn.thread_id)
        redraw(connection, change.batch, context.settings.language)
        return needed

    if not await context.db.write(work):
        raise Refusal("correction.unneeded")


@on_staff_click("change.dismiss", _change)
def dismiss(connection: sa.Connection, click: StaffClick, clicked: tuple[EvidenceChange, StoredTurn]) -> None:
    """The button names the page's last entry, so a second click cannot dismiss a page that nobody has seen."""
    last, _ = clicked
    for change in changes.find_changes(connection, batch=last.batch):
        if change.number <= last.number:
            changes.close(connection, change.number, "dismissed")
    redraw(connection, last.batch, click.settings.language)


def close_withdrawn(connection: sa.Connection, turn_id: str, language: str) -> None:
    for change in changes.find_changes(connection, turn_id=turn_id):
        changes.close(connection, change.number, "withdrawn")
        redraw(connection, change.batch, language)


def _list(
    connection: sa.Connection, place: ConversationRef, found: Sequence[tuple[Outdated, str | None]], language: str
) -> None:
    lock_desk(connection)
    if changes.add_list(connection, batch := uuid.uuid4().hex, place, found):
        redraw(connection, batch, language)


def redraw(connection: sa.Connection, batch: str, language: str) -> None:
    """One message, which shows the first page that still has something to decide."""
    if not (listed := changes.find_changes(connection, batch=batch)):
        outbox.edit(connection, LIST_KEY + batch, Post(say("correction.emptied", language)))
        return
    first = next((index for index, change in enumerate(listed) if change.state == "pending"), len(listed) - 1)
    start = first - first % PAGE
    page = list(enumerate(listed[start : start + PAGE], start + 1))
    lines = [f"{position}. {_entry(connection, change, language)}" for position, change in page]
    buttons = [
        Button("change.correct", say("correction.correct", language, position=position), str(change.number))
        for position, change in page
        if change.state == "pending"
    ]
    if buttons:
        buttons.append(Button("change.dismiss", say("correction.dismiss", language), str(page[-1][1].number)))
    later = len(listed[start + PAGE :])
    more = say("correction.more", language, count=later) if later else ""
    post = Post(paragraphs(say("correction.heading", language), "\n".join(lines), more), buttons=tuple(buttons))
    outbox.put(connection, LIST_KEY + batch, ConversationRef.from_key(listed[0].list_place), post)


def _entry(connection: sa.Connection, change: EvidenceChange, language: str) -> str:
    turn = find_turn(connection, change.turn_id) if change.link else None  # what was asked in private has no link
    asked = one_line(turn.question, 60) if turn else say("correction.private", language)
    outcome = "" if change.state == "pending" else say(f"correction.{change.state}", language)
    # A saved answer's title is a question, which may have been asked in private.
    titles = brief(", ".join(change.titles), 60) if turn else ""
    return " · ".join(filter(None, (linked(asked, change.link), titles, outcome and f"*{outcome}*")))
