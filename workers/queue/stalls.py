"""Says why a job cannot go on. It is worked out on reading: with no worker, nothing writes."""

from collections.abc import Sequence

from sqlalchemy import select

from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, LIVE, State, Worker
from workers.queue.listing import Brief
from workers.queue.reader import Reader
from workers.queue.tables import jobs


def stalls(reader: Reader, job_ids: Sequence[int]) -> dict[int, str]:
    """For those of the jobs that lack a worker, or wait for a part that does: what to start."""
    if not job_ids:
        return {}
    columns = ("id", "parent_id", "state", "queue", "gpus", "worker", "lease_until")
    query = select(*(jobs.c[name] for name in columns)).where(
        jobs.c.state.in_(LIVE), jobs.c.id.in_(job_ids) | jobs.c.parent_id.in_(job_ids)
    )
    live = reader.db.execute(query.order_by(jobs.c.id)).all()
    workers, parents = reader.workers(), {job.parent_id for job in live}
    found: dict[int, str] = {}
    for job in live:
        if job.id not in parents and (why := _stall(job, workers, reader.now)):
            found |= dict.fromkeys({job.id, job.parent_id} & set(job_ids), why)
    return found


def _stall(job: Brief, workers: Sequence[Worker], now: float) -> str | None:
    is_leased = job.state == State.RUNNING and job.lease_until is not None
    if is_leased and job.lease_until >= now:
        return None
    lost = f"Its worker {job.worker} stopped answering. " if is_leased else ""
    if any(worker.can_run(job.queue, job.gpus) for worker in workers):
        return f"{lost}Another one is about to take over." if lost else None
    return lost + no_worker_text(job.queue, job.gpus)


def no_worker_text(queue: str, gpus: int = 0) -> str:
    if queue == FORGE_QUEUE:
        return "No forge worker is alive: start one with `repair-bot worker --forge`."
    if queue == CPU_QUEUE:
        return "No runner is alive: start one with `repair-bot worker`."
    cards = f"{gpus} x {queue}" if gpus > 1 else queue
    return f"No runner with {cards} is alive: start `repair-bot worker` on a machine that has it."
