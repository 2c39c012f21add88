"""The waivers of each repository, and their number over time."""

import sqlalchemy as sa
from alembic import op

revision = "waivers"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "waiver_counts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_waiver_counts")),
    )
    op.create_index(
        op.f("ix_waiver_counts_repository"), "waiver_counts", ["repository"], unique=False
    )
    op.create_table(
        "waivers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=True),
        sa.Column("bug", sa.Text(), nullable=True),
        sa.Column("bug_closed", sa.Boolean(), nullable=False),
        sa.Column("written_at", sa.Double(), nullable=True),
        sa.Column("tried_at", sa.Double(), nullable=True),
        sa.Column("ruling", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_waivers")),
    )
    op.create_index(op.f("ix_waivers_key"), "waivers", ["key"], unique=False)
    op.create_index(op.f("ix_waivers_repository"), "waivers", ["repository"], unique=False)
