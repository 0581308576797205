"""Sources, uploaded files and settings that come from the console."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("sources", sa.Column("added", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("sources", sa.Column("due", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "uploads",
        sa.Column("collection", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("uploaded_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("collection", "source", "name", name="pk_uploads"),
        sa.ForeignKeyConstraint(
            ["collection", "source"],
            ["sources.collection", "sources.name"],
            name="fk_uploads_collection",
            ondelete="CASCADE",
        ),
    )
    op.create_table(
        "stored_settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_stored_settings"),
    )
