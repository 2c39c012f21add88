"""The comment that shows a ticket's progress, always written from its job's present state."""

import shlex

from bot.repair.service import groups
from bot.service.orders import TICKET, TicketOrder, TicketResult
from bot.service.served import Service
from bot.service.writes import keep_current
from bot.texts.renderer import Renderer
from bot.tickets.ticket import Ticket
from bot.trackers.jira import tracker_for
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import LIVE
from workers.queue.reader import Reader
from workers.queue.tables import jobs

_TEMPLATE = "ticket_comment.md.j2"


def handle_comment(service: Service, work: Work) -> Done:
    job = work.store.job(work.job.request.get("job") or work.followed().id)
    if job.state not in LIVE:
        with work.transaction() as tx:
            if tx.job(job.id).state not in LIVE:
                groups.release_group(tx, job.id)
    order = TicketOrder.model_validate(job.request)

    def text() -> str:
        with work.store.reading() as reader:
            facts = _facts(service, reader, _latest_job(reader, job.id, order))
        try:
            templates = service.served(order.repository).templates(order.ticket.branch)
            return Renderer(templates).render(_TEMPLATE, **facts)
        except BadInput:
            # The comment may be about that very fault, in the branch or its settings.
            return Renderer().render(_TEMPLATE, **facts)

    if number := order.issue:
        forge = service.served(order.repository).forge
        keep_current(text, lambda body: forge.say(number, order.comment_key, body))
    for options in service.settings.intake.trackers:
        if options.url == order.tracker and options.comments_url and (id := order.ticket.id):
            tracker = tracker_for(options, service.credentials, service.settings.forge)
            keep_current(text, tracker.commenter(id))
    return Done()


def _latest_job(reader: Reader, job_id: int, order: TicketOrder) -> int:
    """A ticket that is handed in again keeps its comment, which shows the newest job."""
    if order.subject is None:
        return job_id
    later = reader.find(jobs.c.subject == order.subject, jobs.c.kind == TICKET, jobs.c.id > job_id)
    place = ("issue", "comment_key", "tracker")
    same = (j.id for j in later if all(j.request[name] == getattr(order, name) for name in place))
    return max(same, default=job_id)


def _facts(service: Service, reader: Reader, job_id: int) -> dict[str, object]:
    job = reader.job(job_id)
    ticket = TicketOrder.model_validate(job.request).ticket
    return {
        "job": job,
        "url": service.job_url(job_id),
        "step": next((child for child in reader.children(job_id) if child.state in LIVE), None),
        "progress": groups.progress_of(reader, job_id),
        "result": TicketResult.model_validate(job.result) if job.result else None,
        "group": groups.of_ticket(reader, job_id),
        "by_hand": _by_hand(ticket),
        "warnings": ticket.warnings,
    }


def _by_hand(ticket: Ticket) -> str | None:
    words = ticket.tests[:5] or (("--ticket", ticket.url) if ticket.url else ())
    return shlex.join(("repair-bot", "fix", *words)) if words else None
