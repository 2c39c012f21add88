"""Turns what is posted to the API into a job."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from bot.local.checkout import Checkout
from bot.repair.local.job import checkout_job
from bot.service.orders import TicketOrder, served_repository, ticket_job
from bot.settings.service import ServiceSettings
from bot.tickets.read import is_xml, read_ticket, text_of
from bot.tickets.ticket import Ticket
from bot.triage.job import TriageOrder, triage_job
from bot.triage.reports import read_run
from fixers.errors import BadInput
from workers.queue.job import NewJob
from workers.repair.report import Intent


class Upload(NamedTuple):
    data: bytes
    name: str


class Destination(BaseModel, extra="forbid"):
    """The query of a request. What it gives takes the place of what the ticket says."""

    repository: str | None = Field(None, max_length=1000, pattern=r"^[^\x00]+$")
    branch: str | None = Field(None, max_length=250, pattern=r"^[^\s\x00~^:?*\[\\]+$")
    gpu: str | None = Field(None, max_length=60, pattern=r"^[\w .-]+$")
    link: str | None = Field(None, max_length=2000, pattern=r"^https?://\S+$")


class JobRequest(Destination):
    intent: list[Intent] = []
    """A list, so that two that differ are refused."""


class TriageRequest(Destination):
    bug: str | None = Field(None, max_length=200, pattern=r"^\S+$")
    queue: bool = False


def job_for_upload(settings: ServiceSettings, to: JobRequest, uploads: list[Upload]) -> NewJob:
    """A ticket is one repair. A CI run's report is a triage, and a repair for each new cause."""
    if len(set(to.intent)) > 1:
        raise BadInput("Only one choice can be picked: give one `intent`.")
    intent = next(iter(to.intent), None)
    if settings.forge.repositories and all(is_xml(text_of(*upload)) for upload in uploads):
        if intent:
            raise BadInput("`intent` is about one failure: send a ticket, not a CI run's report.")
        place = to.model_dump(exclude={"intent"})
        return job_for_reports(settings, TriageRequest(**place, queue=True), uploads)
    if len(uploads) != 1:
        raise BadInput("Send one ticket at a time, or several logs to /api/triage.")
    ticket = uploaded_ticket(uploads[0], to)
    if not settings.forge.repositories:
        return _local_job(settings, ticket, to, intent)
    repository = served_repository(settings.forge, to.repository)
    return ticket_job(TicketOrder(repository=repository, ticket=ticket, intent=intent))


def uploaded_ticket(upload: Upload, to: Destination) -> Ticket:
    ticket = read_ticket(*upload)
    if not (ticket.tests or ticket.id or ticket.remark):
        raise BadInput("The ticket names no test, no bug and no place in the code: add one.")
    given = {"branch": to.branch, "gpu": to.gpu, "url": to.link}
    return ticket.model_copy(update={name: value for name, value in given.items() if value})


def job_for_reports(settings: ServiceSettings, to: TriageRequest, uploads: list[Upload]) -> NewJob:
    if not uploads:
        raise BadInput("The form has no report: attach JUnit XML, or the output of pytest.")
    place = dict(to) | {"repository": served_repository(settings.forge, to.repository)}
    return triage_job(TriageOrder(runs=tuple(read_run(*upload) for upload in uploads), **place))


def _local_job(
    settings: ServiceSettings, ticket: Ticket, to: Destination, intent: Intent | None
) -> NewJob:
    """With no forge, as `submit` does: a checkout on this machine gets a local branch."""
    if to.repository is None:
        raise BadInput("No forge is set: give the path of a checkout as `?repository=`.")
    return checkout_job(settings, ticket, Checkout.open(Path(to.repository)), to.gpu, intent)
