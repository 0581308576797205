"""The gateway's side of every adapter: clean an event, store it, and only then let it be acknowledged."""

from collections.abc import Callable
from dataclasses import replace

from cachetools import LRUCache

from agent.core.request import MAX_QUESTION_CHARS, ConversationRef
from agent.messages import say
from agent.settings.inbox import InboxSettings
from agent.storage.database import Database, DatabaseUnavailable
from agent.storage.locks import KeyedLock
from agent.storage.outages import retry_during_outage
from agent.text.language import detect
from bot.chat.events import Click, Command, Message, Person
from bot.chat.posts import STOP_ACTION, Form, Post
from bot.desk import Desk, sign_in
from bot.gateway.suggestions import suggestions
from bot.inbox import admission, bookmarks, forget_requests
from bot.inbox import store as inbox
from bot.inbox.backpressure import Backpressure
from bot.inbox.cleaning import cleaned, cleaned_files, cleaned_person, cleaned_text
from bot.inbox.commands import parse_command
from bot.observability import metrics

REMEMBERED_KEYS = 1000
"""Slack sends each mention twice. The second copy need not ask the database, which has the last word."""


class GatewayReceiver:
    """The `Receiver`. A message waits out a database outage, since Discord would not send it again."""

    def __init__(
        self,
        settings: InboxSettings,
        db: Database,
        desk: Desk,
        *,
        backpressure: Backpressure | None = None,
        on_turn: Callable[[], None] = lambda: None,
        on_desk_work: Callable[[], None] = lambda: None,
    ) -> None:
        self._settings = settings
        self._db = db
        self._desk = desk
        self._on_turn = on_turn
        self._on_desk_work = on_desk_work
        self._backpressure = backpressure or Backpressure()
        self._in_order = KeyedLock()
        self._queued: LRUCache[str, bool] = LRUCache(REMEMBERED_KEYS)

    async def message(self, message: Message) -> None:
        metrics.EVENTS.labels(message.place.platform, "message").inc()
        is_chatter = message.opens_thread and not (message.addressed or message.direct)
        if is_chatter and not self._settings.channel(message.place.channel).listen:
            return
        key = inbox.message_key(message.place, message.id)
        with self._backpressure.arrival():
            async with self._in_order(message.place.key):
                if key not in self._queued or message.quotes:  # a quote may come later than its message
                    message = await cleaned(message)
                    await retry_during_outage(lambda: self._admit(key, message))

    async def edited(self, place: ConversationRef, message_id: str, text: str) -> None:
        metrics.EVENTS.labels(place.platform, "edit").inc()
        async with self._in_order(place.key):
            text = await cleaned_text(text)
            await retry_during_outage(lambda: self._db.write(admission.admit_edit, place, message_id, text))
            await retry_during_outage(lambda: self._desk.edited(place, message_id, text))

    async def deleted(self, place: ConversationRef, message_id: str) -> None:
        metrics.EVENTS.labels(place.platform, "deletion").inc()
        async with self._in_order(place.key):
            language = self._settings.language
            await retry_during_outage(lambda: self._db.write(admission.admit_deletion, place, message_id, language))
            await retry_during_outage(lambda: self._desk.edited(place, message_id, ""))

    async def command(self, command: Command) -> Post | None:
        metrics.EVENTS.labels(command.place.platform, "command").inc()
        text, files = await cleaned_text(command.text), cleaned_files(command.files)
        command = replace(command, text=text, author=cleaned_person(command.author), files=files)
        language = self._settings.language
        if len(command.text) > MAX_QUESTION_CHARS:
            limit = f"{MAX_QUESTION_CHARS:,}"
            return Post(say("talk.too_long", detect(command.text[:500], default=language), limit=limit))
        try:
            if forget_requests.is_request(command):
                await self._db.write(forget_requests.store, command)
                return Post(say("privacy.erasing", language))
            if sign_in.is_request(command):
                return await sign_in.offer_link(self._desk.context, command)
            if isinstance(outcome := parse_command(command, language), Post):
                return outcome
            notice = await self._db.write(admission.admit_command, self._settings, outcome)
        except DatabaseUnavailable:
            return Post(say("chat.unavailable", language))
        self._on_turn()
        return notice

    async def click(self, click: Click) -> Post | Form | None:
        metrics.EVENTS.labels(click.place.platform, "click").inc()
        try:
            if click.action == STOP_ACTION:
                return await self._stop(click)
            target = click.target and await cleaned(click.target)
            outcome = await self._desk.click(replace(click, author=cleaned_person(click.author), target=target))
        except DatabaseUnavailable:
            return Post(say("chat.unavailable", self._settings.language))
        self._on_desk_work()
        return outcome

    async def suggestions(self, place: ConversationRef, person: Person) -> dict[str, str]:
        return await suggestions(self._desk.context, place, person)

    async def last_seen(self, platform: str) -> list[tuple[ConversationRef, str]]:
        return await retry_during_outage(lambda: self._db.read(bookmarks.recent, platform))

    async def _admit(self, key: str, message: Message) -> None:
        if for_staff := not message.by_app and await self._desk.intercept(message):
            self._on_desk_work()
        if await self._db.write(admission.admit_message, self._settings, message, for_staff=for_staff):
            self._queued[key] = True
            self._on_turn()

    async def _stop(self, click: Click) -> Post | None:
        is_number = click.value.isdecimal() and len(click.value) < 18
        if is_number and await self._db.write(admission.admit_stop_click, int(click.value), click.place):
            return None
        return Post(say("chat.already_over", self._settings.language))
