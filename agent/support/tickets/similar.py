"""Which open tickets ask much the same thing."""

import numpy as np
import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.providers.embeddings import Embedder, Vectors
from agent.settings.channels import ChannelSettings
from agent.storage.database import Database
from agent.storage.tables.support import tickets
from agent.support.tickets.store import LIVE, Ticket, lock_desk, update_ticket

ALIKE = 0.6
"""The least cosine between two questions."""
SHOWN = 3


async def compare(db: Database, settings: ChannelSettings, embedder: Embedder, ticket: Ticket) -> None:
    """Note on a ticket the open ones that are most like it."""
    [vector] = await embedder.embed_queries([ticket.question])
    await db.write(_note_similar, settings, ticket, embedder.name, vector)


def drop_forgotten(connection: sa.Connection) -> None:
    """Have the cards redrawn that list a ticket which has since been erased."""
    lock_desk(connection)
    listing = connection.execute(sa.select(tickets.c.number, tickets.c.similar).where(LIVE)).all()
    listed = {number for row in listing for number in row.similar or ()}
    kept = set(connection.scalars(sa.select(tickets.c.number).where(tickets.c.number.in_(listed))))
    for row in listing:
        if not kept.issuperset(row.similar or ()):
            update_ticket(connection, row.number, similar=sorted(kept.intersection(row.similar)), card_stale=True)


def _note_similar(
    connection: sa.Connection, settings: ChannelSettings, ticket: Ticket, name: str, vector: Vectors
) -> None:
    others = sa.select(tickets.c.number, tickets.c.place, tickets.c.vector).where(
        LIVE, tickets.c.embedder == name, tickets.c.number != ticket.number
    )
    desk = settings.staff_channel_for(ticket.place)
    scores = {
        row.number: float(np.frombuffer(row.vector, "<f4") @ vector)
        for row in connection.execute(others)
        if settings.staff_channel_for(ConversationRef.from_key(row.place))
        == desk  # another team's tickets are not theirs
    }
    alike = sorted((number for number in scores if scores[number] >= ALIKE), key=lambda number: -scores[number])[:SHOWN]
    stored = vector.astype("<f4").tobytes()
    update_ticket(connection, ticket.number, embedder=name, vector=stored, similar=alike, card_stale=True)
