"""How sweeps and new waivers are asked of the service. Each job's result is a `TicketResult`."""

from typing import Any

from bot.service.orders import TicketOrder
from bot.settings.repository import RepositorySettings
from bot.waivers.choice import WaiverFilter
from fixers.frozen import Frozen
from workers.queue.job import NewJob
from workers.repair.report import Outcome, Report

SWEEP, WAIVE = "sweep", "waive"


class SweepOrder(Frozen):
    repository: str
    choice: WaiverFilter = WaiverFilter()
    branch: str | None = None
    """By default, the repository's default one."""


class WaiveOrder(Frozen):
    failure: TicketOrder
    """Its ticket names the tests, the bug and perhaps the GPU type."""
    diagnosis: Report | None = None
    """Of the repair that found no fix. With it, the job tells the ticket's issue what it did."""


def sweep_job(
    repository: str, choice: WaiverFilter | None = None, branch: str | None = None, **fields: Any
) -> NewJob:
    """Retests a branch's waivers. Its outcome is `removed` or `kept`."""
    order = SweepOrder(repository=repository, choice=choice or WaiverFilter(), branch=branch)
    chosen = ", ".join((*order.choice.bugs, *order.choice.tests)) or repository
    chosen += f" on {branch}" if branch else ""
    usual = {"title": f"Retest the waivers of {chosen}", "asked": True}
    return NewJob(kind=SWEEP, request=order.model_dump(mode="json"), **usual | fields)


def waive_job(failure: TicketOrder, diagnosis: Report | None = None, **fields: Any) -> NewJob:
    """Waives those of the ticket's tests that fail. Its outcome is `waived` or `not_waived`."""
    order, ticket = WaiveOrder(failure=failure, diagnosis=diagnosis), failure.ticket
    usual = {"title": f"Waive the tests of bug {ticket.id}", "link": ticket.url, "asked": True}
    return NewJob(kind=WAIVE, request=order.model_dump(mode="json"), **usual | fields)


def after_no_fix(
    order: TicketOrder, report: Report, settings: RepositorySettings
) -> tuple[NewJob, ...]:
    """The job that waives a failure which keeps its branch red, where the settings want one."""
    is_red = report.outcome is Outcome.NO_FIX and report.failure and not order.pull
    if not (settings.sweep.waive_unfixed and is_red and order.ticket.id):
        return ()
    ticket = order.ticket.model_copy(update={"tests": report.tests, "folder": None})
    return (waive_job(order.model_copy(update={"ticket": ticket}), report),)
