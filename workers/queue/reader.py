"""Read-only queries about jobs and workers."""

from sqlalchemy import ColumnElement, Connection, select

from fixers.errors import BadInput
from workers.queue.job import LIVE, Event, Job, State, Worker
from workers.queue.tables import events, jobs, workers

MAX_ID = 2**31 - 1
PARKED = (jobs.c.state == State.RUNNING) & jobs.c.lease_until.is_(None)
_JOBS = select(*(jobs.c[name] for name in Job.model_fields))


class NoSuchJob(BadInput):
    def __init__(self, job_id: int) -> None:
        super().__init__(f"There is no job {job_id}: `repair-bot jobs` lists them.")


class Reader:
    def __init__(self, db: Connection, now: float) -> None:
        self.db = db
        self.now = now

    def find(self, *conditions: ColumnElement[bool]) -> list[Job]:
        """The jobs that meet conditions on `tables.jobs`, oldest first."""
        rows = self.db.execute(_JOBS.where(*conditions).order_by(jobs.c.id))
        return [Job.model_validate(row._asdict()) for row in rows]

    def job(self, job_id: int) -> Job:
        if 0 < job_id <= MAX_ID and (found := self.find(jobs.c.id == job_id)):
            return found[0]
        raise NoSuchJob(job_id)

    def holds(self, job: Job) -> bool:
        """Whether the job's lease has not changed holder since `job` was read."""
        return bool(self.db.scalar(select(jobs.c.fence).where(jobs.c.id == job.id)) == job.fence)

    def children(self, job_id: int) -> list[Job]:
        return self.find(jobs.c.parent_id == job_id)

    def live(self, subject: str) -> list[Job]:
        return self.find(jobs.c.subject == subject, jobs.c.state.in_(LIVE))

    def events(self, job_id: int) -> list[Event]:
        query = select(*(events.c[name] for name in Event.model_fields))
        rows = self.db.execute(query.where(events.c.job_id == job_id).order_by(events.c.id))
        return [Event(**row._asdict()) for row in rows]

    def workers(self) -> list[Worker]:
        """Those that are alive."""
        query = select(*(workers.c[name] for name in Worker.model_fields))
        rows = self.db.execute(query.where(workers.c.alive_until > self.now).order_by("name"))
        return [Worker(**row._asdict()) for row in rows]
