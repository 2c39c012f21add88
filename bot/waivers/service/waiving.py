"""A new waiver as a job: see the tests fail on the newest base, and offer their lines."""

from collections.abc import Sequence

from bot.markdown import link, prose
from bot.publish.publisher import withdraw
from bot.service.orders import TicketResult
from bot.service.publishing import publish_for
from bot.service.served import Base, ServedRepository, Service
from bot.service.steps import Steps, ended, result_of
from bot.service.target import RepairTarget
from bot.waivers.addition import Addition, under_bug, waiver_file
from bot.waivers.service.offering import own_pulls
from bot.waivers.service.orders import WaiveOrder
from bot.waivers.sweep import Sweep
from workers.queue.handler import Done, Work
from workers.queue.kinds import run_tests_job
from workers.runner.trial import Project, RunRequest, Runs, Trial


def handle_waive(service: Service, work: Work) -> Done:
    order = WaiveOrder.model_validate(work.job.request)
    served, ticket = service.served(order.failure.repository), under_bug(order.failure.ticket, None)
    target = RepairTarget(served, order.failure)
    sweep = Sweep(served.repository, target.base.commit, target.base.settings)
    waiver_file(sweep)
    title = "Checking that the tests fail on the newest commit"
    report = Steps(work).report("reproduce", title, lambda: target.request(reproduce_only=True))
    addition = Addition(sweep, report, ticket)
    addition.decide(_answers(work, target.request().project, addition.trials()))
    text = addition.write_up(order.diagnosis)
    if not addition.lines:
        _withdraw(served, addition.branch, target.base, text.body)
        result = TicketResult(summary="No test needs a waiver.", details=text.body)
        return Done(result.model_dump(mode="json"), "not_waived")
    offer = sweep.offer(addition.files, text, branch=addition.branch, base=target.base.branch)
    published = publish_for(work, served, offer)
    url = published.url
    if order.diagnosis and order.failure.issue:
        said = f"There is no fix, so the bot {link('offers a waiver', url)}. {prose(published.why)}"
        served.forge.say(order.failure.issue, "waiver", said)
    result = TicketResult(summary=published.why, pull_request=url)
    return Done(result.model_dump(mode="json"), "waived" if published.is_offered else "not_waived")


def _answers(work: Work, project: Project, trials: Sequence[Trial]) -> list[Runs]:
    """Parks the job until runners have answered."""
    asked = [
        run_tests_job(
            RunRequest(project=project, **dict(trial)),
            key=f"waive:{work.job.id}:{trial.commit}:{index}",
        )
        for index, trial in enumerate(trials)
    ]
    return [result_of(child, Runs) for child in ended(work, asked)]


def _withdraw(served: ServedRepository, branch: str, base: Base, why: str) -> None:
    if found := own_pulls(served, branch, base).get(branch):
        withdraw(served.forge, found[0], why)
