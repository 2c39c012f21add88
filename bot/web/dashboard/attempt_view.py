"""One attempt at a job, with its parts as they then were."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from fastapi import HTTPException
from sqlalchemy import select

from bot.publish.expectations import as_choice
from bot.repair.local.causes import causes_of
from bot.repair.local.job import FIX
from bot.service.orders import TICKET
from bot.texts.question import Question, ShownChoice
from workers.queue.history import as_of, earlier_attempts
from workers.queue.job import Job, State
from workers.queue.kinds import REPAIR, VERIFY, evidence_of
from workers.queue.listing import Brief, newest
from workers.queue.reader import Reader
from workers.queue.tables import events, jobs
from workers.repair.report import Patch, Report
from workers.verify.evidence import Evidence

MOST_EVENTS = 500


class OfferedChoice(NamedTuple):
    shown: ShownChoice
    patch: Patch
    report: Report
    """Of the cause that it is for."""
    tests: tuple[str, ...]
    """Those to ask about, so that the answer reaches no other cause. Empty for the job's own."""


class AttemptView:
    def __init__(self, reader: Reader, job_id: int, number: int | None = None) -> None:
        """With no `number`, the latest."""
        self._reader = reader
        self.earlier = earlier_attempts(reader, job_id)
        moments = [None, *(attempt.retried_at for attempt in self.earlier), None]
        number = len(moments) - 1 if number is None else number
        if not 0 < number < len(moments):
            raise HTTPException(404, f"Job {job_id} has no attempt {number}.")
        self._since, self._until = moments[number - 1 : number + 1]
        self.job = as_of(reader, job_id, self._until)
        self.is_latest = self._until is None
        self.began_at: float = self._since or self.job.created_at

    def with_result(self) -> "AttemptView":
        """While the latest attempt has no result, the last one that had."""
        done = [attempt.attempt for attempt in self.earlier if attempt.state == State.DONE]
        if self.is_latest and self.job.state is not State.DONE and done:
            return AttemptView(self._reader, self.job.id, done[-1])
        return self

    @property
    def is_superseded(self) -> bool:
        """A later attempt has a result, so the job's branch may hold another patch."""
        attempts: list[Job | Brief] = [*self.earlier, self._reader.job(self.job.id)]
        return any(later.state == State.DONE for later in attempts[self.job.attempt :])

    @cached_property
    def timeline(self) -> Sequence[Brief]:
        family = (jobs.c.id == self.job.id) | (jobs.c.parent_id == self.job.id)
        query = select(events).where(
            events.c.job_id.in_(select(jobs.c.id).where(family)),
            events.c.at >= (self._since or 0),
            events.c.at < (self._until or float("inf")),
        )
        newest_first = query.order_by(events.c.id.desc()).limit(MOST_EVENTS)
        return self._reader.db.execute(newest_first).all()[::-1]

    @property
    def gpu_seconds(self) -> float:
        """The store adds up all attempts."""
        before = self._gpu_seconds_until(self._since) if self._since else 0
        return self._gpu_seconds_until(self._until) - before

    @cached_property
    def evidence(self) -> Evidence | None:
        """The job's own, or for a review, that of its part."""
        return evidence_of(self._last_part(VERIFY) or self.job)

    @cached_property
    def report(self) -> Report | None:
        """The job's own, or else that of its latest repair."""
        job = self.job if self.job.kind in (FIX, REPAIR) else self._last_part(REPAIR)
        if not (job and job.result):
            return None
        report = Report.model_validate(job.result["report"] if job.kind == FIX else job.result)
        return as_choice(report) if report.patch and self._stored_choices else report

    @property
    def mended(self) -> Report | None:
        """The report of the patch, which may repair only some of the causes."""
        return self.report and self.report.mended

    @cached_property
    def choices(self) -> list[OfferedChoice]:
        if not self.report:
            return []
        causes = [(cause.report, cause) for cause in causes_of(self.report) if cause.report]
        asking = [
            (report, cause.tests if len(causes) > 1 and not cause.was_hidden else ())
            for report, cause in causes
        ]
        stored = {(choice.intent, choice.diff): choice for choice in self._stored_choices}
        return [
            OfferedChoice(stored.get((shown.intent, shown.diff), shown), one.patch, report, tests)
            for report, tests in asking or [(self.report, ())]
            for one, shown in zip(report.choices, Question().choices(report), strict=True)
        ]

    @property
    def _stored_choices(self) -> list[ShownChoice]:
        """Only these know the command that picks them."""
        result = self.job.result if self.job.kind in (FIX, TICKET) else None
        return [ShownChoice.model_validate(one) for one in (result or {}).get("choices", ())]

    def _parts(self, until: float | None) -> Sequence[Brief]:
        existed = jobs.c.created_at < (until or float("inf"))
        return newest(self._reader, jobs.c.parent_id == self.job.id, existed)

    def _last_part(self, kind: str) -> Job | None:
        alike = (part for part in self._parts(self._until) if part.kind == kind)
        parts = (as_of(self._reader, part.id, self._until) for part in alike)
        return next((part for part in parts if part.state is State.DONE), None)

    def _gpu_seconds_until(self, moment: float | None) -> float:
        family = [*newest(self._reader, jobs.c.id == self.job.id), *self._parts(moment)]
        then = (as_of(self._reader, job.id, moment) if moment else job for job in family)
        return sum(job.gpu_seconds for job in then)
