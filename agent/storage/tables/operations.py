"""What has been used of each limit, and who has asked to be forgotten."""

from sqlalchemy import Column, Double, Table, Text

from agent.storage.tables import metadata

allowances = Table(
    "allowances",
    metadata,
    Column("name", Text, primary_key=True),  # a person appears only as a hash
    Column("used", Double, nullable=False),
    Column("used_at", Double, nullable=False),
)

# Taken by the gateway, carried out and deleted by a worker.
forget_requests = Table(
    "forget_requests",
    metadata,
    Column("key", Text, primary_key=True),
    Column("person", Text, nullable=False),
    Column("place", Text, nullable=False),  # where the confirmation goes
    Column("response", Text, nullable=False),
)
