"""A worker's share of privacy: requests to be forgotten, and the retention period."""

import logging
import time
from functools import partial

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.erasure.eraser import Counts, Eraser
from agent.erasure.finding import User
from agent.erasure.unfinished import until_finished
from agent.limits import allowances
from agent.messages import say
from agent.settings.inbox import InboxSettings
from agent.storage.checkpoints import Checkpoints
from agent.storage.database import Database
from agent.storage.locks import Heartbeat
from bot.chat.posts import Post
from bot.inbox import forget_requests
from bot.inbox.forget_requests import ForgetRequest
from bot.outbox import store as outbox
from bot.worker import erased_posts

log = logging.getLogger(__name__)


def make_eraser(settings: InboxSettings, db: Database, heartbeat: Heartbeat, checkpoints: Checkpoints) -> Eraser:
    clear, redraw = (partial(step, language=settings.language) for step in (erased_posts.clear, erased_posts.redraw))
    return Eraser(settings.language, settings.retention_days, db, heartbeat, checkpoints, clear, redraw)


async def honour_requests(eraser: Eraser) -> None:
    if await eraser.db.read(forget_requests.first):
        async with eraser.heartbeat.lock("forget"):
            while request := await eraser.db.read(forget_requests.first):
                with until_finished(eraser.db.home, request.key) as resumed:
                    found = await eraser.forget_user(User.named(request.person)) != Counts()
                    said = say("privacy.erased" if found or resumed else "privacy.nothing", eraser.language)
                    await eraser.db.write(_confirm, request, Post(said))
                log.info("Somebody was forgotten at their own request.")


async def apply_retention(eraser: Eraser) -> None:
    if expired := await eraser.expire(time.time()):
        log.info("Erased %d conversations whose retention period was over.", expired)
    await eraser.db.write(erased_posts.prune)
    await eraser.db.write(allowances.prune, time.time())


def _confirm(connection: sa.Connection, request: ForgetRequest, post: Post) -> None:
    forget_requests.delete(connection, request)
    response = outbox.CommandResponse(request.response, private=True)
    key, place = erased_posts.ERASED + request.key, ConversationRef.from_key(request.place)
    outbox.put(connection, key, place, post, response=response, lifetime=allowances.HOUR)
