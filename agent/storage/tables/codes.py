"""The error-code catalogue."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Table, Text

from agent.storage.tables import metadata

error_codes = Table(
    "error_codes",
    metadata,
    Column("key", Text, primary_key=True),  # the code without letter case or separators
    Column("code", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("solution", Text, nullable=False),
    Column("url", Text),
    Column("escalate", Boolean, nullable=False),
    Column("aliases", JSON, nullable=False),
)

error_code_names = Table(
    "error_code_names",
    metadata,
    Column("name", Text, primary_key=True),  # the key of a code or of one of its aliases
    Column("family", Text, nullable=False, index=True),  # the name without its digits
    Column("key", Text, ForeignKey("error_codes.key", ondelete="CASCADE"), nullable=False, index=True),
)
