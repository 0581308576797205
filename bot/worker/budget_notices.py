"""Telling staff that a daily budget is spent: once a day in each staff channel, or with none, once in the log."""

import asyncio
import logging
import time
from contextlib import suppress

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.limits import allowances, budgets
from agent.limits.budgets import Budget
from agent.messages import say
from agent.settings.desk import DeskSettings
from agent.storage.database import Database, DatabaseUnavailable
from bot.chat.platform import Platform, Refused, TryAgain
from bot.chat.posts import Post
from bot.outbox import store as outbox

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 5


def due(connection: sa.Connection, settings: DeskSettings, asked_in: ConversationRef) -> list[Budget]:
    now = time.time()
    spent = budgets.spent(connection, settings, now)
    return [one for one in spent if not any(allowances.used_today(connection, [_told(settings, asked_in, one)], now))]


async def send(
    settings: DeskSettings, db: Database, platform: Platform, asked_in: ConversationRef, budget: Budget
) -> None:
    channel, told, now = settings.staff_channel_for(asked_in), _told(settings, asked_in, budget), time.time()
    tokens = f"{budgets.sizes(settings)[budget]:,}"

    def tell(connection: sa.Connection, place: ConversationRef | None) -> None:
        if allowances.add(connection, told, 1, now) == 1:
            log.warning("Today's budget of %s tokens for %s is spent.", tokens, budget)
            if place:
                post = Post(say(f"limits.staff_{budget}", settings.language, tokens=tokens))
                outbox.put(connection, f"{told}:{now:.0f}", place, post, lifetime=allowances.HOUR)

    with suppress(TryAgain, TimeoutError, DatabaseUnavailable):  # the next question tries again
        try:
            place = await asyncio.wait_for(platform.locate(channel), LOOKUP_SECONDS) if channel else None
        except Refused:
            place = None
        await db.write(tell, place)


def _told(settings: DeskSettings, asked_in: ConversationRef, budget: Budget) -> str:
    return f"told:{budget}:{settings.staff_channel_for(asked_in)}"
