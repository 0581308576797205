"""Which open tickets ask much the same thing."""

import numpy as np
import sqlalchemy as sa

from agent.providers.embeddings import Embedder, Vectors
from agent.settings.channels import ChannelSettings
from agent.storage.database import Database
from agent.storage.tables.support import tickets
from agent.support.tickets.store import LIVE, PLACE, Ticket, place_of, update_ticket

ALIKE = 0.6
"""The least cosine between two questions."""
SHOWN = 3


async def compare(db: Database, settings: ChannelSettings, embedder: Embedder, ticket: Ticket) -> None:
    """Note on a ticket the open ones that are most like it."""
    [vector] = await embedder.embed_queries([ticket.question])
    await db.write(_note_similar, settings, ticket, embedder.name, vector)


def _note_similar(
    connection: sa.Connection, settings: ChannelSettings, ticket: Ticket, name: str, vector: Vectors
) -> None:
    others = sa.select(tickets.c.number, tickets.c.vector, *PLACE).where(
        LIVE, tickets.c.embedder == name, tickets.c.number != ticket.number, ~tickets.c.confidential
    )
    team = settings.staff_channel_for(ticket.place)  # another team's tickets are not theirs to read
    scores = {
        row.number: float(np.frombuffer(row.vector, "<f4") @ vector)
        for row in connection.execute(others)
        if settings.staff_channel_for(place_of(row)) == team
    }
    alike = sorted((number for number in scores if scores[number] >= ALIKE), key=lambda number: -scores[number])[:SHOWN]
    stored = vector.astype("<f4").tobytes()
    update_ticket(connection, ticket.number, embedder=name, vector=stored, similar=alike, card_stale=True)
