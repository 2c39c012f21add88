"""Runs a Celery worker until it is told to stop."""

import os
import secrets
import socket
import warnings
from collections.abc import Mapping

import structlog
from celery import signals
from celery.exceptions import SecurityWarning

from workers.host import Host
from workers.queue.beat import submit_periodic
from workers.queue.broker import RUN_TASK, TICK_TASK, Broker, route
from workers.queue.handler import Handlers
from workers.queue.job import Worker
from workers.queue.loop import WorkerLoop
from workers.queue.scratch import own_scratch
from workers.queue.store import Store

log = structlog.get_logger()


def run_worker(
    store: Store,
    broker: Broker,
    handlers: Handlers,
    host: Host,
    queues: Mapping[str, int],
    slots: int = 1,
) -> int:
    """On SIGTERM or Ctrl-C it kills its tests and hands its jobs back. Gives the exit status."""
    # In containers, host name and process id alone repeat.
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    loop = WorkerLoop(Worker(name=name, queues=dict(queues), slots=slots), store, handlers, host)

    @broker.app.task(name=RUN_TASK, shared=False)
    def run(job_id: int) -> None:
        loop.work(job_id)

    @broker.app.task(name=TICK_TASK, shared=False)
    def tick(kind: str, seconds: float) -> None:
        submit_periodic(store, kind, seconds)

    def stop(**_signal: object) -> None:
        loop.stop()

    # Celery's warning about root advises an option that this program does not have.
    warnings.simplefilter("ignore", SecurityWarning)
    signals.worker_shutting_down.connect(stop)
    broker.app.conf.task_queues = [route(queue) for queue in queues]
    celery = broker.app.Worker(
        hostname=name,
        # The work is in child processes, and a prefork child may not have all kinds of those.
        pool_cls="threads",
        concurrency=slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    with own_scratch(), loop:
        log.info("worker ready", worker=name, queues=list(queues), slots=slots)
        celery.start()
    log.info("worker stopped", worker=name)
    return celery.exitcode or 0


def is_alive_here(store: Store) -> bool:
    """Whether a worker on this host keeps up its heartbeat."""
    with store.reading() as reader:
        hosts = [worker.name.rsplit("-", 2)[0] for worker in reader.workers()]
    return socket.gethostname() in hosts
