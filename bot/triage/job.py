"""Triage as a job: only the forge worker can read the branch's waivers."""

from sqlalchemy import select

from bot.repair.service import groups
from bot.service.feature import Feature
from bot.service.orders import TicketOrder, ticket_job
from bot.service.served import Service
from bot.service.tables import groups as table
from bot.tickets.run import CiRun
from bot.triage.digest import OpenWork, triage
from bot.triage.waived import TriageWaivers
from fixers.frozen import Frozen
from fixers.wording import count
from workers.queue.handler import Done, Work
from workers.queue.job import LIVE, Json, NewJob, State
from workers.queue.reader import Reader
from workers.queue.tables import jobs
from workers.snapshot import source_at

TRIAGE = "triage"
MAX_QUEUED = 25
"""A run with more causes than this is too broken for patches to help."""


class TriageOrder(Frozen):
    repository: str
    runs: tuple[CiRun, ...]
    branch: str | None = None
    gpu: str | None = None
    bug: str | None = None
    link: str | None = None
    """The CI run's page."""
    queue: bool = False


def triage_job(order: TriageOrder) -> NewJob:
    """Its result has the `groups`, the `digest` in Markdown, and the `jobs` that it queued."""
    title = f"Triage of {sum(len(run.failures) for run in order.runs)} failures"
    request = order.model_dump(mode="json")
    return NewJob(kind=TRIAGE, request=request, title=title, link=order.link, asked=True)


def open_work(reader: Reader, repository: str, base: str | None = None) -> list[OpenWork]:
    """The causes that are being repaired, or whose pull requests wait."""
    query = select(table.c.job_id, table.c.signature, table.c.pull_url).where(
        table.c.repository == repository, groups.is_live(dry_run=False)
    )
    return [
        OpenWork(
            where=url or f"job {job_id}",
            signature=signature or "",
            tests=TicketOrder.model_validate(reader.job(job_id).request).ticket.tests,
        )
        for job_id, signature, url in reader.db.execute(
            query.where(table.c.base == base) if base else query
        ).all()
    ]


def run_triage(
    service: Service, work: Work, order: TriageOrder, red_since: float | None = None
) -> Json:
    """A cause whose repair has ended since `red_since` is not new, whatever the outcome."""
    served = service.served(order.repository)
    base = served.base(order.branch)
    waivers = TriageWaivers(source_at(served.repository, base.commit), base.settings, order.bug)
    prefix = f"{served.name}:{base.branch}:cause:"
    with work.store.reading() as reader:
        known = open_work(reader, served.name, base.branch) + _queued(reader, prefix, red_since)
    digest = triage(order.runs, waivers, known, order.gpu)
    queued = []
    with work.transaction() as tx:
        for group in digest.remaining[:MAX_QUEUED] if order.queue else ():
            ticket = group.ticket.model_copy(update={"branch": order.branch, "url": order.link})
            new = TicketOrder(repository=served.name, ticket=ticket)
            key, subject = f"triage:{work.job.id}:{group.key}", prefix + group.key
            queued.append(tx.submit(ticket_job(new, key=key, subject=subject)).id)
    found = f"{count(digest.failures, 'failure')}, {count(len(digest.groups), 'cause')}"
    return digest.fields() | {
        "summary": f"{found}, {count(len(queued), 'repair')} queued.",
        "digest": digest.markdown(base.settings.templates),
        "jobs": queued,
    }


def _queued(reader: Reader, prefix: str, red_since: float | None) -> list[OpenWork]:
    """What earlier triages queued. A repair has no group until it has reproduced its failure."""
    counts = jobs.c.state.in_(LIVE)
    is_tried = (jobs.c.state == State.DONE) & (jobs.c.created_at > (red_since or 0))
    found = reader.find(
        jobs.c.subject.startswith(prefix, autoescape=True),
        counts if red_since is None else counts | is_tried,
    )
    return [
        OpenWork(
            where=f"job {job.id}" + (f", which ended as {job.outcome}" if job.outcome else ""),
            key=(job.subject or "").removeprefix(prefix),
        )
        for job in found
    ]


def _handle(service: Service, work: Work) -> Done:
    return Done(run_triage(service, work, TriageOrder.model_validate(work.job.request)))


FEATURE = Feature(handlers={TRIAGE: _handle})
