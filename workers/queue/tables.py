"""The queue's tables. Other packages add theirs to `metadata`, with a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)


class Prose(TypeDecorator[str]):
    """Text from outside. A database refuses NUL and lone surrogates; test output has both."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "\ufffd")


metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("queue", Prose, nullable=False),
    Column("gpus", Integer, nullable=False),
    Column("without_runner", Text),
    Column("priority", Integer, nullable=False),
    Column("asked", Boolean, nullable=False),
    Column("key", Prose, unique=True),
    Column("subject", Prose, index=True),
    Column("title", Prose, nullable=False),
    Column("link", Prose),
    Column("parent_id", Integer, index=True),
    Column("after_id", Integer, index=True),
    Column("outcome", Text),
    Column("fixer", Prose),
    Column("product", Prose),
    Column("error", Prose),
    Column("news", Prose),
    Column("worker", Prose),
    Column("fence", Integer, nullable=False, default=0),
    Column("retries", Integer, nullable=False, default=0),
    Column("kills", Integer, nullable=False, default=0),
    Column("gpu_seconds", Double, nullable=False, default=0),
    Column("wait_seconds", Double),
    Column("run_seconds", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("ended_at", Double, index=True),
    Column("due_at", Double),
    Column("deadline", Double),
    Column("renewed_at", Double),
    Column("lease_until", Double),
    # Large values come last: SQLite reads a row only as far as it must.
    Column("then", JSON(none_as_null=True)),
    Column("on_news", JSON(none_as_null=True)),
    Column("context", JSON, nullable=False),
    Column("request", JSON, nullable=False),
    Column("result", JSON(none_as_null=True)),
    Column("known", JSON, nullable=False, server_default="[]"),
    Column("attempt", Integer, nullable=False, server_default="1"),
    Column("is_draft", Boolean, nullable=False, server_default=false()),
    Index(None, "state", "queue", "priority"),
    Index(None, "state", "id"),
    Index(None, "asked", "id"),
    Index(None, "asked", "state", "id"),
    Index(None, "asked", "outcome", "id"),
    # People quote job numbers, so a pruned job's is never used again.
    sqlite_autoincrement=True,
)

attempts = Table(
    "attempts",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("retried_at", Double, nullable=False),
    # The rest are the columns of `jobs` as the retry found them.
    Column("state", Text, nullable=False),
    *(Column(name, Text) for name in ("outcome", "fixer", "product", "error", "worker")),
    Column("is_draft", Boolean, nullable=False),
    Column("retries", Integer, nullable=False),
    Column("kills", Integer, nullable=False),
    Column("gpu_seconds", Double, nullable=False),
    Column("started_at", Double),
    Column("ended_at", Double),
    Column("known", JSON, nullable=False),
    Column("result", JSON(none_as_null=True)),
)

# A table of its own, so that a search reads no request and no result.
job_words = Table(
    "job_words",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("words", Prose, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("stage", Text, nullable=False),
    Column("text", Prose, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Prose, primary_key=True),
    Column("queues", JSON, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("alive_until", Double, nullable=False),
)
