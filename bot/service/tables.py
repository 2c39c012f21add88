"""The service's own tables, beside the queue's."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, Table, Text, false

from workers.queue.tables import Prose, metadata

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Prose, nullable=False, unique=True),
    Column("repository", Text, nullable=False),
    Column("number", Integer),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Column("dispatched", Boolean, nullable=False, index=True),
    Column("event", JSON, nullable=False),
    Index(None, "repository", "number"),
    # The id is the order of arrival, so a pruned one is never used again.
    sqlite_autoincrement=True,
)

groups = Table(
    "groups",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False),
    Column("base", Prose, nullable=False),
    Column("signature", Prose),
    Column("title", Prose, nullable=False),
    Column("state", Text, nullable=False),
    Column("job_id", Integer, nullable=False, index=True),
    Column("branch", Prose),
    Column("commit", Text),
    Column("fingerprint", Text, index=True),
    Column("fixers", Prose),
    Column("pull", Integer),
    Column("pull_url", Prose, index=True),
    Column("checked_commit", Text),
    Column("checked_at", Double),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("report", JSON(none_as_null=True)),
    Column("is_draft", Boolean, nullable=False, server_default=false()),
    Column("outcome", Text),
    Index(None, "repository", "state"),
)

tickets = Table(
    "tickets",
    metadata,
    Column("job_id", Integer, primary_key=True, autoincrement=False),
    Column("group_id", Integer, index=True),
    Column("joined", Boolean, nullable=False, default=False),
    Column("progress", Prose),
)

catch_ups = Table(
    "catch_ups",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("started_at", Double, nullable=False),
    Column("reached_at", Double, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("ends_at", Double, nullable=False),
)

# One random row, which the migration writes. It outlives a restart of the web process.
cookie_seed = Table("cookie_seed", metadata, Column("seed", Text, nullable=False))
