"""Requeues or fails jobs that are stuck. Every worker runs it, so one live worker is enough."""

from datetime import timedelta

from sqlalchemy import delete, select

from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, LIVE, Job, State
from workers.queue.reader import PARKED
from workers.queue.tables import events, jobs, workers
from workers.queue.transaction import Transaction

_DAY = 24 * 3600
_PRUNE_BATCH = 5000


def reconcile(tx: Transaction) -> None:
    running = jobs.c.state == State.RUNNING
    for job in tx.find(running, jobs.c.lease_until < tx.now):
        _recover(tx, job)
    for job in tx.find(PARKED, jobs.c.due_at <= tx.now):
        tx.wake(job.id)
    for job in tx.find(jobs.c.state.in_(LIVE), jobs.c.deadline < tx.now):
        tx.end(job.id, State.FAILED, _overdue(tx, job))
    _route_without_runner(tx)


def _recover(tx: Transaction, job: Job) -> None:
    if not tx.holds(job):
        return
    kills = job.kills + 1
    tx.change(job.id, kills=kills)
    if kills < tx.options.max_kills:
        tx.set_status(
            job.id, f"Its worker died ({kills} of {tx.options.max_kills}), so it starts again."
        )
        tx.enqueue(job, f"{job.worker} fell silent, and lost its lease.")
    else:
        why = (
            f"Set aside: its worker died {kills} times while running it. Look for a lack of memory "
            f"in the log of {job.worker}, then retry the job."
        )
        tx.end(job.id, State.FAILED, why)


def _overdue(tx: Transaction, job: Job) -> str:
    if job.state is State.RUNNING and not tx.find(jobs.c.id == job.id, PARKED):
        limit = _span(job.run_seconds or tx.options.run_seconds)
        return f"Stopped: it ran for more than {limit}."
    limit = _span(job.wait_seconds or tx.options.wait_seconds)
    if job.state is State.RUNNING:
        return f"What it waited for did not happen within {limit}."
    return f"No worker of the {job.queue} queue took it within {limit}. Start one, and retry."


def _span(seconds: float) -> str:
    return f"{timedelta(seconds=round(seconds))} (h:mm:ss)"


def _route_without_runner(tx: Transaction) -> None:
    """Runners come and go after a job is queued."""
    runners = tx.workers()
    needs = (jobs.c.queue, jobs.c.gpus, jobs.c.without_runner)
    waiting = (jobs.c.state == State.QUEUED) & jobs.c.queue.not_in((FORGE_QUEUE, CPU_QUEUE))
    for need in tx.db.execute(select(*needs).where(waiting).distinct()).all():
        if any(runner.can_run(need.queue, need.gpus) for runner in runners):
            continue
        alike = [waiting, *(column == value for column, value in zip(needs, need, strict=True))]
        if tx.policy(need.without_runner) == "wait":
            alike.append(jobs.c.news.is_distinct_from(tx.waiting_status(need.queue, need.gpus)))
        for job in tx.find(*alike):
            tx.route(job)


def prune(tx: Transaction) -> None:
    """Forget old timelines and routine jobs, a batch at a time so that writers do not wait."""
    cutoff = tx.now - tx.options.keep_log_days * _DAY
    old = jobs.c.ended_at < cutoff
    logs = select(events.c.id).join(jobs).where(events.c.at < cutoff, old)
    tx.db.execute(delete(events).where(events.c.id.in_(logs.limit(_PRUNE_BATCH))))
    # Child jobs, patches and GPU time are history, which the dashboard reports on.
    routine = select(jobs.c.id).where(
        old, ~jobs.c.asked, jobs.c.parent_id.is_(None), jobs.c.queue == FORGE_QUEUE
    )
    children = jobs.alias()
    routine = routine.where(
        ~select(children.c.id).where(children.c.parent_id == jobs.c.id).exists()
    )
    tx.db.execute(delete(jobs).where(jobs.c.id.in_(routine.limit(_PRUNE_BATCH))))
    tx.db.execute(delete(workers).where(workers.c.alive_until < tx.now - _DAY))
