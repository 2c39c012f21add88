"""The kinds of job that a runner does: how to build each, and its handler."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from workers.queue.handler import Done, Handlers, Work
from workers.queue.job import CPU_QUEUE, Job, Json, NewJob
from workers.repair.report import RepairRequest, Report
from workers.retest.request import RetestRequest
from workers.runner.execution.plans import clean_id, plans_for
from workers.runner.gpus import Gpu, normalise
from workers.runner.trial import Project, RunRequest, Trial
from workers.verify.evidence import Evidence, VerifyRequest

REPAIR = "repair"
RUN_TESTS = "run_tests"
RETEST = "retest"
VERIFY = "verify"
VERIFY_POSTED = "verify_posted"
"""The forge worker's: it prepares a `VERIFY` job, and ends with that job's result."""


def repair_job(request: RepairRequest, **fields: Any) -> NewJob:
    """Its result is a `Report`. `fields` are those of `NewJob`."""
    place = _place(request.project, Trial(commit=request.commit, tests=request.tests))
    return NewJob(kind=REPAIR, request=request.model_dump(mode="json"), **place | fields)


def run_tests_job(request: RunRequest, **fields: Any) -> NewJob:
    """Its result is a `Runs`. It waits for its GPU type: a run elsewhere would prove nothing."""
    place = _place(request.project, request) | {"without_runner": "wait"}
    return NewJob(kind=RUN_TESTS, request=request.model_dump(mode="json"), **place | fields)


def verify_job(request: VerifyRequest, **fields: Any) -> NewJob:
    """Its result is an `Evidence`. It waits for its GPU type, as a run of tests does."""
    place = _place(request.project, Trial(commit=request.commit, tests=request.tests))
    fields = place | {"without_runner": "wait"} | fields
    return NewJob(kind=VERIFY, request=request.model_dump(mode="json"), **fields)


def retest_job(request: RetestRequest, **fields: Any) -> NewJob:
    """Its result is a `Retests`. It fails if its GPU type has no runner: the waivers then stay."""
    place = _place(request.project, Trial(commit=request.commit, gpus=request.gpus))
    fields = place | {"without_runner": "fail"} | fields
    return NewJob(kind=RETEST, request=request.model_dump(mode="json"), **fields)


def _place(project: Project, trial: Trial) -> dict[str, Any]:
    gpu = normalise(project.gpu or "")
    if gpu.lower() in ("", CPU_QUEUE):
        return {"queue": CPU_QUEUE}
    plans = plans_for(trial, [clean_id(test) for test in trial.tests], project.options)
    return {"queue": gpu, "gpus": max(plan.gpus or 1 for plan in plans)}


def runner_queues(gpus: Sequence[Gpu], aliases: Mapping[str, str]) -> dict[str, int]:
    """The queues that these GPUs can serve, each with its number of GPUs."""
    counts = Counter(name for gpu in gpus for name in (gpu.type, gpu.capability))
    known_as = {normalise(alias): counts[normalise(alias, aliases)] for alias in aliases}
    return {name: count for name, count in (known_as | counts).items() if count} | {CPU_QUEUE: 0}


def evidence_of(job: Job) -> Evidence | None:
    has_evidence = job.kind in (VERIFY, VERIFY_POSTED) and job.result
    return Evidence.model_validate(job.result) if has_evidence else None


def report_done(report: Report, result: Json) -> Done:
    if not (patch := report.patch):
        return Done(result, report.outcome.value)
    is_draft = bool(report.doubts) or patch.changes_expectation
    return Done(result, report.outcome.value, ", ".join(patch.fixers), is_draft=is_draft)


def _repair(work: Work) -> Done:
    from workers.repair.repair import repair

    report = repair(RepairRequest.model_validate(work.job.request), work.host)
    return report_done(report, report.model_dump(mode="json"))


def _run_tests(work: Work) -> Done:
    from workers.runner.runner import run_tests

    runs = run_tests(RunRequest.model_validate(work.job.request), work.host)
    outcome = "failure" if any(run.failures for run in runs.runs) else None
    return Done(runs.model_dump(mode="json"), outcome)


def _retest(work: Work) -> Done:
    from workers.retest.retest import retest

    retests = retest(RetestRequest.model_validate(work.job.request), work.host)
    return Done(retests.model_dump(mode="json"))


def _verify(work: Work) -> Done:
    from workers.verify.verify import verify

    evidence = verify(VerifyRequest.model_validate(work.job.request), work.host)
    return Done(evidence.model_dump(mode="json"), evidence.verdict.value)


RUNNER_HANDLERS: Handlers = {
    VERIFY: _verify,
    REPAIR: _repair,
    RUN_TESTS: _run_tests,
    RETEST: _retest,
}
