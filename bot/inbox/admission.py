"""The gateway's side of the inbox: the one transaction that takes in an event. Nothing here touches the network."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from agent.conversations.attachments import delete_borrowed_files, delete_files
from agent.conversations.threads import find_thread, request_stop, set_muted
from agent.core.request import ConversationRef
from agent.intent import is_stop, language_of, workflow_prefix
from agent.messages import say
from agent.settings.inbox import InboxSettings
from agent.storage.database import serialise
from agent.storage.tables.turns import inbox as rows
from agent.support.tickets.store import holds
from bot.chat.events import Message, Person
from bot.chat.posts import Post
from bot.inbox import bookmarks, overheard, shown, throttling, unseen
from bot.inbox import store as inbox
from bot.inbox.reply_policy import Reaction, ThreadStatus, react
from bot.inbox.store import OPEN_TO_EDITS, UNFINISHED, Envelope, Incoming, MessageState, conversation
from bot.outbox import store as outbox

_STATES = {Reaction.LISTEN: MessageState.HEARD, Reaction.STOP: MessageState.DONE}


def admit_message(connection: sa.Connection, settings: InboxSettings, message: Message, *, for_staff: bool) -> bool:
    """Whether it gave a worker something to do. A message that the desk took `for_staff` is only listened to."""
    place, key = message.place, inbox.message_key(message.place, message.id)
    serialise(connection, place.key)
    if message.by_app:
        if thread := find_thread(connection, place):
            shown.store(connection, thread.id, place, message)
        return False
    earlier = inbox.state_of(connection, key)
    if earlier is MessageState.HEARD and message.addressed:  # only its second copy shows the mention
        connection.execute(rows.delete().where(rows.c.key == key))
    elif earlier:
        if message.quotes:
            shown.add_late(connection, message)
        return False

    thread = find_thread(connection, place)
    status = _thread_status(connection, thread, message) if thread else None
    listening, says_stop = settings.channel(place.channel).listen, is_stop(message.text)
    reaction = react(message, status, listening=listening, says_stop=says_stop)
    if for_staff and not (reaction is Reaction.STOP and status and status.working_for_author):
        reaction = Reaction.LISTEN if thread else Reaction.IGNORE
    is_talk = reaction in (Reaction.LISTEN, Reaction.IGNORE) and message.text and not (for_staff or says_stop)
    may_call_a_person = bool(listening and is_talk and not (status and status.claimed))
    if reaction is Reaction.IGNORE and not may_call_a_person:
        return False

    envelope = Envelope(
        place,
        message.author,
        message.id,
        files=message.files,
        direct=message.direct,
        shared=message.shared,
        unprompted=reaction is Reaction.VOLUNTEER,
        joins=not thread and bool(place.thread) and not message.opens_thread,
    )
    if reaction is Reaction.IGNORE:  # the bot does not join a thread by overhearing it
        overheard.store(connection, Incoming(key, None, message.text, envelope, message.sent_at))
        return True
    thread_id = conversation(connection, settings, envelope, now=message.sent_at)
    state = _STATES.get(reaction, MessageState.WAITING)
    text = "" if state is MessageState.DONE else message.text
    incoming = Incoming(key, thread_id, text, envelope, message.sent_at, state, long=bool(workflow_prefix(text)))
    if may_call_a_person:
        overheard.store(connection, incoming)
    else:
        throttling.store_message(connection, settings, incoming)
    if reaction is not Reaction.STOP:
        shown.store(connection, thread_id, place, message)
    if reaction is Reaction.STOP:
        _stop(connection, incoming, thread_id, language_of(message.text, default=settings.language))
    elif reaction is Reaction.VOLUNTEER:  # until it turns out to have something to say
        set_muted(connection, thread_id, True)
        if settings.unseen_post_minutes and settings.staff_channel_for(place):
            unseen.watch(connection, incoming)
    elif reaction is Reaction.ANSWER and thread and thread.muted:
        set_muted(connection, thread_id, False)
    bookmarks.advance(connection, message)
    return may_call_a_person or reaction is not Reaction.LISTEN


def admit_command(connection: sa.Connection, settings: InboxSettings, incoming: Incoming) -> Post | None:
    """A command in a channel gets its thread when a worker has posted the question. A post says that it must wait."""
    envelope = incoming.envelope
    if envelope.place.thread or envelope.direct:
        is_new = envelope.command and bool(envelope.place.thread) and not find_thread(connection, envelope.place)
        thread_id = conversation(connection, settings, envelope)
        set_muted(connection, thread_id, False)
        incoming = replace(incoming, thread_id=thread_id, envelope=replace(envelope, joins=is_new))
    return throttling.store_command(connection, settings, incoming)


def admit_edit(connection: sa.Connection, place: ConversationRef, message_id: str, text: str) -> None:
    still_open = rows.c.state.in_(OPEN_TO_EDITS) & (rows.c.text != text)
    edited = rows.update().where(rows.c.key == inbox.message_key(place, message_id), still_open)
    connection.execute(edited.values(text=text, revision=rows.c.revision + 1))
    unseen.reword(connection, inbox.message_key(place, message_id), text)


def admit_deletion(connection: sa.Connection, place: ConversationRef, message_id: str, language: str) -> None:
    """It is too late to take back an answer, but never to stop drawing on the message's files."""
    unseen.drop(connection, inbox.message_key(place, message_id), language)
    shown.close(connection, place, message_id)
    delete_borrowed_files(connection, message_id)
    stored = rows.select().where(rows.c.key == inbox.message_key(place, message_id))
    if not (row := connection.execute(stored.with_for_update()).first()):
        return
    deleted = inbox.from_row(row)
    inbox.update(connection, row.number, envelope=inbox.to_json(replace(deleted.envelope, files=())))
    delete_files(connection, deleted.thread_id, [deleted.turn_id, *deleted.earlier_turn_ids])
    if deleted.state in OPEN_TO_EDITS:
        connection.execute(inbox.CLOSE.filter_by(number=row.number).values(revision=row.revision + 1))
        if row.long and row.starts:
            request_stop(connection, row.thread_id)


def admit_stop_click(connection: sa.Connection, number: int, place: ConversationRef) -> bool:
    """False when the run that the button belongs to is over."""
    row = connection.execute(rows.select().where(rows.c.number == number, rows.c.state == MessageState.WAITING)).first()
    if not row or inbox.from_row(row).envelope.place.platform != place.platform:
        return False
    request_stop(connection, row.thread_id)
    return True


def _thread_status(connection: sa.Connection, thread: sa.Row[*tuple[Any, ...]], message: Message) -> ThreadStatus:
    working = is_stop(message.text) and _is_working(connection, thread.id, message.author)
    if message.addressed or message.direct:
        return ThreadStatus(working_for_author=working)
    here, author = rows.c.thread_id == thread.id, message.author.key
    others = sa.exists().where(here, rows.c.asker != author, ~shown.IS_SHOWN)
    crowded = thread.asker != author or connection.scalar(sa.select(others))
    return ThreadStatus(thread.muted, holds(connection, thread.id), bool(crowded), working)


def _is_working(connection: sa.Connection, thread_id: str, person: Person | None = None) -> bool:
    theirs = rows.c.asker == person.key if person else sa.true()
    running = sa.exists().where(rows.c.thread_id == thread_id, UNFINISHED, rows.c.long, theirs)
    return bool(connection.scalar(sa.select(running)))


def _stop(connection: sa.Connection, incoming: Incoming, thread_id: str, language: str) -> None:
    """It ends a workflow, which then says so itself. With none under way, it mutes the bot."""
    request_stop(connection, thread_id)
    throttling.drop(connection, thread_id, incoming.envelope.author.key)
    if not _is_working(connection, thread_id):
        set_muted(connection, thread_id, True)
        post = Post(say("chat.idle" if incoming.envelope.direct else "chat.muted", language))
        outbox.put(connection, incoming.key, incoming.envelope.place, post, thread_id=thread_id, lifetime=60)
