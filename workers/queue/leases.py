"""A worker's lease on a job: claiming, renewing and ending it."""

from sqlalchemy import and_, delete, false, insert, or_, select, update

from workers.queue.handler import Done, Retry, Wait
from workers.queue.job import Job, State, Worker
from workers.queue.reader import Reader
from workers.queue.tables import jobs, workers
from workers.queue.transaction import Transaction

RUNNING_ON = "Running on"
_LONGEST_PAUSE = 600


def next_due(reader: Reader, worker: Worker) -> tuple[int, str] | None:
    """The id and queue of the most urgent job that `worker` could start."""
    fits = (and_(jobs.c.queue == name, jobs.c.gpus <= gpus) for name, gpus in worker.queues.items())
    due = select(jobs.c.id, jobs.c.queue).where(
        jobs.c.state == State.QUEUED, jobs.c.due_at <= reader.now, or_(false(), *fits)
    )
    row = reader.db.execute(due.order_by(jobs.c.priority.desc(), jobs.c.id).limit(1)).first()
    return (row.id, row.queue) if row else None


def claim(tx: Transaction, worker: Worker) -> Job | None:
    due = next_due(tx, worker)
    if due is None:
        return None
    job = tx.job(due[0])
    tx.change(
        job.id,
        state=State.RUNNING,
        worker=worker.name,
        fence=job.fence + 1,
        started_at=job.started_at or tx.now,
        due_at=None,
        renewed_at=tx.now,
        lease_until=tx.now + tx.options.lease_seconds,
        deadline=tx.now + (job.run_seconds or tx.options.run_seconds),
    )
    tx.set_status(job.id, f"{RUNNING_ON} {job.queue}.")
    # A job that names no GPU still uses one where its runner has any, and is charged for it.
    gpus = job.gpus or int(any(worker.queues.values()))
    return tx.job(job.id).model_copy(update={"gpus": gpus})


def renew(tx: Transaction, job: Job) -> bool:
    """Extend the lease, and charge the GPU time since the last renewal. False if it is lost."""
    renewal = update(jobs).where(jobs.c.id == job.id, jobs.c.fence == job.fence)
    renewal = renewal.values(
        gpu_seconds=jobs.c.gpu_seconds + (tx.now - jobs.c.renewed_at) * job.gpus,
        renewed_at=tx.now,
        lease_until=tx.now + tx.options.lease_seconds,
    )
    return bool(tx.db.execute(renewal).rowcount)


def finish(tx: Transaction, job: Job, answer: Done | Wait) -> None:
    if isinstance(answer, Wait):
        # This attempt worked, so earlier retries no longer count towards the limit.
        tx.change(job.id, retries=0)
        tx.park(job, answer.children, answer.seconds)
    else:
        result = answer.result or {}
        product = result.get("pull_request") or result.get("branch")
        summary = {"outcome": answer.outcome, "fixer": answer.fixer}
        summary["product"] = str(product) if product else None
        tx.end(job.id, State.DONE, None, result=answer.result, is_draft=answer.is_draft, **summary)
        for new in answer.then:
            tx.submit(new, after_id=job.id)
    if answer.write:
        answer.write(tx)


def postpone(tx: Transaction, job: Job, retry: Retry) -> None:
    if job.retries >= tx.options.max_retries:
        tx.end(job.id, State.FAILED, error=f"Gave up after {job.retries} retries: {retry}")
        return
    backoff = min(tx.options.retry_seconds * 2**job.retries, _LONGEST_PAUSE)
    delay = backoff if retry.delay is None else retry.delay
    tx.change(job.id, retries=job.retries + 1)
    tx.set_status(job.id, f"Will be tried again: {retry}")
    tx.enqueue(job, f"Next try in {delay:.0f} s.", delay)


def check_in(tx: Transaction, worker: Worker) -> None:
    check_out(tx, worker)
    alive_until = tx.now + tx.options.lease_seconds
    tx.db.execute(insert(workers).values(**worker.model_dump(), alive_until=alive_until))


def check_out(tx: Transaction, worker: Worker) -> None:
    tx.db.execute(delete(workers).where(workers.c.name == worker.name))
