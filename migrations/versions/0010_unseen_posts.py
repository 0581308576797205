"""The posts of listening channels that may need staff."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "unseen_posts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("thread_id", sa.Text(), nullable=False),
        sa.Column("asker", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.Column("batch", sa.Text()),
        sa.Column("link", sa.Text()),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name="fk_unseen_posts_thread_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key", name="pk_unseen_posts"),
    )
    op.create_index("ix_unseen_posts_thread_id", "unseen_posts", ["thread_id"])
    op.create_index("ix_unseen_posts_batch", "unseen_posts", ["batch"])
