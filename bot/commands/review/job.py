"""A review's job: have a runner verify the pull request, and write up the evidence."""

from bot.commands.call import CommandCall
from bot.commands.grammar import ON_GPU
from bot.commands.replies import render
from bot.commands.review.findings import ReviewFacts
from bot.commands.runs.judging import Part
from bot.markdown import plain
from bot.service.orders import TicketResult
from bot.service.served import Service
from bot.service.steps import ended
from bot.settings.repository import RepositorySettings
from fixers.errors import BadInput
from fixers.frozen import Frozen
from fixers.node_ids import file_of
from workers.queue.handler import Done, Work
from workers.queue.job import Job, NewJob, State
from workers.queue.kinds import verify_job
from workers.runner.trial import Project
from workers.snapshot import source_at
from workers.verify.diff import Diff
from workers.verify.evidence import Evidence, VerifyRequest

REVIEW = "review"
_TITLE = "related tests"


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
        call.start(tx, job, head, order.settings.commands.review_status_name)


def handle_review(service: Service, work: Work) -> Done:
    order = ReviewOrder.model_validate(work.job.request)
    served = service.served(order.repository)
    # Another forge worker may have taken the command, and this one's mirror be behind.
    served.mirror.fetch_commit(order.commit)
    (job,) = ended(work, [verify_job(_request(order), key=f"verify:{work.job.id}", title=_TITLE)])
    if job.state is not State.DONE:
        raise BadInput(job.error)
    evidence = Evidence.model_validate(job.result)
    changes = served.repository.changes(order.fork_point, order.commit)
    diff = Diff(source_at(served.repository, order.fork_point), changes)
    findings = ReviewFacts(diff, order.settings, evidence, _related_tests(job, evidence))
    result = TicketResult(
        summary=f"The verdict: {findings.verdict}.",
        details=render(served, order.base, "command_review.md.j2", order=order, found=findings),
    )
    headline = {"headline": plain(findings.gate.headline.replace("`", ""))}
    return Done(result.model_dump(mode="json") | headline, findings.verdict)


def _request(order: ReviewOrder) -> VerifyRequest:
    settings = order.settings
    # A run gets a quarter of the budget, and a review's may take as long as any run of tests.
    budget = max(settings.repair.budget, 4 * settings.runner.timeout)
    return VerifyRequest(
        project=order.project,
        commit=order.fork_point,
        head=order.commit,
        max_test_files=settings.commands.review_test_files,
        options=settings.repair.model_copy(update={"budget": budget}),
        waivers=settings.waivers,
    )


def _related_tests(job: Job, evidence: Evidence) -> Part | None:
    if (run := evidence.after) is None:
        return None
    files = list(dict.fromkeys(file_of(result.test) for result in run.results))
    return Part(_TITLE, job.model_copy(update={"request": job.request | {"tests": files}}), run, ())
