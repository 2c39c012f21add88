"""Runs the tests that failed on the base as well, to tell new failures from old ones."""

from collections.abc import Sequence

from bot.commands.runs.judging import Part, judge
from bot.service.steps import ended
from fixers.frozen import Frozen
from fixers.problem import Failure
from workers.queue.handler import Work
from workers.queue.job import NewJob
from workers.queue.kinds import run_tests_job
from workers.runner.guest.selection import overlaps, scope_of
from workers.runner.trial import Run, RunRequest

MAX_COMPARED = 50
"""Of each part's failing tests."""


class FailedTest(Frozen):
    test: str
    stage: str
    gpu: str | None
    cause: str
    place: str | None
    signature: str
    on_base: str


def compared_failures(work: Work, parts: Sequence[Part], base: str) -> list[FailedTest]:
    """Parks the job until runners have answered."""
    failing = [part for part in parts if part.failures]
    answers = ended(work, [_on_base(work, part, base) for part in failing])
    return [
        failed_test(failure, part, run)
        for part, run in zip(failing, (judge("base", job).run for job in answers), strict=True)
        for failure in part.failures
    ]


def _on_base(work: Work, part: Part, base: str) -> NewJob:
    tests = tuple(scope_of(failure.test) for failure in part.failures[:MAX_COMPARED])
    changed = {"commit": base, "tests": tests, "trace": False, "trace_paths": ()}
    request = RunRequest.model_validate(part.job.request).model_copy(update=changed)
    key, title = f"base:{work.job.id}:{part.job.id}", f"The failures of {part.stage}, on the base"
    # The verdict is known already, so it does not wait for a runner that has gone.
    return run_tests_job(
        request, key=key, title=title, priority=work.job.priority, without_runner="fail"
    )


def failed_test(failure: Failure, part: Part, base: Run | None) -> FailedTest:
    frame = next(iter(failure.frames), None)
    return FailedTest(
        test=failure.test,
        stage=part.stage,
        gpu=part.job.request["project"]["gpu"],
        cause=failure.headline,
        place=f"{frame.path}:{frame.line}" if frame else None,
        signature=failure.signature,
        on_base=_result_on_base(failure, base),
    )


def _result_on_base(failure: Failure, base: Run | None) -> str:
    scope = scope_of(failure.test)
    if base is None or base.obstacle:
        return "not known"
    if scope in base.unmatched:
        return "does not exist"
    results = [result for result in base.results if overlaps(scope_of(result.test), scope)]
    if signatures := {result.failure.signature for result in results if result.failure}:
        return "also fails" if failure.signature in signatures else "fails in another way"
    if any(result.status == "passed" for result in results):
        return "passes"
    return "is skipped" if results else "not known"
