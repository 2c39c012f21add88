"""A worker's main loop: it runs jobs, while a background thread renews their leases."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

import structlog

from workers.host import Host
from workers.queue import leases
from workers.queue.attempt import attempt
from workers.queue.database import STORE_ERRORS
from workers.queue.handler import Handlers
from workers.queue.job import Job, Worker
from workers.queue.reconciler import prune, reconcile
from workers.queue.store import Store

log = structlog.get_logger()

_PRUNE_SECONDS = 600


class WorkerLoop:
    def __init__(self, worker: Worker, store: Store, handlers: Handlers, host: Host) -> None:
        self.worker = worker
        self.store = store
        self._stopping = False
        self._handlers = handlers
        self._host = host
        self._held: dict[threading.Event, Job] = {}
        self._over = threading.Event()
        self._lease_thread = threading.Thread(target=self._maintain, name="leases", daemon=True)

    def __enter__(self) -> "WorkerLoop":
        with suppress(*STORE_ERRORS):  # The next heartbeat checks in, or says why it cannot.
            self._heartbeat()
        self._lease_thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._over.set()
        self._lease_thread.join()
        try:
            with self.store.transaction() as tx:
                leases.check_out(tx, self.worker)
        except STORE_ERRORS as error:
            log.warning("cannot sign off", error=str(error))

    def stop(self) -> None:
        """Hand the jobs back. A signal handler calls it, on a thread that runs no job."""
        self._stopping = True
        self._cancel_all()

    def work(self, job_id: int) -> None:
        """Do all that is due, most urgent first: the broker knows nothing of priorities."""
        log.debug("message received", job=job_id)
        while job := self._claim():
            cancelled = threading.Event()
            self._held[cancelled] = job
            host = replace(self._host, cancelled=cancelled)
            try:
                attempt(job, self.store, self._handlers, host, lambda: self._stopping)
            finally:
                del self._held[cancelled]

    def _claim(self) -> Job | None:
        if self._stopping:
            return None
        try:
            with self.store.transaction() as tx:
                return leases.claim(tx, self.worker)
        except STORE_ERRORS as error:
            log.warning("cannot take a job", error=str(error))
            return None

    def _maintain(self) -> None:
        lease = self.store.options.lease_seconds
        renewed, next_pruning, next_reconciling = time.monotonic(), 0.0, 0.0
        while not self._over.wait(min(1, lease / 4)):
            if self._stopping or time.monotonic() - renewed > lease:
                self._cancel_all()
            try:
                self._heartbeat()
                renewed = time.monotonic()
                with self.store.transaction() as tx:
                    if renewed > next_reconciling:
                        reconcile(tx)
                    if renewed > next_pruning:
                        next_pruning = renewed + _PRUNE_SECONDS
                        prune(tx)
                self._ring_if_idle()
            except STORE_ERRORS as error:
                log.warning("the job store failed", error=str(error))
                # No worker could renew meanwhile, so none is taken for dead until it has had time.
                next_reconciling = time.monotonic() + lease
            except Exception:
                # Without this thread the worker would go on with jobs that are no longer its own.
                log.exception("lease maintenance failed")

    def _cancel_all(self) -> None:
        for cancelled in list(self._held):
            cancelled.set()

    def _heartbeat(self) -> None:
        with self.store.transaction() as tx:
            leases.check_in(tx, self.worker)
            for cancelled, job in list(self._held.items()):
                if not leases.renew(tx, job):
                    cancelled.set()

    def _ring_if_idle(self) -> None:
        """Makes up for a lost message, and starts a job whose delay is over."""
        if self._stopping or len(self._held) >= self.worker.slots:
            return
        with self.store.reading() as reader:
            due = leases.next_due(reader, self.worker)
        if due:
            self.store.ring(*due)
