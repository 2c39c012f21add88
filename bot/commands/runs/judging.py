"""Reads the result of a stage's job. A run that is incomplete in any way is not a pass."""

from collections.abc import Iterator
from dataclasses import dataclass

from fixers.problem import Failure
from fixers.wording import count, listed
from workers.queue.job import Job, State
from workers.runner.trial import Run, Runs

_IDS_SHOWN = 5


@dataclass(frozen=True)
class Part:
    """One of a stage's jobs."""

    stage: str
    job: Job
    run: Run | None
    faults: tuple[str, ...]
    """Why it did not pass, apart from failing tests."""

    @property
    def failures(self) -> tuple[Failure, ...]:
        # If the machine was at fault, a failure says nothing about the code.
        return self.run.failures if self.run and not self.run.obstacle else ()

    @property
    def is_clean(self) -> bool:
        return not (self.faults or self.tally("failed"))

    @property
    def passed(self) -> int:
        return self.tally("passed")

    def tally(self, *statuses: str) -> int:
        return sum(result.status in statuses for result in self.run.results) if self.run else 0


def judge(stage: str, job: Job) -> Part:
    if job.state is not State.DONE:
        return Part(stage, job, None, (job.error or "It has not ended.",))
    (run,) = Runs.model_validate(job.result).runs
    return Part(stage, job, run, tuple(_faults(run)))


def _faults(run: Run) -> Iterator[str]:
    if run.obstacle:
        yield run.obstacle
        return
    if run.unmatched:
        others = len(run.unmatched) - _IDS_SHOWN
        more = f", nor by {count(others, 'other id')}" if others > 0 else ""
        yield f"No test is selected by {listed(run.unmatched[:_IDS_SHOWN])}{more}."
    elif not (run.results or run.collected):
        yield "It selects no test."
    if run.timed_out:
        yield "It passed its time limit."
    if unfinished := set(run.collected) - {result.test for result in run.results}:
        yield f"pytest ended with {count(len(unfinished), 'test')} not run."
