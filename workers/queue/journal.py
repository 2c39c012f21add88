"""Keeps a job's finished runs in the store, for whichever worker takes the job next."""

from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import ColumnElement, delete, insert, select

from workers.queue.handler import Work
from workers.queue.tables import journal


@dataclass(frozen=True)
class StoredJournal:
    work: Work

    def get(self, key: str) -> str | None:
        with self.work.store.reading() as reader:
            value: str | None = reader.db.scalar(select(journal.c.value).where(self._entry(key)))
        return value

    def put(self, key: str, value: str) -> None:
        row = {"job_id": self.work.job.id, "key": _digest(key), "value": value}
        with self.work.transaction() as tx:
            tx.db.execute(delete(journal).where(self._entry(key)))
            tx.db.execute(insert(journal).values(row))

    def _entry(self, key: str) -> ColumnElement[bool]:
        return (journal.c.job_id == self.work.job.id) & (journal.c.key == _digest(key))


def _digest(key: str) -> str:
    """PostgreSQL cannot index a long key."""
    return sha256(key.encode(errors="surrogatepass")).hexdigest()
