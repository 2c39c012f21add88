"""The request and result of a ticket's job. Queueing one needs no token."""

from typing import Any

from bot.forge.options import ForgeOptions
from bot.texts.question import ShownChoice
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from fixers.frozen import Frozen
from workers.queue.job import NewJob
from workers.repair.report import Intent
from workers.runner.options import RunnerOptions
from workers.trials.options import RepairOptions

TICKET = "ticket"
TICKET_COMMENT = "ticket_news"


class PinnedPull(Frozen):
    """A pull request to repair, at the commit that someone with write access asked for."""

    number: int
    commit: str


class TicketOrder(Frozen):
    repository: str
    """As `ForgeOptions.served` spells it."""
    ticket: Ticket
    issue: int | None = None
    """The issue or pull request that holds the comment which follows the job."""
    comment_key: str = "ticket"
    """Jobs with the same key share that comment."""
    tracker: str | None = None
    """The list URL of the tracker that the ticket came from."""
    pull: PinnedPull | None = None
    """The fix is offered to this pull request's branch, in place of the ticket's."""
    intent: Intent | None = None
    """What the person who asked says of the culprit's change."""
    words: str = ""
    """The tests and the GPU type that `/bot fix` named, to ask for the same again."""
    python: str | None = None
    runner: RunnerOptions | None = None
    repair: RepairOptions | None = None
    """With `runner`, what `submit` was given, in place of the repository's settings."""

    @property
    def subject(self) -> str | None:
        if self.issue and not self.pull:
            return f"{self.repository}#{self.issue}"
        return f"{self.repository}:{self.ticket.url or self.ticket.id}" if self.ticket.id else None


class TicketResult(Frozen):
    """The result of a ticket's job. Its outcome is the job's own."""

    summary: str
    """Plain text."""
    pull_request: str | None = None
    details: str = ""
    """Markdown: the diagnosis, or a patch that has no pull request."""
    choices: tuple[ShownChoice, ...] = ()


def ticket_job(order: TicketOrder, **fields: Any) -> NewJob:
    """Its result is a `TicketResult`. `fields` are those of `NewJob`."""
    ticket = order.ticket
    usual = {
        "title": ticket.title or next(iter(ticket.tests), ticket.id or "Review feedback"),
        "link": ticket.url,
        "subject": order.subject,
        "asked": True,
        "then": NewJob(kind=TICKET_COMMENT),
    }
    return NewJob(kind=TICKET, request=order.model_dump(mode="json"), **usual | fields)


def comment_job(ticket_job_id: int) -> NewJob:
    """Brings a ticket's comment up to date."""
    return NewJob(kind=TICKET_COMMENT, request={"job": ticket_job_id})


def served_repository(forge: ForgeOptions, name: str | None) -> str:
    """The repository that a ticket is for. It need not be named where only one is served."""
    if name is None and len(forge.repositories) == 1:
        name = forge.repositories[0]
    if name and (served := forge.served(name)):
        return served
    if not forge.repositories:
        raise BadInput("No repository is served: set REPAIR_BOT_FORGE_REPOSITORIES.")
    raise BadInput(f"Name one of these as the `repository`: {', '.join(forge.repositories)}.")
