"""The answers that staff saved: finding, adding, editing and removing them."""

from collections.abc import Callable

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.knowledge.access import DEFAULT_COLLECTION, own_collection
from agent.knowledge.store import passage_counts
from agent.messages import say
from agent.storage.tables.support import staff_answers, tickets
from agent.support import actions
from agent.support.saved_answers import store
from agent.support.saved_answers.drafts import QUESTION_CHARS, FaqEntry, verbatim
from agent.support.saved_answers.store import SavedAnswer
from agent.text.plain import has_words, one_line
from agent.text.secrets import mask
from bot.chat.posts import Post
from bot.console.channels import channel_names, known_channels
from bot.console.collections import read_by
from bot.console.visit import Done, Missing, View, Visit, page
from bot.desk.saved_answers import answer_post
from bot.desk.viewer import Viewer
from bot.outbox import store as outbox

LIST = "/console/answers/saved"
COLLECTION = staff_answers.c.collection
FOR_ONE = COLLECTION.startswith("person:") | COLLECTION.startswith("thread:")
FOR_CHANNEL = COLLECTION.startswith("channel:")


@page("/answers/saved")
async def listing(visit: Visit) -> View:
    query = sa.select(*staff_answers.c["number", "question", "text", "author_name", "saved_at", "in_review"])
    query = query.add_columns(COLLECTION, staff_answers.c.widened_to, staff_answers.c.overrules)
    query = query.where(_theirs(visit.viewer), ~FOR_ONE | staff_answers.c.widened_to.is_not(None))
    if text := visit.query("text")[:200]:
        query = query.where(
            sa.or_(*(one.icontains(text, autoescape=True) for one in staff_answers.c["question", "text"]))
        )
    found = await visit.paged(query.order_by(staff_answers.c.number.desc()))
    readers = await _readers(visit, [row.widened_to or row.collection for row in found.rows])
    return View("saved_answers.html", answers=found, readers=readers)


@page("/answers/saved/new")
async def new(visit: Visit) -> View:
    choices = await _choices(visit)
    read_there = visit.console.settings.channel(visit.query("channel")).collections or ()
    chosen = next((name for name in (*read_there, DEFAULT_COLLECTION) if name in choices), "")
    return View("saved_answer.html", answer=None, choices=choices, chosen=chosen)


@new.action
async def add(visit: Visit) -> Done:
    entry, collection = typed_entry(visit), visit.text("_collection")
    if collection not in await _choices(visit):
        raise UsageError("Your channels do not read that collection. Choose another.")

    def work(connection: sa.Connection) -> SavedAnswer:
        same = staff_answers.c.question == entry.question, staff_answers.c.collection == collection
        if store.find_answers(connection, *same):
            raise UsageError("This very question has a saved answer there already. Find it under Saved, and edit it.")
        settings, by = visit.console.settings, visit.viewer.actor
        return actions.save_answer(connection, settings, entry.question, entry.text, by, collection)

    saved = await visit.change("Added a saved answer", work)
    return Done("Saved. The next person who asks gets this answer.", f"{LIST}/{saved.number}")


@page("/answers/saved/{number:int}")
async def one(visit: Visit) -> View:
    answer = await visit.db.read(_answer, visit)
    can_share = DEFAULT_COLLECTION not in answer.collections and may_share(visit.viewer)
    readers = await _readers(visit, answer.collections)
    return View("saved_answer.html", answer=answer, readers=readers, can_share=can_share)


@one.action
async def edit(visit: Visit) -> Done:
    entry, settings = typed_entry(visit), visit.console.settings
    await _change(visit, "Edited", lambda db, number: store.revise(db, settings, number, entry, visit.viewer.actor))
    return Done("Saved.")


@one.action
async def share(visit: Visit) -> Done:
    if not may_share(visit.viewer):
        raise UsageError("Your channels do not read the default collection. Ask an admin to share it.")
    settings = visit.console.settings
    await _change(visit, "Shared", lambda db, number: store.widen(db, settings, number, DEFAULT_COLLECTION))
    return Done("Shared with everyone.")


@one.action
async def remove(visit: Visit) -> Done:
    gone = Post(say("learning.removed", visit.console.settings.language, number=visit.number("saved answer")))
    await _change(visit, "Removed", store.remove, gone)
    return Done("Removed. Footnote no longer gives that answer.", LIST)


def typed_entry(visit: Visit) -> FaqEntry:
    question, text = one_line(visit.text("question")), visit.text("text")
    if not (has_words(question) and has_words(text)):
        raise UsageError("The question or the answer is empty. Write both.")
    if len(question) > QUESTION_CHARS:
        raise UsageError(f"The question has more than {QUESTION_CHARS} characters. Shorten it.")
    return verbatim(mask(question), [text])


async def _change(
    visit: Visit, did: str, work: Callable[[sa.Connection, int], SavedAnswer], post: Post | None = None
) -> None:
    """Its post in the staff channel follows."""

    def checked(connection: sa.Connection) -> None:
        answer = _answer(connection, visit)
        if visit.text("_seen") != str(answer.reviewed_at):
            raise UsageError("Somebody changed this answer meanwhile, so nothing was done. Compare, and try again.")
        answer = work(connection, answer.number)
        if answer.post:
            outbox.edit(connection, answer.post, post or answer_post(answer, visit.console.settings.language))

    await visit.change(f"{did} saved answer {visit.number('saved answer')}", checked)


def _answer(connection: sa.Connection, visit: Visit) -> SavedAnswer:
    numbered = staff_answers.c.number == visit.number("saved answer")
    for answer in store.find_answers(connection, numbered, _theirs(visit.viewer)):
        return answer
    raise Missing("saved answer")


def _theirs(viewer: Viewer) -> sa.ColumnElement[bool]:
    """It belongs to its ticket's staff, else to those of the place where it was asked, else to its readers'."""
    ticket = sa.exists().where(tickets.c.number == staff_answers.c.ticket)
    named = sa.true() if viewer.admin else COLLECTION.in_(read_by(viewer))
    by_readers = sa.case((FOR_CHANNEL, viewer.talk(sa.func.substr(COLLECTION, 9, type_=sa.Text) + ":")), else_=named)
    return sa.case(
        (ticket, ticket.where(viewer.tickets)),
        (FOR_ONE & staff_answers.c.widened_to.is_(None), sa.false()),
        (staff_answers.c.place.startswith("terminal:"), by_readers),
        else_=viewer.talk(staff_answers.c.place),
    )


def may_share(viewer: Viewer) -> bool:
    return viewer.admin or DEFAULT_COLLECTION in read_by(viewer)


async def _choices(visit: Visit) -> dict[str, str]:
    names = read_by(visit.viewer)
    if visit.viewer.admin:
        names |= {DEFAULT_COLLECTION, *(name for name in await visit.db.read(passage_counts) if ":" not in name)}
    channels = (place for place in await known_channels(visit) if place.workspace and visit.viewer.reads(place))
    return await _readers(visit, [*sorted(names), *map(own_collection, channels)])


async def _readers(visit: Visit, collections: list[str]) -> dict[str, str]:
    """Who gets the answers of each, in words."""
    places = {
        name: ConversationRef.from_key(name.removeprefix("channel:"))
        for name in collections
        if name.startswith("channel:") and name.count(":") == 3
    }
    channels = await channel_names(visit, places.values())
    fixed = {DEFAULT_COLLECTION: "Everyone", "person": "Only the person who asked", "thread": "Only its private thread"}
    return {
        name: f"Only {channels[places[name].channel]}"
        if name in places
        else fixed.get(name.partition(":")[0], f"Channels that read {name}")
        for name in collections
    }
