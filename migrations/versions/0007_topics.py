"""A ticket's topic and the evidence for its suggested reply, and which conversations are confidential."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("threads", sa.Column("confidential_topic", sa.Text(), nullable=False, server_default=""))
    op.add_column("tickets", sa.Column("topic", sa.Text(), nullable=False, server_default=""))
    op.add_column("tickets", sa.Column("confidential", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tickets", sa.Column("evidence", sa.JSON()))
