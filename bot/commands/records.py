"""Which command started which job, on which commit."""

from sqlalchemy import ColumnElement, insert, select

from bot.commands.tables import commands
from fixers.frozen import Frozen
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction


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
    """The branch whose settings held."""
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
    """The one command that speaks for a commit: its newest full run, skip or reuse."""
    same = (commands.c.repository == repository, commands.c.commit == commit)
    return next(iter(find(reader, *same, commands.c.status_name == status_name)), None)


def stop(tx: Transaction, entries: list[CommandRecord], why: str) -> list[int]:
    """Cancel the jobs that are still at work, and give their numbers."""
    return [entry.job_id for entry in reversed(entries) if tx.cancel(entry.job_id, why)]
