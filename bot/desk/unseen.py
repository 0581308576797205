"""Sending each staff channel its list of the posts that nobody has answered."""

from collections import defaultdict

from agent.core.request import ConversationRef
from bot.desk.context import DeskContext
from bot.inbox import unseen

ROUNDS = 4
"""In each waiting time. Workers agree on them by the clock, so that posts gather into one list."""


class UnseenPosts:
    def __init__(self, context: DeskContext) -> None:
        self._context = context
        self._done: float | None = None

    async def send_due(self, now: float) -> None:
        context, settings = self._context, self._context.settings
        wait = settings.unseen_post_minutes * 60
        if not (wait and any(channel.listen for channel in settings.channels.values())):
            return
        if (before := now // (wait / ROUNDS) * (wait / ROUNDS) - wait) == self._done:
            return
        lists: dict[ConversationRef, dict[str, str | None]] = defaultdict(dict)
        for key, place in (await context.db.write(unseen.due, before)).items():
            if staff := await context.staff_place(place):
                lists[staff][key] = await context.link(place)
        for staff, links in lists.items():
            await context.db.write(unseen.add_list, staff, links, settings.language)
        self._done = before
