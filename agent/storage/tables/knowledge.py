"""Sources, their documents and passages, the passages' vectors, and the feed that the indexes follow."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from agent.storage.tables import metadata

sources = Table(
    "sources",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("location", Text, nullable=False, default=""),  # without credentials; empty for staff answers
    Column("options", JSON, nullable=False, default=dict),
    Column("edition", Text, nullable=False, default=""),
    Column("current", Boolean),  # null: decided by comparing editions
    Column("synced_at", Double),  # the last time that it was read to the end
    Column("tried_at", Double),
    Column("busy_until", Double),  # only release 0.1.0 uses it
    Column("error", Text),  # why the last try read nothing
    Column("failures", JSON, nullable=False, default=list),
    Column("access", Text),  # see `Complete.access`
    Column("skipped", JSON, nullable=False, server_default="[]"),
    Column("warnings", JSON, nullable=False, server_default="[]"),
    Column("added", Boolean, nullable=False, server_default=false()),  # in the console
    Column("due", Boolean, nullable=False, server_default=false()),  # a sync was asked for since the last one began
)

uploads = Table(
    "uploads",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("uploaded_at", Double, nullable=False),
    ForeignKeyConstraint(["collection", "source"], ["sources.collection", "sources.name"], ondelete="CASCADE"),
)

documents = Table(
    "documents",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("file", Text, nullable=False),  # the file or page that holds it
    Column("fingerprint", Text, nullable=False),
    Column("notes", JSON, nullable=False, server_default="{}"),  # see `document.Notes`
)

passages = Table(
    "passages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("collection", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("document", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("text_hash", Text, nullable=False, index=True),  # of the text that is embedded
    Column("origin", Text, nullable=False),
    Column("edition", Text, nullable=False),
    Column("page", Integer),
    Column("url", Text),
    Column("title", Text, nullable=False),
    Column("section", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("edited", Text, nullable=False, server_default=""),
    Column("question", Text, nullable=False, server_default=""),
    Index(None, "collection", "source", "document"),
)

vectors = Table(
    "vectors",
    metadata,
    Column("text_hash", Text, primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),  # little-endian float16
)

# One row a passage, renumbered at each change. A removed passage's stays a while, so that indexes learn of it.
passage_changes = Table(
    "passage_changes",
    metadata,
    Column("passage", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False, unique=True),
)

# One row. Writers hold its lock until they commit, so sequence numbers become visible in order.
feed = Table(
    "feed",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("identity", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
)
