"""A review's job: run the tests that reach the change under a trace, and write up what is seen."""

from bot.commands.call import CommandCall
from bot.commands.grammar import ON_GPU
from bot.commands.replies import render
from bot.commands.review.change import Change
from bot.commands.review.findings import Findings
from bot.commands.runs.comparison import compared_failures
from bot.commands.runs.judging import Part, judge
from bot.service.orders import TicketResult
from bot.service.served import Service
from bot.service.steps import ended
from bot.settings.repository import RepositorySettings
from fixers.frozen import Frozen
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.kinds import run_tests_job
from workers.runner.trial import Project, RunRequest
from workers.trials.import_graph import ImportGraph

REVIEW = "review"


class ReviewOrder(Frozen):
    repository: str
    number: int
    base: str
    fork_point: str
    commit: str
    project: Project
    settings: RepositorySettings


def review(call: CommandCall) -> None:
    head = call.head
    order = ReviewOrder(
        repository=call.served.name,
        number=call.issue.number,
        base=call.base.branch,
        fork_point=head.fork_point,
        commit=head.commit,
        project=call.project(call.command.value(ON_GPU)),
        settings=call.base.settings,
    )
    job = NewJob(kind=REVIEW, request=order.model_dump(mode="json"), **call.job_fields())
    with call.work.transaction() as tx:
        call.start(tx, job, head)


def handle_review(service: Service, work: Work) -> Done:
    order = ReviewOrder.model_validate(work.job.request)
    served = service.served(order.repository)
    # Another forge worker may have taken the command, and this one's mirror be behind.
    served.mirror.pull_heads([order.number])
    change = Change(served.repository, order.fork_point, order.commit)
    paths = {path for file in change.files for path in (file.path, file.old_path)}
    modules = sorted(path for path in paths if path.endswith(".py"))
    related = ImportGraph(change.after).tests_reaching(modules)
    limit = order.settings.commands.review_test_files
    part = _traced(work, order, related[:limit], modules) if related else None
    failures = compared_failures(work, [part] if part else [], order.fork_point)
    findings = Findings(change, order.settings, part, failures, related[limit:])
    result = TicketResult(
        summary=f"The verdict: {findings.verdict}.",
        details=render(served, order.base, "command_review.md.j2", order=order, found=findings),
    )
    return Done(result.model_dump(mode="json"), findings.verdict)


def _traced(work: Work, order: ReviewOrder, tests: list[str], paths: list[str]) -> Part:
    """Parks the job until a runner has answered."""
    request = RunRequest(
        project=order.project,
        commit=order.commit,
        tests=tuple(tests),
        trace=True,
        trace_paths=tuple(paths),
    )
    (job,) = ended(
        work, [run_tests_job(request, key=f"trace:{work.job.id}", title="related tests")]
    )
    return judge(job.title, job)
