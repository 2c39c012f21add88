"""The two kinds of job that a runner does: how to order each, and its handler."""

from typing import Any

from workers.queue.job import CPU_QUEUE, NewJob
from workers.repair.report import RepairRequest
from workers.runner.trial import RunRequest

REPAIR = "repair"
RUN_TESTS = "run_tests"


def repair_job(request: RepairRequest, **fields: Any) -> NewJob:
    """Its result is a `Report`. `fields` are those of `NewJob`."""
    place = _place(request.project.gpu, 1)
    return NewJob(kind=REPAIR, request=request.model_dump(mode="json"), **place | fields)


def run_tests_job(request: RunRequest, **fields: Any) -> NewJob:
    """Its result is a `Runs`. It waits for its GPU type: a run elsewhere would prove nothing."""
    place = _place(request.project.gpu, request.gpus or 1) | {"without_runner": "wait"}
    return NewJob(kind=RUN_TESTS, request=request.model_dump(mode="json"), **place | fields)


def _place(gpu: str | None, count: int) -> dict[str, Any]:
    return {"queue": gpu, "gpus": count} if gpu else {"queue": CPU_QUEUE}
