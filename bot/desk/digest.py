"""The weekly digest: each Monday, the past week's insights in each staff channel."""

import sqlalchemy as sa

from agent.core.request import Place
from agent.providers.embeddings import Embedder
from agent.storage.database import insert, serialise
from agent.storage.tables.digests import digests
from agent.support.insights.questions import Scope
from agent.support.insights.report import make_report
from agent.support.insights.summary import summary
from agent.support.tickets.store import staff_channel_for, staff_channels
from bot.chat.posts import Post
from bot.desk.context import Office
from bot.outbox import store as outbox

WEEK = 7 * 86400
FIRST_MONDAY = 4 * 86400
"""The epoch began on a Thursday."""


class Digest:
    def __init__(self, office: Office, embedder: Embedder) -> None:
        self._office, self._embedder = office, embedder
        self._done: dict[str, float] = {}

    async def send_due(self, now: float) -> None:
        office, monday = self._office, now - (now - FIRST_MONDAY) % WEEK
        for platform in office.platforms if office.settings.weekly_digest else ():
            for channel in staff_channels(office.settings, platform):
                if self._done.get(channel) != round(monday):
                    await self._send(platform, channel, round(monday))

    async def _send(self, platform: str, channel: str, monday: int) -> None:
        office, key = self._office, f"digest:{channel}:{monday}"
        if not await office.db.read(_is_made, channel, monday):
            # Another team's questions are not this channel's to read.
            scope = Scope(monday - WEEK, monday, lambda place: staff_channel_for(office.settings, place) == channel)
            if not (place := await office.locate(platform, channel)):
                return
            report = await make_report(office.db, self._embedder, scope)
            text = summary(report, office.settings.language, listed=5, examples=1) if report.questions else ""
            await office.db.write(_queue_once, channel, monday, key, place, text)
        post = await office.db.read(outbox.get, key)
        if post is None or post.state is outbox.State.SENT:
            await office.db.write(
                outbox.discard, key
            )  # it quotes askers, and belongs to no thread that could be forgotten
            self._done[channel] = monday


def _is_made(connection: sa.Connection, channel: str, monday: int) -> bool:
    return (connection.scalar(sa.select(digests.c.until).filter_by(channel=channel)) or 0) >= monday


def _queue_once(connection: sa.Connection, channel: str, monday: int, key: str, place: Place, text: str) -> None:
    serialise(connection, key)
    if _is_made(connection, channel, monday):
        return
    made = insert(connection, digests).values(channel=channel, until=monday)
    connection.execute(made.on_conflict_do_update(index_elements=["channel"], set_={"until": monday}))
    if text:
        outbox.put(connection, key, place, Post(text), lifetime=WEEK / 2)
