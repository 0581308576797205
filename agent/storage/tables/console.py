"""Who is signed in to the console, and what they changed there."""

from sqlalchemy import JSON, Boolean, Column, Double, Integer, Table, Text

from agent.storage.tables import metadata

console_sessions = Table(
    "console_sessions",
    metadata,
    Column("digest", Text, primary_key=True),  # of a sign-in link's secret, then of the cookie's
    Column("person", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("signed_in", Boolean, nullable=False),
    Column("expires_at", Double, nullable=False),
)

console_changes = Table(
    "console_changes",
    metadata,
    Column("id", Text, primary_key=True),  # the form's own, so that sending it twice changes nothing more
    Column("person", Text, index=True),
    Column("name", Text, nullable=False),
    Column("what", Text, nullable=False),  # never an asker's words
    Column("created_at", Double, nullable=False, index=True),
)

stored_settings = Table(
    "stored_settings",
    metadata,
    Column("name", Text, primary_key=True),  # the installation, a channel, or the checklist's last result
    Column("value", JSON, nullable=False),
    Column("version", Integer, nullable=False),
)
