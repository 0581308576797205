"""A ticket's copy at a help desk, and what has yet to be sent there."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("desk_ref", "desk_site", "desk_id", "desk_link", "desk_version", "desk_problem"):
        op.add_column("tickets", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("tickets", sa.Column("desk_solved", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("tickets", sa.Column("desk_unsure_at", sa.Double()))
    op.create_index(op.f("ix_tickets_resolved_at"), "tickets", ["resolved_at"])
    op.add_column("ticket_events", sa.Column("desk_due", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(op.f("ix_ticket_events_desk_due"), "ticket_events", ["desk_due"])
