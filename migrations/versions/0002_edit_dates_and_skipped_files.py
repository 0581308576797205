"""When a page was edited, the question that it answers, and what a sync skipped."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("passages", sa.Column("edited", sa.Text(), nullable=False, server_default=""))
    op.add_column("passages", sa.Column("question", sa.Text(), nullable=False, server_default=""))
    op.add_column("receipts", sa.Column("edited", sa.Text(), nullable=False, server_default=""))
    op.add_column("documents", sa.Column("notes", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("sources", sa.Column("access", sa.Text()))
    op.add_column("sources", sa.Column("skipped", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("sources", sa.Column("warnings", sa.JSON(), nullable=False, server_default="[]"))
