"""Waivers of other branches than the default one."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("waivers", "waiver_counts"):
        op.add_column(table, sa.Column("branch", sa.Text(), nullable=True))
