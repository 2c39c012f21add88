"""Keeps a job's progress in the store: its timeline, what it knows, and its finished runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeVar

from sqlalchemy import ColumnElement, delete, insert, select

from workers.host import Cancelled
from workers.known import KnownFailure
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Work
from workers.queue.tables import journal

Value = TypeVar("Value")


@dataclass(frozen=True)
class StoredJournal:
    """Lets no database error through: a repair would mistake it for a fixer's."""

    work: Work

    def note(self, stage: str, text: str) -> None:
        self._with_retries(lambda: self.work.note(stage, text))

    def tell(self, known: KnownFailure) -> None:
        def write() -> None:
            with self.work.transaction() as tx:
                tx.add_known(self.work.job.id, known)

        self._with_retries(write)

    def get(self, key: str) -> str | None:
        query = select(journal.c.value).where(self._entry(key))

        def read() -> str | None:
            with self.work.store.reading() as reader:
                value: str | None = reader.db.scalar(query)
            return value

        return self._with_retries(read)

    def put(self, key: str, value: str) -> None:
        row = {"job_id": self.work.job.id, "key": _digest(key), "value": value}

        def write() -> None:
            with self.work.transaction() as tx:
                tx.db.execute(delete(journal).where(self._entry(key)))
                tx.db.execute(insert(journal).values(row))

        self._with_retries(write)

    def _with_retries(self, action: Callable[[], Value]) -> Value:
        """Survives a short outage. A cancelled job stores nothing: its run may be cut short."""
        cancelled = self.work.host.cancelled
        limit = time.monotonic() + self.work.store.options.lease_seconds
        while not cancelled.is_set():
            try:
                return action()
            except STORE_ERRORS as error:
                if time.monotonic() > limit:
                    raise ConnectionError("the job store was out of reach.") from error
                cancelled.wait(0.5)
        raise Cancelled

    def _entry(self, key: str) -> ColumnElement[bool]:
        return (journal.c.job_id == self.work.job.id) & (journal.c.key == _digest(key))


def _digest(key: str) -> str:
    """PostgreSQL cannot index a long key."""
    return sha256(key.encode(errors="surrogatepass")).hexdigest()
