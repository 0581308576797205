"""The support desk in chat: cards, buttons, relays and drafts, written once for every platform.

What is decided lives in `agent.support`; this package shows it and takes the clicks.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from agent.conversations.stored_turns import find_turn
from agent.core.reply import Reply
from agent.core.request import ConversationRef, Request
from agent.messages import say
from agent.storage.database import DatabaseUnavailable
from agent.support.actions import Refusal
from agent.support.saved_answers.store import NoSuchAnswer
from agent.support.tickets import timeline
from agent.support.tickets.store import NoSuchTicket
from bot.chat.events import Click, Message
from bot.chat.posts import Form, Post
from bot.desk import (
    accepting,  # noqa: F401 (importing it registers its click)
    cards,
    corrections,
    digest,
    drafter,
    handover,
    relay,
    replies,  # noqa: F401 (importing it registers its clicks)
    retraction,
    review_mode,
    saved_answers,
    teaching,  # noqa: F401
    unseen,
)
from bot.desk.clicks import CLICKS
from bot.desk.context import CLICK_SECONDS, DeskContext, click_deadline
from bot.inbox.store import message_key

if TYPE_CHECKING:
    from agent.runtime.services import Services

log = logging.getLogger(__name__)

RELAY_SECONDS = 1.0


class Desk:
    def __init__(self, context: DeskContext) -> None:
        self.context = context
        self._changes = corrections.ChangeWatcher(context)
        self._digest = digest.Digest(context)
        self._unseen = unseen.UnseenPosts(context)

    async def click(self, click: Click) -> Post | Form | None:
        """In the gateway: from stored rows, with no model."""
        context, deadline = self.context, click_deadline.set(time.monotonic() + CLICK_SECONDS)
        try:
            if click.action not in CLICKS:
                raise Refusal("desk.stale")
            return await CLICKS[click.action](context, click)
        except Refusal as why:
            return Post(say(why.key, why.language or context.settings.language, **why.values))
        except (NoSuchTicket, NoSuchAnswer):
            return Post(context.say("desk.stale"))
        finally:
            click_deadline.reset(deadline)

    async def intercept(self, message: Message) -> bool:
        """In the gateway, with no network call. True when the desk took the message, which then starts no turn."""
        return await retraction.offer(self.context, message) or await relay.record(self.context, message)

    async def edited(self, place: ConversationRef, message_id: str, text: str) -> None:
        """An empty text stands for a deletion."""
        if await self.context.db.read(timeline.find_event, key := message_key(place, message_id)):
            await self.context.db.write(timeline.reword, key, text)

    async def tell_staff(self, request: Request, reply: Reply) -> str:
        """Try a ticket's card, or hold a draft for review. Returns what to tell the asker of it. Safe to repeat."""
        context = self.context
        notice = await handover.notify_staff(context, reply.ticket, reply.language) if reply.ticket else ""
        if request.draft and (turn := await context.db.read(find_turn, request.id)):
            await review_mode.hold_for_staff(context, turn)
        return notice

    async def poll(self, services: "Services", now: float | None = None) -> None:
        """A worker's round, every few seconds. Any number of workers may make it at once."""
        await self._send_updates(services)
        slow = asyncio.create_task(self._run_slow_tasks(services, time.time() if now is None else now))
        try:
            while not (await asyncio.wait([slow], timeout=RELAY_SECONDS))[0]:  # nobody waits for a model's draft
                await self._send_updates(services)
            slow.result()
        finally:
            slow.cancel()

    async def _send_updates(self, services: "Services") -> None:
        from bot.desk.screening import withholds  # it loads the graph's libraries, which a gateway does without

        context = self.context
        await _each(
            lambda: cards.refresh_cards(context),
            lambda: handover.send_notices(context),
            lambda: relay.send_events(context, partial(withholds, services)),
            lambda: review_mode.show_waiting(context),
            lambda: retraction.blank_purged(context),
        )

    async def _run_slow_tasks(self, services: "Services", now: float) -> None:
        context = self.context
        await _each(
            lambda: drafter.offer_drafts(context, services),
            lambda: cards.drop_lost_evidence(context),
            lambda: cards.remind(context, now),
            lambda: saved_answers.ask_for_reviews(context, now),
            lambda: self._changes.check(now),
            lambda: self._unseen.send_due(now),
            lambda: self._digest.send_due(now),
        )


async def _each(*tasks: Callable[[], Awaitable[None]]) -> None:
    """A task that fails holds up no other, and is due again next round."""
    for task in tasks:
        try:
            await task()
        except DatabaseUnavailable:
            raise
        except Exception:
            log.exception("The desk could not finish a background task.")
