"""One attempt at a job: runs its handler, and records how that went."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog

from fixers.errors import BadInput
from workers.host import Cancelled, Host
from workers.queue import leases
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Done, Handlers, Retry, Wait, Work
from workers.queue.job import Job, State
from workers.queue.journal import StoredJournal
from workers.queue.retries import retry_for
from workers.queue.store import Store
from workers.queue.transaction import Transaction

log = structlog.get_logger()

RecordEnd = Callable[[Transaction], object]

# The signal that stops a worker can end a child process before the worker has noticed it.
_SIGNAL_LAG_SECONDS = 0.5


def attempt(
    job: Job,
    store: Store,
    handlers: Handlers,
    host: Host,
    is_stopping: Callable[[], bool] = lambda: False,
) -> None:
    """`job` is freshly claimed. The caller renews its lease, and sets `host.cancelled` if lost."""
    journal = StoredJournal(Work(job, store, host))
    work = Work(
        job, store, replace(host, announce=journal.note, tell=journal.tell, journal=journal)
    )
    with structlog.contextvars.bound_contextvars(job=job.id, kind=job.kind):
        log.info("job started")
        try:
            finish = partial(leases.finish, job=job, answer=_handle(work, handlers))
            # The answer itself may be what the store refuses, so the retries have a limit.
            limit = time.monotonic() + store.options.lease_seconds
            _record(work, finish, give_up=lambda: is_stopping() or time.monotonic() > limit)
        except Exception as error:
            with suppress(*STORE_ERRORS):
                _record(work, _ending(work, error), give_up=is_stopping)


def _handle(work: Work, handlers: Handlers) -> Done | Wait:
    if work.job.kind not in handlers:
        raise Retry(f"this worker does not know {work.job.kind!r} jobs. Upgrade it.")
    answer = handlers[work.job.kind](work)
    # The signal that stops a worker may have killed its tests too, and that is no failure.
    if work.host.cancelled.is_set():
        raise Cancelled
    return answer


def _ending(work: Work, error: Exception) -> RecordEnd:
    job = work.job
    retry = retry_for(error, work.host)
    lag = 0 if retry else _SIGNAL_LAG_SECONDS
    if isinstance(error, Cancelled) or work.host.cancelled.wait(lag):
        return lambda tx: tx.enqueue(job, f"Handed back by {job.worker}.")
    if retry:
        return partial(leases.postpone, job=job, retry=retry)
    if isinstance(error, BadInput):
        return lambda tx: tx.end(job.id, State.FAILED, error=str(error))
    log.error("job crashed", exc_info=error)
    # The message may hold anything, a secret included; the log, which is scrubbed, has it.
    why = f"The bot failed with {type(error).__name__}. The log of {job.worker} has the details."
    return lambda tx: tx.end(job.id, State.FAILED, error=why)


def _record(work: Work, ending: RecordEnd, give_up: Callable[[], bool]) -> None:
    """Retries through an outage of the store, so that finished work is not lost."""
    while True:
        try:
            with work.store.transaction() as tx:
                if not leases.renew(tx, work.job):
                    log.info("job dropped: it was cancelled, or is another worker's now")
                    return
                ending(tx)
                job = tx.job(work.job.id)
            log.info("job left", state=job.state.value, outcome=job.outcome, error=job.error)
            return
        except STORE_ERRORS as error:
            log.warning("cannot record the job's end", error=str(error))
            if give_up():
                raise
            time.sleep(1)
