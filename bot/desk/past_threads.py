"""Proposing saved answers from a channel's or forum's past threads."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from agent.core.errors import FootnoteError
from agent.core.identity import Actor
from agent.core.meter import Meter
from agent.core.request import ConversationRef
from agent.limits import budgets
from agent.providers.failures import ModelFailure
from agent.support.saved_answers import history, proposals
from agent.support.saved_answers.history import Said
from agent.support.saved_answers.proposals import Proposal
from agent.support.saved_answers.store import DAY
from bot.chat.platform import PAGING, Gone, Platform
from bot.desk.teaching import THREAD_MESSAGES
from bot.inbox.cleaning import cleaned
from bot.platforms import ADAPTERS

if TYPE_CHECKING:
    from agent.runtime.services import Services

DAYS = 180
THREADS = 200


@dataclass
class Progress:
    read: int = 0
    proposed: int = 0
    known: int = 0
    """Left out, since they were dealt with before."""
    has_more: bool = False

    def __str__(self) -> str:
        counts = f"Threads read: {self.read}. Answers proposed: {self.proposed}. Dealt with before: {self.known}."
        return counts + " There are more: run it again to go on." * self.has_more


async def propose_from(
    services: "Services",
    platforms: Mapping[str, Platform],
    channel: str,
    progress: Progress,
    *,
    days: int = DAYS,
    limit: int = THREADS,
) -> None:
    """Each thread commits by itself, so a run that is cut short loses nothing."""
    db = services.db
    platform = next((one for name, one in platforms.items() if ADAPTERS[name].owns_channel(channel)), None)
    if platform is None:
        raise FootnoteError(
            f'"{channel}" is no channel of a connected platform. Give its id, and set the bot\'s token.'
        )
    located = await PAGING.retry(partial(platform.locate, channel))
    if not (services.model or services.settings.staff or services.settings.staff_channel_for(located)):
        raise FootnoteError("With no chat model only staff's replies are proposed, and nobody is staff. Name staff.")
    async for place, last in platform.past_threads(located, time.time() - days * DAY):
        unanswered = f"{place.key}/{last}/{bool(services.model)}"  # a new reply, or a chat model, gets another look
        if await db.read(proposals.is_dealt_with, place, unanswered):
            progress.known += 1
            continue
        if progress.read >= limit:
            progress.has_more = True
            return
        if proposal := await _proposal(services, platform, place):
            progress.proposed += bool(await db.write(proposals.propose, proposal))
        else:
            await db.write(proposals.note_key, unanswered)
        progress.read += 1


async def _proposal(services: "Services", platform: Platform, place: ConversationRef) -> Proposal | None:
    settings, db = services.settings, services.db
    try:
        found = await PAGING.retry(partial(platform.history, place, "", THREAD_MESSAGES))
    except Gone:
        return None
    messages = [await cleaned(message) for message in found if message.text and not (message.by_app or message.direct)]
    messages[1:] = [message for message in messages[1:] if not message.addressed]  # what the bot is told answers nobody
    if len(messages) < 2 or len(found) >= THREAD_MESSAGES:  # of a longer one, the question was not read
        return None
    channel = settings.staff_channel_for(place)
    is_staff = partial(platform.is_staff, staff_channel=channel or "", staff=settings.staff_named_for(channel))
    people = {message.author.key: message.author for message in messages}
    staff = {key: await PAGING.retry(partial(is_staff, person)) for key, person in people.items()}
    thread = [Said(message.author.key, message.text, staff[message.author.key]) for message in messages]
    if services.model:
        if "workflows" in await db.read(budgets.spent, settings, time.time()):
            raise FootnoteError("Today's tokens for long tasks are spent. Run it again tomorrow to go on.")
        try:
            answered = await history.judged(thread, services.model, services.checker, meter := Meter())
        except ModelFailure as failure:
            raise FootnoteError(f"The chat model failed ({failure.reason}). {failure.remedy}") from None
        await db.write(budgets.spend, "workflows", meter.tokens, time.time())
    else:
        answered = await history.staffs_reply(thread, services.triage)
    from agent.answer.topics import confidential_in  # it loads the graph's libraries, which a gateway does without

    if answered is None or await confidential_in(services, thread[0].text):
        return None
    entry, author = answered
    by = Actor(author, await platform.display_name(people[author]))
    return Proposal(place, entry.question, entry.text, thread[0].person, by, await platform.link(place))
