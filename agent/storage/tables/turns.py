"""What came in from the chat platforms, and what is to go out."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, Table, Text

from agent.storage.tables import Serial, metadata
from agent.storage.tables.conversations import thread_column

inbox = Table(
    "inbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),  # the duplicate check
    thread_column(nullable=True),  # a command has none until its question is posted
    Column("asker", Text, nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),  # emptied once the turn has it
    Column("revision", Integer, nullable=False, default=0),  # counts edits
    Column("envelope", JSON, nullable=False),
    Column("long", Boolean, nullable=False, default=False),  # research or persona
    Column("lane", Text),  # the queue's partition
    Column("job", Text),
    Column("starts", Integer, nullable=False, default=0),
    Column("sent_at", Double, nullable=False),
    Column("received_at", Double, nullable=False),
    Index(None, "state", "asker"),
    sqlite_autoincrement=True,  # a job names its message by number, and may outlive a forgotten one
)

outbox = Table(
    "outbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    thread_column(nullable=True),
    Column("place", Text, nullable=False),
    Column("post", JSON, nullable=False),
    Column("response", JSON(none_as_null=True)),  # set when it answers a command through the command's own channel
    Column("state", Text, nullable=False),
    Column("problem", Text),
    Column("shown", JSON, nullable=False),  # each part's message id and digest
    Column("unsure", JSON(none_as_null=True)),  # a send that began, and whose outcome was never recorded
    Column("sender", Text),  # the process that is sending it
    Column("claim", Text),
    Column("failures", Integer, nullable=False, default=0),
    Column("due_at", Double, index=True),  # by the database's clock; null when there is nothing to do
    Column("expires_at", Double),
    Column("created_at", Double, nullable=False),
)

# Holds no text and outlives a forgotten thread, whose messages a catch-up would otherwise answer again.
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("place", Text, primary_key=True),
    Column("message_id", Text, nullable=False),
    Column("sent_at", Double, nullable=False, index=True),
)
