"""What to suggest to somebody who opens their direct messages with the bot."""

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.knowledge.access import readable
from agent.storage.tables.knowledge import passages
from agent.text.plain import one_line
from bot.chat.events import Person
from bot.desk.context import DeskContext, in_time

PAGES = 3
TITLE_CHARS = 70


async def suggestions(context: DeskContext, place: ConversationRef, person: Person) -> dict[str, str]:
    """Messages by their labels. They name pages that this person may read, and owe nothing to what anybody asked."""
    internal = await in_time(context.platforms[place.platform].is_internal(place, person, direct=True), False)
    titles = await context.db.read(_latest_titles, readable(context.settings, place, internal=internal))
    pages = {title: context.say("pane.about", title=title) for title in titles}
    return pages | {context.say("pane.help"): context.say("pane.help")}


def _latest_titles(connection: sa.Connection, collections: frozenset[str]) -> list[str]:
    """A saved answer and a forum's thread are named by somebody's question, so they are left out."""
    is_page = (passages.c.origin == "docs") & (passages.c.question == "") & (passages.c.title != "")
    firsts = sa.select(passages.c.title).where(
        passages.c.collection.in_(collections), passages.c.position == 0, is_page
    )
    latest = firsts.group_by(passages.c.title).order_by(sa.func.max(passages.c.edited).desc(), passages.c.title)
    return [one_line(title, TITLE_CHARS) for title in connection.scalars(latest.limit(PAGES))]
