"""What a job's handler is given, and how it answers.

A handler may run twice for one job, if its worker dies, but only one run's answer is kept. Raising
`BadInput` fails the job with that message; any other error fails it too, and is logged.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from workers.host import Cancelled, Host
from workers.queue.job import Job, Json, NewJob
from workers.queue.store import Store
from workers.queue.transaction import Transaction


@dataclass(frozen=True)
class Work:
    job: Job
    store: Store
    host: Host

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Raises `Cancelled` if the job is no longer this worker's."""
        with self.store.transaction() as transaction:
            if not transaction.holds(self.job):
                raise Cancelled
            yield transaction

    def note(self, stage: str, text: str) -> None:
        with self.transaction() as transaction:
            transaction.note(self.job.id, stage, text)

    def followed(self) -> Job:
        """The job that this one follows up, as it is now."""
        return self.store.job(self.job.after_id or 0)

    def children(self) -> list[Job]:
        with self.store.reading() as reader:
            return reader.children(self.job.id)


@dataclass(frozen=True)
class Done:
    result: Json | None = None
    outcome: str | None = None
    fixer: str | None = None
    then: tuple[NewJob, ...] = ()
    """Submitted in the transaction that ends the job."""
    write: Callable[[Transaction], object] | None = None
    """Called in that transaction, to write the handler's own rows."""
    is_draft: bool = False


@dataclass(frozen=True)
class Wait:
    """Frees the worker, while the job counts as running. Its handler is later run from the top.

    That happens when its last child ends, on `Transaction.wake`, or after `seconds`.
    """

    children: tuple[NewJob, ...] = ()
    seconds: float | None = None
    write: Callable[[Transaction], object] | None = None


class Retry(Exception):
    """The error is temporary. With no `delay` in seconds, the pause doubles each time."""

    def __init__(self, why: str, delay: float | None = None) -> None:
        super().__init__(why)
        self.delay = delay


Handler = Callable[[Work], Done | Wait]
Handlers = Mapping[str, Handler]
