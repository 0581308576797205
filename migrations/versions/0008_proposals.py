"""Drafts that need no ticket, and corrections."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

COUNTER = "sqlite_sequence WHERE name = 'answer_drafts'"


def upgrade() -> None:
    # SQLite copies the table, and would forget the numbers of erased drafts, which buttons still carry.
    connection = op.get_bind()
    last = connection.dialect.name == "sqlite" and connection.scalar(sa.text(f"SELECT seq FROM {COUNTER}"))
    with op.batch_alter_table("answer_drafts", table_kwargs={"sqlite_autoincrement": True}) as drafts:
        drafts.alter_column("ticket", nullable=True)
        for name in ("place", "asker", "person"):
            drafts.add_column(sa.Column(name, sa.Text(), nullable=False, server_default=""))
        drafts.add_column(sa.Column("link", sa.Text()))
    if last:
        op.execute(f"DELETE FROM {COUNTER}")
        op.execute(f"INSERT INTO sqlite_sequence VALUES ('answer_drafts', {last:d})")
    op.execute("UPDATE answer_drafts SET (place, asker) = (SELECT place, asker FROM tickets WHERE number = ticket)")
    op.create_table(
        "proposal_keys",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_proposal_keys"),
    )
    op.add_column("staff_answers", sa.Column("overrules", sa.JSON()))
    op.add_column("withdrawals", sa.Column("correction", sa.Integer()))
