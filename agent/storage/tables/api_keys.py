"""Who may call the API."""

from sqlalchemy import JSON, Column, Double, Table, Text

from agent.storage.tables import metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("digest", Text, nullable=False, unique=True),  # the key itself is stored nowhere
    Column("collections", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)
