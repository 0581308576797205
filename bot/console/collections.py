"""The collections of documents, and which of them a viewer may look into."""

from collections.abc import Iterable

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.knowledge.access import DEFAULT_COLLECTION, readable
from agent.settings.channels import ChannelSettings
from agent.storage.tables.knowledge import sources
from bot.console.visit import Visit
from bot.desk.viewer import Viewer


async def known_collections(visit: Visit) -> list[str]:
    """Never those of private conversations, which hold only staff's answers."""
    settings, viewer = visit.console.settings, visit.viewer
    query = sa.select(sources.c.collection).where(sources.c.location != "").distinct()
    known = {DEFAULT_COLLECTION, *settings.collections, *await visit.db.read(lambda c: c.scalars(query).all())}
    known.update(name for channel in settings.channels.values() for name in channel.collections or ())
    if not viewer.admin:
        known &= read_by(viewer)
    return sorted(known, key=lambda name: (name != DEFAULT_COLLECTION, name))


def read_by(viewer: Viewer) -> set[str]:
    """What is read in the channels that they serve."""
    settings, platform = viewer.settings, viewer.actor.key.partition(":")[0]
    here = (one for one in settings.channels if viewer.is_operator or settings.is_on(platform, one))
    return read_in(settings, (one for one in ("", *here) if viewer.serves(ConversationRef(platform, "", one))))


def read_in(settings: ChannelSettings, channels: Iterable[str]) -> set[str]:
    """By members or by guests. An empty id stands for all that have no settings."""
    places = [ConversationRef("", "", one) for one in channels]
    names = (
        name for place in places for member in (True, False) for name in readable(settings, place, internal=member)
    )
    return {name for name in names if not name.startswith(("channel:", "thread:"))}


async def ticked_collections(visit: Visit) -> list[str]:
    ticked, known = visit.form.getlist("collections"), await known_collections(visit)
    if any(name not in known for name in ticked):
        raise UsageError("One of those collections is gone. Check your choice, and send it again.")
    return [name for name in known if name in ticked]
