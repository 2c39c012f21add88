"""The commands that became jobs."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from workers.queue.tables import Prose, metadata

commands = Table(
    "commands",
    metadata,
    Column("key", Text, primary_key=True),
    Column("job_id", Integer, nullable=False),
    Column("repository", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("verb", Text, nullable=False),
    Column("author", Prose, nullable=False),
    Column("said_at", Double, nullable=False),
    Column("base", Prose, nullable=False),
    Column("commit", Text, index=True),
    Column("tree", Text, index=True),
    Column("status_name", Prose),
    Index(None, "repository", "number"),
)
