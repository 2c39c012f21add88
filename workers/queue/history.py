"""The earlier attempts at a job: what each retry replaced."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, literal, select

from workers.queue.job import Job
from workers.queue.listing import Brief
from workers.queue.reader import Reader
from workers.queue.tables import attempts, jobs

_KEPT = [column.name for column in attempts.c if column.name in jobs.c]


def keep_attempt(db: Connection, job_id: int, now: float) -> None:
    ended = select(jobs.c.id, literal(now), *(jobs.c[name] for name in _KEPT))
    columns = ["job_id", "retried_at", *_KEPT]
    db.execute(insert(attempts).from_select(columns, ended.where(jobs.c.id == job_id)))


def earlier_attempts(reader: Reader, job_id: int) -> Sequence[Brief]:
    """Oldest first, without their results."""
    brief = select(*(column for column in attempts.c if column is not attempts.c.result))
    return reader.db.execute(brief.where(attempts.c.job_id == job_id).order_by("attempt")).all()


def as_of(reader: Reader, job_id: int, moment: float | None) -> Job:
    """The job in the attempt that it was in just before `moment`; with none, as it is now."""
    job = reader.job(job_id)
    if moment is None or job.attempt == 1:
        return job
    kept = select(*(attempts.c[name] for name in _KEPT)).order_by("attempt").limit(1)
    replaced = kept.where(attempts.c.job_id == job_id, attempts.c.retried_at >= moment)
    row = reader.db.execute(replaced).first()
    return Job.model_validate(dict(job) | {"news": None} | row._asdict()) if row else job
