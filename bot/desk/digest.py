"""The weekly digest: each Monday, the past week's insights in each staff channel."""

from dataclasses import replace

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.storage.tables.conversations import threads
from agent.support.insights import digests
from agent.support.insights.questions import Scope, latest_gaps, read_questions
from agent.support.insights.rendering import summary
from agent.support.insights.report import make_report
from bot.chat.posts import Post
from bot.desk.context import DeskContext
from bot.desk.private_threads import private_among
from bot.desk.viewer import Viewer
from bot.outbox import store as outbox
from bot.platforms import staff_channels

WEEK = 7 * 86400
FIRST_MONDAY = 4 * 86400
"""The epoch began on a Thursday."""
KEY = "digest:"


class Digest:
    def __init__(self, context: DeskContext) -> None:
        self._context = context
        self._done: dict[str, float] = {}

    async def send_due(self, now: float) -> None:
        context, monday = self._context, now - (now - FIRST_MONDAY) % WEEK
        for platform in context.platforms if context.settings.weekly_digest else ():
            for channel in staff_channels(context.settings, platform):
                if self._done.get(channel) != round(monday):
                    await self._send(platform, channel, round(monday))

    async def _send(self, platform: str, channel: str, monday: int) -> None:
        context, key = self._context, f"{KEY}{channel}:{monday}"
        post = await context.db.read(outbox.get, key)  # first, since `discard_all` may come between the two reads
        if not await context.db.read(digests.is_made, channel, monday):
            # Another team's questions are not this channel's to read.
            team = Viewer(Actor(f"{platform}::"), False, frozenset({channel}), context.settings)
            scope = Scope(monday - WEEK, monday, team.places(threads.c.place))
            if not (place := await context.locate(platform, channel)):
                return
            gaps = await context.db.read(read_questions, scope, latest_gaps(scope))
            private = await private_among(context, (gap.place for gap in gaps if not gap.private))
            scope = replace(scope, shown=team.threads & threads.c.place.not_in(private))
            report = await make_report(context.db, context.embedder, scope, context.settings)
            text = summary(report, context.settings.language, listed=5, examples=1) if report.questions else ""

            def queue(connection: sa.Connection) -> None:
                if digests.mark_made(connection, channel, monday) and text:
                    outbox.put(connection, key, place, Post(text), lifetime=WEEK / 2)

            await context.db.write(queue)
        elif post is None:
            self._done[channel] = monday
        elif post.state is outbox.PostState.SENT:
            # It quotes askers, and belongs to no thread that could be forgotten.
            await context.db.write(outbox.discard, key)


def discard_all(connection: sa.Connection) -> None:
    """At an erasure. One that staff have not seen, and that is not being sent, is made again from what remains."""
    for post in outbox.lock_all(connection, None, (), [KEY]):
        outbox.discard(connection, post.key)
        if not (post.shown or post.claim):
            channel, _, monday = post.key.removeprefix(KEY).rpartition(":")
            digests.mark_unmade(connection, channel, int(monday))
