"""The last week for which each staff channel was sent its digest."""

from sqlalchemy import Column, Double, Table, Text

from agent.storage.tables import metadata

digests = Table(
    "digests",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("until", Double, nullable=False),
)
