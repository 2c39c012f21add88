"""Turns stages into jobs for runners, and finds those that have passed before."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256

from sqlalchemy import select

from bot.commands.runs.judging import judge
from bot.stages.stage import Stage
from fixers.errors import BadInput
from workers.queue.job import CPU_QUEUE, FORGE_QUEUE, Job, State, Worker
from workers.queue.reader import Reader
from workers.queue.tables import jobs
from workers.retest.platforms import is_platform_of
from workers.runner.trial import Project, RunRequest


def requests_of(
    stage: Stage, project: Project, commit: str, runners: Sequence[Worker]
) -> Iterator[RunRequest]:
    """Entries share a run, unless they differ in their options, or have a `TIMEOUT`."""
    if stage.unread:
        raise BadInput(f"Stage `{stage.name}` cannot be run whole. Mend {stage.unread[0]}.")
    groups: dict[tuple[tuple[str, ...], float | None, str], list[str]] = defaultdict(list)
    for entry in stage.tests:
        selection, alone = entry.selection, entry.text if entry.minutes else ""
        # An id whose file the base lacks is asked for all the same, so that its absence shows.
        groups[selection.args, entry.minutes, alone] += [*selection.tests, *selection.missing]
    gpu = _gpu_for(stage, runners)
    for (args, minutes, _), tests in groups.items():
        options = project.options
        if minutes:
            options = options.model_copy(update={"timeout": 60.0 * minutes})
        yield RunRequest(
            project=project.model_copy(update={"gpu": gpu, "options": options}),
            commit=commit,
            tests=tuple(dict.fromkeys(tests)),
            args=args,
            gpus=stage.gpus,
        )


def _gpu_for(stage: Stage, runners: Sequence[Worker]) -> str | None:
    """One of the stage's GPU types that has a live runner, or else its first type."""
    if not (stage.gpu_types or stage.gpus):
        return None
    queues = {
        queue
        for runner in runners
        for queue in runner.queues.keys() - {CPU_QUEUE, FORGE_QUEUE}
        if runner.can_run(queue, stage.gpus or 1)
    }
    if not stage.gpu_types:
        return min(queues, default=None)
    fitting = (q for gpu in stage.gpu_types for q in sorted(queues) if is_platform_of(gpu, q))
    return next(fitting, stage.gpu_types[0])


def subject_of(request: RunRequest) -> str:
    """The same only for the same commit, tests, GPUs and settings."""
    return f"stage:{sha256(request.model_dump_json().encode()).hexdigest()}"


def passed_before(reader: Reader, stage: str, request: RunRequest) -> Job | None:
    """The newest finished job of this very request, if it passed."""
    same = (jobs.c.subject == subject_of(request), jobs.c.state == State.DONE)
    newest = select(jobs.c.id).where(*same).order_by(jobs.c.ended_at.desc(), jobs.c.id.desc())
    if (job_id := reader.db.scalar(newest.limit(1))) is None:
        return None
    job = reader.job(job_id)
    part = judge(stage, job)
    return job if part.is_clean and part.passed else None
