"""The job store. It is the truth about jobs; the broker only wakes workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workers.queue.database import Database
from workers.queue.job import Job, NewJob
from workers.queue.options import QueueOptions
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction


class Store:
    """Opening one creates or upgrades its database. Threads may share it."""

    def __init__(
        self,
        url: str,
        options: QueueOptions | None = None,
        ring: Callable[[int, str], None] = lambda _job_id, _queue: None,
    ) -> None:
        self.options = options or QueueOptions()
        self.ring = ring
        self._database = Database(url)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Transactions do not nest: pass the open one down."""
        with self._database.writing() as db:
            transaction = Transaction(db, self._database.now(db), self.options)
            yield transaction
        for job_id, queue in transaction.ready.items():
            self.ring(job_id, queue)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._database.engine.connect() as db:
            db.execution_options(isolation_level="AUTOCOMMIT")
            yield Reader(db, self._database.now(db))

    def submit(self, new: NewJob) -> Job:
        with self.transaction() as transaction:
            return transaction.submit(new)

    def job(self, job_id: int) -> Job:
        with self.reading() as reader:
            return reader.job(job_id)

    def close(self) -> None:
        self._database.engine.dispose()
