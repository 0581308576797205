"""Tickets, ratings, what staff taught the bot, and what they took back."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Table, Text, UniqueConstraint
from sqlalchemy.sql import false

from agent.storage.tables import Serial, metadata
from agent.storage.tables.conversations import thread_column


def _ticket_column(*, nullable: bool = False) -> Column[int]:
    return Column("ticket", Serial, ForeignKey("tickets.number", ondelete="CASCADE"), nullable=nullable, index=True)


def _turn_key() -> Column[str]:
    return Column("turn_id", Text, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True)


# Buttons carry these tables' numbers, so SQLite must never give an erased row's number to a new one.
tickets = Table(
    "tickets",
    metadata,
    Column("number", Serial, primary_key=True),
    thread_column(),
    Column("place", Text, nullable=False, index=True),
    Column("asker", Text, nullable=False, index=True),
    Column("private", Boolean, nullable=False),
    Column("language", Text, nullable=False),
    Column("question", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("nearest", JSON, nullable=False),
    Column("reason", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("owner", Text),  # who claimed or resolved it
    Column("owner_name", Text, nullable=False, default=""),
    Column("created_at", Double, nullable=False),
    Column("opened_at", Double, nullable=False),  # or last reopened
    Column("claimed_at", Double),  # the first claim
    Column("resolved_at", Double, index=True),
    Column("reminded", Boolean, nullable=False, default=False),
    Column("draft_due", Boolean, nullable=False, default=False, index=True),
    Column("embedder", Text),
    Column("vector", LargeBinary),
    Column("similar", JSON),
    Column("asker_name", Text, nullable=False, default=""),
    Column("link", Text),
    Column("card_place", Text),
    Column("card_stale", Boolean, nullable=False, default=True, index=True),
    Column("word_owed", Text, index=True),
    *(
        Column(name, Text, nullable=False, server_default="")
        for name in ("desk_ref", "desk_site", "desk_id", "desk_link", "desk_version", "desk_problem")
    ),
    Column("desk_solved", Boolean, nullable=False, server_default=false()),
    Column("desk_unsure_at", Double),
    Column("topic", Text, nullable=False, server_default=""),
    Column("confidential", Boolean, nullable=False, server_default=false()),  # even if its topic leaves the settings
    Column("evidence", JSON),  # the ids of the passages for a suggested reply
    sqlite_autoincrement=True,
)

ticket_events = Table(
    "ticket_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),  # the request, click or message that caused it
    _ticket_column(),
    thread_column(),
    Column("kind", Text, nullable=False),
    Column("person", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("unsent", Boolean, nullable=False, index=True),  # the other side has yet to see it
    Column("created_at", Double, nullable=False),
    Column("desk_due", Boolean, nullable=False, server_default=false(), index=True),  # the help desk has yet to
    sqlite_autoincrement=True,
)

ratings = Table(
    "ratings",
    metadata,
    _turn_key(),
    Column("rater", Text, primary_key=True, index=True),
    thread_column(),
    Column("helpful", Boolean, nullable=False),
    Column("reason", Text, nullable=False, default=""),
    Column("confidence", Double),  # null when the threshold had no say in the reply
    Column("created_at", Double, nullable=False, index=True),
)

thresholds = Table(
    "thresholds",
    metadata,
    Column("id", Serial, primary_key=True),  # the newest row is in force
    Column("configured", Double, nullable=False),
    Column("value", Double, nullable=False),
    Column("frozen", Boolean, nullable=False),
    Column("cause", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

answer_drafts = Table(
    "answer_drafts",
    metadata,
    Column("number", Serial, primary_key=True),
    _ticket_column(nullable=True),  # a proposal has none
    thread_column(),
    *(Column(name, Text, nullable=False, server_default="") for name in ("place", "asker", "person")),
    Column("link", Text),
    Column("question", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("author", Text, nullable=False, index=True),
    Column("author_name", Text, nullable=False),
    Column("collection", Text, nullable=False),  # the thread's own audience
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

# It holds no words and outlives its thread, so that what was discarded or erased is not proposed again.
proposal_keys = Table("proposal_keys", metadata, Column("digest", Text, primary_key=True))

staff_answers = Table(
    "staff_answers",
    metadata,
    Column("number", Serial, primary_key=True),
    # A saved answer outlives a conversation that merely expires.
    Column("thread_id", Text, ForeignKey("threads.id", ondelete="SET NULL"), index=True),
    Column("ticket", Integer, nullable=False),
    Column("place", Text, nullable=False),
    Column("asker", Text, nullable=False, index=True),
    Column("question", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("author", Text, nullable=False, index=True),
    Column("author_name", Text, nullable=False),
    Column("collection", Text, nullable=False),
    Column("widened_to", Text),  # a second collection, which staff chose
    Column("saved_at", Double, nullable=False),
    Column("reviewed_at", Double, nullable=False),
    Column("in_review", Boolean, nullable=False),
    Column("embedder", Text),
    Column("vector", LargeBinary),  # of the question alone
    Column("post", Text),  # the key of its latest post in the staff channel
    Column("overrules", JSON(none_as_null=True)),  # null unless it is a correction
    sqlite_autoincrement=True,
)

trial_drafts = Table(
    "trial_drafts",
    metadata,
    _turn_key(),
    thread_column(),
    Column("place", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("link", Text),
    Column("card_place", Text),
    Column("decided_by", Text, index=True),
    Column("decided_name", Text, nullable=False, default=""),
    Column("created_at", Double, nullable=False),
)

withdrawals = Table(
    "withdrawals",
    metadata,
    _turn_key(),
    thread_column(),
    Column("cause", Text, nullable=False),  # retracted or purged
    Column("correction", Integer),  # a saved answer's number
    Column("person", Text, index=True),
    Column("name", Text, nullable=False),
    Column("unsent", Boolean, nullable=False, index=True),
    Column("created_at", Double, nullable=False),
)

evidence_changes = Table(
    "evidence_changes",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("turn_id", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False),
    Column("quotes", Text, nullable=False),  # a hash of the quotes that no longer stand
    thread_column(),
    Column("batch", Text, nullable=False, index=True),  # the list that shows it
    Column("list_place", Text, nullable=False),
    Column("titles", JSON, nullable=False),
    Column("link", Text),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    UniqueConstraint("turn_id", "quotes"),
    sqlite_autoincrement=True,
)
