"""Which command started which job, on which commit."""

from sqlalchemy import Column, ColumnElement, Double, Index, Integer, Table, Text, insert, select

from fixers.frozen import Frozen
from workers.queue.reader import Reader
from workers.queue.tables import Prose, metadata
from workers.queue.transaction import Transaction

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


class CommandRecord(Frozen):
    key: str
    """The identity of the command's comment."""
    job_id: int
    repository: str
    number: int
    verb: str
    author: str
    said_at: float
    """By the forge's clock."""
    base: str
    """The branch whose settings were used."""
    commit: str | None
    """The head that the command is pinned to."""
    tree: str | None
    status_name: str | None
    """The commit status that the job decides. A partial run has none."""


def add(tx: Transaction, entry: CommandRecord) -> None:
    tx.db.execute(insert(commands).values(entry.model_dump()))


def find(reader: Reader, *conditions: ColumnElement[bool]) -> list[CommandRecord]:
    """Newest first."""
    query = select(commands).where(*conditions).order_by(commands.c.job_id.desc())
    return [CommandRecord(**row._asdict()) for row in reader.db.execute(query)]


def by_key(reader: Reader, key: str) -> CommandRecord | None:
    return next(iter(find(reader, commands.c.key == key)), None)


def on(reader: Reader, repository: str, number: int) -> list[CommandRecord]:
    """The commands of one issue or pull request."""
    return find(reader, commands.c.repository == repository, commands.c.number == number)


def decider(reader: Reader, repository: str, commit: str, status_name: str) -> CommandRecord | None:
    """The command that sets a commit's status: its newest full run, skip or reuse."""
    same = (commands.c.repository == repository, commands.c.commit == commit)
    return next(iter(find(reader, *same, commands.c.status_name == status_name)), None)


def stop(tx: Transaction, entries: list[CommandRecord], why: str) -> list[int]:
    """Cancel the jobs that have not ended, and return their ids."""
    return [entry.job_id for entry in reversed(entries) if tx.cancel(entry.job_id, why)]
