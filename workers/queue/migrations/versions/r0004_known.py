"""What a repair knows before it ends."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("known", sa.JSON(), nullable=False, server_default="[]"))
