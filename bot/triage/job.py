"""Triage as a job: only the forge worker can read the branch's waivers."""

from sqlalchemy import select

from bot.repair.service import groups
from bot.service.feature import Feature
from bot.service.orders import TicketOrder, ticket_job
from bot.service.served import Service
from bot.service.tables import groups as table
from bot.tickets.junit import CiRun
from bot.triage.digest import OpenWork, triage
from bot.triage.waived import TriageWaivers
from fixers.frozen import Frozen
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.reader import Reader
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


def _handle(service: Service, work: Work) -> Done:
    order = TriageOrder.model_validate(work.job.request)
    served = service.served(order.repository)
    base = served.base(order.branch)
    waivers = TriageWaivers(source_at(served.repository, base.commit), base.settings, order.bug)
    with work.store.reading() as reader:
        under_way = open_work(reader, served.name, base.branch)
    digest = triage(order.runs, waivers, under_way, order.gpu)
    jobs = []
    with work.transaction() as tx:
        for index, group in enumerate(digest.remaining[:MAX_QUEUED] if order.queue else ()):
            ticket = group.ticket.model_copy(update={"branch": order.branch, "url": order.link})
            new = TicketOrder(repository=served.name, ticket=ticket)
            jobs.append(tx.submit(ticket_job(new, key=f"triage:{work.job.id}:{index}")).id)
    return Done(
        digest.fields() | {"digest": digest.markdown(base.settings.templates), "jobs": jobs}
    )


FEATURE = Feature(handlers={TRIAGE: _handle})
