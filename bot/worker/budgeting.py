"""What the day's budgets leave a turn free to do."""

import asyncio
import logging
import time
from dataclasses import replace

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.request import ConversationRef, Request
from agent.limits import allowances, budgets
from agent.limits.budgets import Budget, Standing
from agent.messages import say
from agent.settings import Settings
from agent.storage.database import Database
from agent.storage.tables.turns import inbox
from bot.chat.platform import Platform, Refused, TryAgain
from bot.chat.posts import Post
from bot.inbox.store import Incoming, State
from bot.outbox import store as outbox

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 5


async def within_budget(
    settings: Settings,
    db: Database,
    platform: Platform,
    incoming: Incoming,
    request: Request,
    standing: Standing,
    language: str,
) -> Request:
    for budget in standing.spent:
        await _tell_staff(settings, db, platform, request.place, budget)
    runs, refusal = settings.user_workflows_per_day, None
    if settings.workflows_for == "staff" and not await _is_staff(settings, platform, incoming):
        refusal = say("limits.staff_only", language)
    elif "workflows" in standing.spent:
        refusal = say("limits.workflows_spent", language)
    elif runs and standing.runs >= runs:
        refusal = say("limits.runs", language, limit=runs)
    return replace(
        request,
        quote_only="answers" in standing.spent and not request.workflow,
        refusals=(("research", refusal), ("persona", refusal)) if refusal else (),
    )


def budget_standing(connection: sa.Connection, settings: Settings, incoming: Incoming) -> Standing:
    """Runs that were asked for earlier count before they end, or many at once would all pass."""
    person = incoming.envelope.author.key
    ahead = (inbox.c.state == State.WAITING, inbox.c.asker == person, inbox.c.long, inbox.c.number < incoming.number)
    under_way = connection.scalar(sa.select(sa.func.count()).where(*ahead)) or 0
    standing = budgets.standing(connection, settings, person, time.time())
    return replace(standing, runs=standing.runs + under_way)


async def _is_staff(settings: Settings, platform: Platform, incoming: Incoming) -> bool:
    channel = settings.staff_channel_for(incoming.envelope.place)
    if not (channel or settings.staff):
        return False
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await platform.is_staff(incoming.envelope.author, channel or "", settings.staff)
    except (FootnoteError, TimeoutError) as error:
        log.warning("The asker may start no workflow, since staff cannot be looked up: %s", str(error) or "too slow")
        return False


async def _tell_staff(
    settings: Settings, db: Database, platform: Platform, asked_in: ConversationRef, budget: Budget
) -> None:
    """Once a day in each staff channel. With none, once in the log."""
    channel, now = settings.staff_channel_for(asked_in), time.time()
    told = f"told:{budget}:{channel}"
    if any(await db.read(allowances.used_today, [told], now)):
        return
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            place = await platform.locate(channel) if channel else None
    except (TryAgain, TimeoutError):
        return  # the next question tries again
    except Refused:
        place = None
    tokens = f"{budgets.tokens_of(settings)[budget]:,}"

    def tell(connection: sa.Connection) -> None:
        if allowances.add(connection, told, 1, now) == 1:
            log.warning("Today's budget of %s tokens for %s is spent.", tokens, budget)
            if place:
                post = Post(say(f"limits.staff_{budget}", settings.language, tokens=tokens))
                outbox.put(connection, f"{told}:{now:.0f}", place, post, lifetime=allowances.HOUR)

    await db.write(tell)
