"""When waivers are looked at: on a schedule, after a push, and when a bug closes."""

from collections.abc import Iterator

from sqlalchemy import select

from bot.publish.conflicts import conflicts
from bot.service.feature import Feature
from bot.service.inbox import Arrival
from bot.service.site import Base, Service, Site
from bot.settings.service import ServiceSettings
from bot.waivers.choice import Choice
from bot.waivers.service.closed_bugs import closed_in_trackers
from bot.waivers.service.ledger import mark_closed
from bot.waivers.service.offering import offer_removals, own_pulls
from bot.waivers.service.orders import SWEEP, WAIVE, sweep_job
from bot.waivers.service.sweeping import handle_sweep
from bot.waivers.service.tables import waivers
from bot.waivers.service.waiving import handle_waive
from workers.queue.handler import Done, Work
from workers.queue.job import Job, NewJob, Priority, State
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction

TICK, TEND = "waiver_tick", "tend_waivers"
_TICK_SECONDS = 900


def _order_tending(tx: Transaction, repository: str, branch: str | None) -> None:
    """`branch` is the one that was pushed to; None stands for the schedule."""
    subject = f"{repository}:waivers:{branch or ''}"
    if not any(job.state is State.QUEUED for job in tx.live(subject)):
        request, title = {"repository": repository, "branch": branch}, "Look at the waivers"
        job = NewJob(
            kind=TEND, request=request, title=title, subject=subject, priority=Priority.SWEEP
        )
        tx.submit(job)


def _tick(service: Service, work: Work) -> Done:
    with work.transaction() as tx:
        for repository in service.settings.forge.repositories:
            _order_tending(tx, repository.lower(), None)
    return Done()


def _on_push(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    _order_tending(tx, event.repository, event.branch)


def _on_close(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    bug, subject = str(event.number), f"{event.repository}#{event.number}:sweep"
    if not tx.live(subject):
        tx.submit(sweep_job(event.repository, Choice(bugs=(bug,)), subject=subject, asked=False))


def _tend(service: Service, work: Work) -> Done:
    """Count the waivers, redo the pull requests that the base has outrun, and start a due sweep."""
    site, pushed = service.site(work.job.request["repository"]), work.job.request["branch"]
    if pushed and pushed != site.forge.default_branch():
        return Done()
    offer_removals(site, work, only_redo=True)
    base = site.base()
    again = tuple(_conflicting_additions(site, work, base))
    with work.transaction() as tx:
        for job in again:
            tx.submit(job)
        if not pushed and (hours := base.settings.sweep.every_hours):
            _order_sweep(tx, site.name, hours)
    # Last, so that a tracker that is down holds up nothing else.
    closed = () if pushed else closed_in_trackers(service, site.name)
    with work.transaction() as tx:
        if bugs := mark_closed(tx, site.name, closed):
            tx.submit(sweep_job(site.name, Choice(bugs=bugs)))
    return Done()


def _order_sweep(tx: Transaction, repository: str, hours: float) -> None:
    subject = f"{repository}:sweep"
    has_waivers = tx.db.scalar(
        select(waivers.c.id).where(waivers.c.repository == repository).limit(1)
    )
    if has_waivers and not tx.live(subject):
        key = f"{subject}:{hours}:{tx.now // (3600 * hours)}"
        tx.submit(sweep_job(repository, subject=subject, key=key, priority=Priority.SWEEP))


def _conflicting_additions(site: Site, work: Work, base: Base) -> Iterator[NewJob]:
    """New lines all go at the file's end, so merging one such pull request upsets the others."""
    with work.store.reading() as reader:
        done = reader.find(jobs.c.kind == WAIVE, jobs.c.outcome == "waived")
    by_url: dict[str, Job] = {job.result["pull_request"]: job for job in done if job.result}
    prefix = base.settings.pull_request.branch_prefix
    for pull, tip in own_pulls(site, f"{prefix}waive-", base.commit).values() if done else ():
        job = by_url.get(pull.url)
        if job and pull.base == base.branch and conflicts(site.repository, base.commit, tip):
            key = f"{pull.url}:waive:{base.commit}"
            yield NewJob(kind=WAIVE, request=job.request, title=job.title, link=job.link, key=key)


FEATURE = Feature(
    handlers={TICK: _tick, TEND: _tend, SWEEP: handle_sweep, WAIVE: handle_waive},
    hooks={"push": _on_push, "issue_closed": _on_close},
    schedules=lambda _settings: {TICK: _TICK_SECONDS},
)
