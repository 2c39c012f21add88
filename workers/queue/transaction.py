"""Every change of a job's state. Its event and follow-up jobs commit with it."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from fixers.errors import BadInput
from workers.known import KnownFailure, updated
from workers.queue.history import keep_attempt
from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, LIVE, Job, NewJob, State, Worker
from workers.queue.options import QueueOptions
from workers.queue.reader import PARKED, Reader
from workers.queue.search import add_names, names_of
from workers.queue.tables import events, jobs, journal

_NO_LEASE = {"lease_until": None, "renewed_at": None, "fence": jobs.c.fence + 1}
_AFRESH = {
    **dict.fromkeys(("result", "outcome", "fixer", "product", "error", "news", "worker")),
    **dict.fromkeys(("started_at", "ended_at", "due_at", "deadline")),
    "retries": 0,
    "kills": 0,
    "is_draft": False,
}


class Transaction(Reader):
    """No other writer overlaps it, so keep it short: no network and no git inside."""

    def __init__(self, db: Connection, now: float, options: QueueOptions) -> None:
        super().__init__(db, now)
        self.options = options
        self.ready: dict[int, str] = {}
        """The queues of the jobs that became due, to tell the broker after the commit."""

    def submit(
        self, new: NewJob, *, after_id: int | None = None, parent_id: int | None = None
    ) -> Job:
        if new.key and (found := self.find(jobs.c.key == new.key)):
            return found[0]
        order = new.model_dump(mode="json", exclude={"delay", "children"})
        row = insert(jobs).values(
            **order,
            state=State.RUNNING,
            after_id=after_id,
            parent_id=parent_id,
            created_at=self.now,
            started_at=self.now if new.children else None,
        )
        job = self.job(self.db.execute(row.returning(jobs.c.id)).scalar_one())
        add_names(self.db, job.id, names_of(order))
        if new.children:
            self.park(job, new.children)
        else:
            self.enqueue(job, f"Queued for {job.queue}.", new.delay)
        return self.job(job.id)

    def park(self, job: Job, children: Sequence[NewJob], seconds: float | None = None) -> None:
        """Leave a job running with no worker, until it is woken."""
        was_woken = self.db.scalar(select(jobs.c.due_at).where(jobs.c.id == job.id)) is not None
        # Lease it, or a child that fails at once would queue it before the others exist.
        self.change(job.id, lease_until=self.now)
        for child in children:
            self.submit(child, parent_id=job.id)
        has_children = self._has_live_children(job.id)
        if was_woken or (children and not has_children):
            self.enqueue(job, "Ready to go on.")
            return
        # Children have deadlines of their own.
        deadline = None if has_children else self._wait_deadline(job, seconds or 0)
        due = None if seconds is None else self.now + seconds
        self.change(job.id, due_at=due, deadline=deadline, **_NO_LEASE)

    def wake(self, job_id: int) -> None:
        """Queue a parked job. One whose handler is running will not park when that returns."""
        if parked := self.find(jobs.c.id == job_id, PARKED):
            self.enqueue(parked[0], "Ready to go on.")
        elif self.job(job_id).state is State.RUNNING:
            self.change(job_id, due_at=self.now)

    def enqueue(self, job: Job, why: str, delay: float = 0) -> None:
        due, deadline = self.now + delay, self._wait_deadline(job, delay)
        self.change(job.id, state=State.QUEUED, due_at=due, deadline=deadline, **_NO_LEASE)
        self.note(job.id, "queue", why)
        if not delay:
            self.ready[job.id] = job.queue
        self.route(job)

    def route(self, job: Job) -> None:
        """If no live runner can take a queued job, say so, and then wait, move it or give up."""
        if job.queue in (FORGE_QUEUE, CPU_QUEUE):
            return
        runners = self.workers()
        if any(runner.can_run(job.queue, job.gpus) for runner in runners):
            return
        no_runner, policy = _no_runner_text(job.queue, job.gpus), self.policy(job.without_runner)
        if policy == "fail":
            self.end(job.id, State.FAILED, error=f"{no_runner}.")
        elif policy == "elsewhere" and (queue := _substitute(runners, job.gpus)):
            self.change(job.id, queue=queue, gpus=0 if queue == CPU_QUEUE else job.gpus)
            self.set_status(job.id, f"{no_runner}, so the job runs on {queue}.")
            self.ready[job.id] = queue
        else:
            self.set_status(job.id, self.waiting_status(job.queue, job.gpus))

    def policy(self, without_runner: str | None) -> str:
        return without_runner or ("elsewhere" if self.options.run_elsewhere else "wait")

    def waiting_status(self, queue: str, gpus: int) -> str:
        return f"{_no_runner_text(queue, gpus)}, so the job waits for one."

    def end(self, job_id: int, state: State, error: str | None, **values: object) -> None:
        job = self.job(job_id)
        if job.state not in LIVE:
            return
        self.change(job_id, state=state, error=error, ended_at=self.now, **_NO_LEASE, **values)
        add_names(self.db, job_id, names_of(values))
        self.note(job_id, state, error or f"Ended: {values.get('outcome') or state}.")
        self.db.execute(delete(journal).where(journal.c.job_id == job_id))
        for child in self.find(_live_children(job_id)):
            self.cancel(child.id, f"Job {job_id}, which it is part of, ended.")
        if job.then:
            self.submit(job.then, after_id=job_id)
        if job.parent_id and not self._has_live_children(job.parent_id):
            self.wake(job.parent_id)

    def cancel(self, job_id: int, why: str) -> bool:
        """End a job and its children; their worker then kills the tests. False if it had ended."""
        live = self.job(job_id).state in LIVE
        if live:
            self.end(job_id, State.CANCELLED, error=why)
        return live

    def retry(self, job_id: int, why: str) -> None:
        """Start a new attempt at an ended job. If it was not done, done children are kept."""
        job = self.job(job_id)
        if job.state in LIVE:
            raise BadInput(f"Job {job_id} is still {job.state}: cancel it first, or let it end.")
        keep_attempt(self.db, job_id, self.now)
        self.change(job_id, state=State.RUNNING, attempt=job.attempt + 1, **_AFRESH)
        if job.state is State.DONE:
            self.change(job_id, known=[])
        for child in self.children(job_id):
            if child.ended_at and (child.state is not State.DONE or job.state is State.DONE):
                self.retry(child.id, why)
        if self._has_live_children(job_id):
            self.change(job_id, started_at=self.now)
            self.note(job_id, "queue", why)
        else:
            self.enqueue(job, why)

    def note(self, job_id: int, stage: str, text: str) -> None:
        """Add a line to the job's timeline."""
        self.db.execute(insert(events).values(job_id=job_id, at=self.now, stage=stage, text=text))

    def set_status(self, job_id: int, status: str) -> None:
        """Set the sentence that a person who waits for the job sees."""
        job = self.job(job_id)
        if job.news == status:
            return
        self.change(job_id, news=status)
        self.note(job_id, "queue", status)
        self._pass_news_on(job)

    def add_known(self, job_id: int, new: KnownFailure) -> None:
        """The job's parent is the one that people look at, so it gets it too."""
        job = self.job(job_id)
        shown = self.job(job.parent_id) if job.parent_id else job
        if new not in shown.known:
            self._pass_news_on(job)
        for one in {job.id: job, shown.id: shown}.values():
            self.change(one.id, known=[k.model_dump(mode="json") for k in updated(one.known, new)])

    def _pass_news_on(self, job: Job) -> None:
        # A follow-up that is still queued will read the latest news.
        if job.on_news and not self.find(
            jobs.c.after_id == job.id, jobs.c.kind == job.on_news.kind, jobs.c.state == State.QUEUED
        ):
            self.submit(job.on_news, after_id=job.id)

    def change(self, job_id: int, **values: object) -> None:
        self.db.execute(update(jobs).where(jobs.c.id == job_id).values(values))

    def _wait_deadline(self, job: Job, delay: float) -> float:
        return self.now + delay + (job.wait_seconds or self.options.wait_seconds)

    def _has_live_children(self, job_id: int) -> bool:
        return self.db.scalar(select(jobs.c.id).where(_live_children(job_id)).limit(1)) is not None


def _live_children(job_id: int) -> ColumnElement[bool]:
    return (jobs.c.parent_id == job_id) & jobs.c.ended_at.is_(None)


def _substitute(runners: Sequence[Worker], gpus: int) -> str | None:
    """The queue of another GPU type with enough cards, or else that of any runner."""
    others = {
        queue for runner in runners for queue, count in runner.queues.items() if count >= gpus
    }
    fallback = CPU_QUEUE if any(CPU_QUEUE in runner.queues for runner in runners) else None
    return min(others - {CPU_QUEUE, FORGE_QUEUE}, default=fallback)


def _no_runner_text(queue: str, gpus: int) -> str:
    return f"No runner with {f'{gpus} x ' if gpus > 1 else ''}{queue} is alive"
