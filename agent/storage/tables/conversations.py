"""Conversations, their turns and the receipts of what was said."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from agent.storage.tables import Serial, metadata

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),  # LangGraph's thread_id
    Column("place", Text, nullable=False, index=True),
    Column("asker", Text, nullable=False),
    Column("private", Boolean, nullable=False, default=False),
    Column("muted", Boolean, nullable=False, default=False),
    Column("stop_at", Double),  # a workflow asked for before this time must end
    Column("created_at", Double, nullable=False),
    Column("active_at", Double, nullable=False, index=True),
    Column("confidential_topic", Text, nullable=False, server_default=""),  # the latest that came up in it
)

NOT_CONFIDENTIAL = threads.c.confidential_topic == ""


def thread_column(*, nullable: bool = False) -> Column[str]:
    """Whatever belongs to a conversation carries this column, and so is erased with it."""
    return Column("thread_id", Text, ForeignKey("threads.id", ondelete="CASCADE"), nullable=nullable, index=True)


turns = Table(
    "turns",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),  # the request's id
    thread_column(),
    Column("asker", Text, nullable=False, index=True),
    Column("question", Text, nullable=False),
    Column("route", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("level", Integer, nullable=False),
    Column("gap", Boolean, nullable=False),  # a question that the documents did not answer
    Column("reply", JSON, nullable=False),
    Column("trace", JSON, nullable=False),
    Column("tokens", Integer, nullable=False),
    Column("ms", Integer, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
)

receipts = Table(
    "receipts",
    metadata,
    Column("id", Serial, primary_key=True),
    thread_column(),
    Column("turn_id", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("n", Integer, nullable=False),
    Column("claim", Text, nullable=False),
    Column("quote", Text, nullable=False),
    Column("quote_hash", Text, nullable=False),
    Column("passage", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("section", Text, nullable=False),
    Column("page", Integer),
    Column("url", Text),
    Column("origin", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("collection", Text, nullable=False),
    Column("edition", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("edited", Text, nullable=False, server_default=""),
    Index(None, "source", "created_at"),
)

attachments = Table(
    "attachments",
    metadata,
    Column("id", Text, primary_key=True),
    thread_column(),
    Column("asker", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

tool_runs = Table(
    "tool_runs",
    metadata,
    Column("id", Text, primary_key=True),  # of the turn that proposed the call
    thread_column(),
    Column("asker", Text, nullable=False),
    Column("system", Text, nullable=False),
    Column("result", JSON(none_as_null=True)),  # null while the outcome is unknown
    Column("failed", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("beat_at", Double, nullable=False),  # by the database's clock
)

locks = Table(
    "locks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("process", Text, nullable=False),
    Column("token", Text, nullable=False),
)
