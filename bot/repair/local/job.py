"""Jobs for a checkout: a ticket for the service if that serves it, and else a queued `fix`."""

import shlex
from pathlib import Path

from bot.forge.address import remote_repository
from bot.local.checkout import Checkout
from bot.repair.local.result import LocalRepair
from bot.service.orders import TicketOrder, ticket_job
from bot.settings.repository import RepositorySettings, read_settings
from bot.settings.service import ServiceSettings
from bot.texts.question import Question, fix_command
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from workers.git import GitError, Repository
from workers.host import Cancelled
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.kinds import repair_job, report_done
from workers.repair.report import Intent, RepairRequest

FIX = "fix"


def checkout_job(
    settings: ServiceSettings,
    ticket: Ticket,
    checkout: Checkout,
    gpu: str | None = None,
    intent: Intent | None = None,
    command: str | None = None,
) -> NewJob:
    """`command` is the person's own, which the result repeats if it has choices."""
    if served := service_job(settings, ticket, checkout, gpu, intent):
        return served
    # Like `fix`, one machine runs a ticket whatever GPU it names.
    is_alone = gpu is None and settings.broker_url is None
    job = repair_job(
        checkout.request(ticket, gpu, intent),
        context={
            "ticket": ticket.model_dump(mode="json"),
            "settings": checkout.settings.model_dump(mode="json", by_alias=True),
            "command": command,
        },
        title=ticket.title or f"Ticket {ticket.id or 'with no title'}",
        link=ticket.url,
        subject=checkout.repository.path.name,
        asked=True,
        without_runner="elsewhere" if is_alone else None,
    )
    return job.model_copy(update={"kind": FIX})


def handle_fix(work: Work) -> Done:
    """The result has the fields of `fix --json`, and the whole `report`."""
    from workers.repair.repair import repair

    request, context = RepairRequest.model_validate(work.job.request), work.job.context
    report = repair(request, work.host)
    settings = RepositorySettings.model_validate(context["settings"])
    repository = Repository(Path(request.project.repo))
    checkout = Checkout(repository, request.commit, settings, request.project.python)
    if work.host.cancelled.is_set():
        raise Cancelled
    command = context.get("command") or fix_command((*report.tests, "--repo", request.project.repo))
    ticket = Ticket.model_validate(context["ticket"])
    question = Question(command, options=shlex.join(("--repo", request.project.repo)))
    result = LocalRepair(report, ticket, checkout, question)
    try:
        result = result.save(request.intent)
    except (BadInput, GitError) as error:
        work.note("commit", f"The patch is only in the job's result: {error}")
    return report_done(report, result.fields() | {"report": report.model_dump(mode="json")})


def served_name(settings: ServiceSettings, checkout: Checkout) -> str | None:
    """The served repository that a checkout is a clone of."""
    if not settings.forge.repositories:
        return None
    name = remote_repository(checkout.repository, settings.forge)
    return name and settings.forge.served(name)


def service_job(
    settings: ServiceSettings,
    ticket: Ticket,
    checkout: Checkout,
    gpu: str | None = None,
    intent: Intent | None = None,
) -> NewJob | None:
    """None if the repository is not served. The repair starts from the forge's branch."""
    if not (repository := served_name(settings, checkout)):
        return None
    checkout.request(ticket, gpu)  # Refuses a ticket with nothing to repair, here and now.
    given, stored = checkout.settings, read_settings(checkout.repository, checkout.head)
    order = TicketOrder(
        repository=repository,
        ticket=ticket.model_copy(update={"gpu": gpu or ticket.gpu}),
        intent=intent,
        python=checkout.python,
        runner=given.runner if given.runner != stored.runner else None,
        repair=given.repair if given.repair != stored.repair else None,
    )
    return ticket_job(order)
