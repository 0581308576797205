"""Who a ticket can be assigned to."""

import asyncio

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.storage.tables.console import console_sessions
from agent.storage.tables.support import tickets
from agent.support.tickets.store import Ticket
from bot.chat.events import Person
from bot.desk.context import DeskContext, in_time, person_of
from bot.desk.viewer import find_viewer

MOST = 60


async def staff_for(context: DeskContext, ticket: Ticket) -> dict[str, str]:
    """Names by key. Discord lists nobody, so those who signed in or had a ticket lately are candidates too."""
    place, settings = ticket.card_place or ticket.place, context.settings
    if not (platform := context.platforms.get(place.platform)):
        return {}
    channel = settings.staff_channel_for(ticket.place)
    listed = settings.staff_named_for(channel)
    members = await in_time(platform.members(channel), []) if channel and not listed else []
    seen = [person_of(key).id for key in await context.db.read(_seen_lately) if key.startswith(f"{place.platform}:")]

    async def named(person: Person) -> tuple[str, str] | None:
        viewer, name = await asyncio.gather(find_viewer(context, Actor(person.key)), context.name_of(person))
        is_somebody = name != person.id  # a role has no name
        return (person.key, name) if viewer and viewer.serves(ticket.place) and is_somebody else None

    people = [Person(place.platform, place.workspace, one) for one in dict.fromkeys((*seen, *listed, *members))]
    found = await asyncio.gather(*(in_time(named(person), None) for person in people[:MOST]))
    return dict(sorted(filter(None, found), key=lambda pair: pair[1].casefold()))


def _seen_lately(connection: sa.Connection) -> list[str]:
    owners = sa.select(tickets.c.owner).where(tickets.c.owner != tickets.c.asker).order_by(tickets.c.number.desc())
    return [*connection.scalars(sa.select(console_sessions.c.person)), *connection.scalars(owners.limit(500))]
