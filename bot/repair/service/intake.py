"""Takes tickets in: issues that someone with write access has labelled, and trackers' lists."""

import structlog

from bot.repair.service.comment import handle_comment
from bot.repair.service.handler import handle_ticket
from bot.service.feature import Feature
from bot.service.inbox import Arrival
from bot.service.issues import ticket_with_logs
from bot.service.orders import TICKET, TICKET_COMMENT, TicketOrder, served_repository, ticket_job
from bot.service.served import Service
from bot.settings.service import ServiceSettings
from bot.texts.renderer import Renderer
from bot.trackers.jira import tracker_for
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction

log = structlog.get_logger()

READ_ISSUE, POLL_TRACKERS, POLL_TRACKER = "read_issue", "poll_trackers", "poll_tracker"


def read_issue_job(repository: str, number: int | None) -> NewJob:
    request = {"repository": repository, "number": number}
    return NewJob(kind=READ_ISSUE, request=request, title=f"Read {repository}#{number}")


def _on_label(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    tx.submit(read_issue_job(event.repository, event.number))


def _on_close(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    # The issue is read first: a late event must not stop the job of one that is open again.
    if any(job.kind == TICKET for job in tx.live(f"{event.repository}#{event.number}")):
        tx.submit(read_issue_job(event.repository, event.number))


def _read_issue(service: Service, work: Work) -> Done:
    """Webhooks come out of order, and Gitea's do not name the label: the forge itself is asked."""
    served, label = service.served(work.job.request["repository"]), service.settings.intake.label
    issue = served.forge.issue(work.job.request["number"])
    subject = f"{served.name}#{issue.number}"
    if not issue.is_open:
        return Done(outcome="closed", write=lambda tx: _cancel_tickets(tx, subject))
    is_labelled = not issue.is_pull and label.lower() in map(str.lower, issue.labels)
    labelling = served.forge.labelling(issue.number, label) if is_labelled else None
    if labelling is None:
        return Done(outcome="not labelled")
    if not served.forge.can_write(labelling.actor):
        log.info("label ignored: no write access", issue=subject, actor=labelling.actor)
        return Done(outcome="no write access")
    key = _key(service, f"{subject}:label:{labelling.id}")
    with work.store.reading() as reader:
        # Each change to a labelled issue brings it here again, and its logs may be large.
        if reader.find(jobs.c.key == key):
            return Done(outcome="accepted")
    try:
        ticket = ticket_with_logs(served.forge, issue)
    except BadInput as error:
        text = Renderer().render("ticket_unreadable.md.j2", why=str(error), label=label)
        served.forge.say(issue.number, "ticket", text)
        return Done(outcome="unreadable")
    order = TicketOrder(repository=served.name, ticket=ticket, issue=issue.number)
    return Done(outcome="accepted", then=(ticket_job(order, key=key),))


def _cancel_tickets(tx: Transaction, subject: str) -> None:
    for job in tx.live(subject):
        if job.kind == TICKET:
            tx.cancel(job.id, "Its issue was closed.")


def _poll_trackers(service: Service, work: Work) -> Done:
    """A job for each, so that one that is down does not hold up the rest."""
    with work.transaction() as tx:
        for index in range(len(service.settings.intake.trackers)):
            if not tx.live(subject := f"tracker:{index}"):
                tx.submit(NewJob(kind=POLL_TRACKER, request={"index": index}, subject=subject))
    return Done()


def _poll_tracker(service: Service, work: Work) -> Done:
    options = service.settings.intake.trackers[work.job.request["index"]]
    repository = served_repository(service.settings.forge, options.repository)
    tracker = tracker_for(options, service.credentials, service.settings.forge)
    for record in tracker.records():
        version = tracker.version(record)
        try:
            ticket = tracker.ticket(record)
        except BadInput as error:
            work.note("intake", f"Ticket {version} cannot be read: {error}")
            continue
        order = TicketOrder(repository=repository, ticket=ticket, tracker=options.url)
        # The query may be edited without every ticket being taken again.
        key = _key(service, f"{repository}:{options.url.partition('?')[0]}:{version}")
        with work.transaction() as tx:
            tx.submit(ticket_job(order, key=key))
    return Done()


def _key(service: Service, key: str) -> str:
    """A dry run has its own keys, so that its tickets are taken again afterwards."""
    return f"dry-run:{key}" if service.settings.forge.dry_run else key


FEATURE = Feature(
    handlers={
        READ_ISSUE: _read_issue,
        POLL_TRACKERS: _poll_trackers,
        POLL_TRACKER: _poll_tracker,
        TICKET: handle_ticket,
        TICKET_COMMENT: handle_comment,
    },
    hooks={"labelled": _on_label, "issue_closed": _on_close},
    schedules=lambda s: {POLL_TRACKERS: s.intake.poll_seconds} if s.intake.trackers else {},
)
