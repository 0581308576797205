"""The posts of listening channels that may need staff."""

from sqlalchemy import Column, Double, Table, Text

from agent.storage.tables import metadata
from agent.storage.tables.conversations import thread_column

unseen_posts = Table(
    "unseen_posts",
    metadata,
    Column("key", Text, primary_key=True),  # the inbox's
    thread_column(),
    Column("asker", Text, nullable=False),
    Column("text", Text, nullable=False),  # its first words
    Column("sent_at", Double, nullable=False),
    Column("batch", Text, index=True),  # the list that shows it
    Column("link", Text),
)
