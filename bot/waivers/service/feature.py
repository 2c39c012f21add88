"""When waivers are looked at: on a schedule, after a push, and when a bug closes."""

from collections.abc import Collection, Iterator
from typing import Any

from bot.forge.errors import Refused
from bot.service.feature import Feature
from bot.service.inbox import Arrival
from bot.service.served import Base, ServedRepository, Service
from bot.settings.service import ServiceSettings
from bot.waivers.choice import WaiverFilter
from bot.waivers.service.closed_bugs import closed_in_trackers
from bot.waivers.service.offering import offer_removals, open_under, own_pulls
from bot.waivers.service.orders import SWEEP, WAIVE, sweep_job
from bot.waivers.service.records import branches_with_waivers, forget, mark_closed
from bot.waivers.service.sweeping import handle_sweep
from bot.waivers.service.waiving import handle_waive
from workers.git.merging import conflicts
from workers.queue.handler import Done, Work
from workers.queue.job import Job, NewJob, Priority, State
from workers.queue.tables import jobs
from workers.queue.transaction import Transaction

TICK, REFRESH = "waiver_tick", "tend_waivers"
_TICK_SECONDS = 900


def _queue_refresh(tx: Transaction, repository: str, branch: str | None, **more: bool) -> None:
    """`branch` is the one to look at; None stands for the schedule."""
    subject = ":".join([repository, "waivers", branch or "", *more])
    if not any(job.state is State.QUEUED for job in tx.live(subject)):
        request, title = {"repository": repository, "branch": branch} | more, "Look at the waivers"
        job = NewJob(
            kind=REFRESH, request=request, title=title, subject=subject, priority=Priority.SWEEP
        )
        tx.submit(job)


def _tick(service: Service, work: Work) -> Done:
    with work.transaction() as tx:
        for repository in service.settings.forge.repositories:
            _queue_refresh(tx, repository.lower(), None)
    return Done()


def _on_push(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    _queue_refresh(tx, event.repository, event.branch)


def _on_close(_settings: ServiceSettings, tx: Transaction, event: Arrival) -> None:
    bug, subject = str(event.number), f"{event.repository}#{event.number}:sweep"
    if not tx.live(subject):
        _sweep_bugs(tx, event.repository, (bug,), subject=subject, asked=False)


def _sweep_bugs(tx: Transaction, repository: str, bugs: Collection[str], **fields: Any) -> None:
    for branch in dict.fromkeys([None, *branches_with_waivers(tx, repository, bugs)]):
        tx.submit(sweep_job(repository, WaiverFilter(bugs=tuple(bugs)), branch, **fields))


def _refresh(service: Service, work: Work) -> Done:
    request = work.job.request
    served = service.served(request["repository"])
    if request["branch"] is None:
        return _refresh_on_schedule(service, served, work)
    branch = served.unless_default(request["branch"])
    with work.store.reading() as reader:
        is_known = branch is None or branch in branches_with_waivers(reader, served.name)
    # Most pushes go to topic branches, whose waivers are not tracked.
    if is_known or "sweep" in request:
        _refresh_branch(served, work, branch, request.get("sweep", False))
    return Done()


def _refresh_on_schedule(service: Service, served: ServedRepository, work: Work) -> Done:
    settings = _refresh_branch(served, work, None, sweep=True).settings
    offered = open_under(served, f"{settings.pull_request.branch_prefix}waive-")
    swept = {served.unless_default(name) for name in settings.sweep.branches}
    others = swept | {served.unless_default(pull.base) for pull in offered}
    with work.transaction() as tx:
        for branch in sorted(filter(None, others | branches_with_waivers(tx, served.name))):
            _queue_refresh(tx, served.name, branch, sweep=branch in swept)
    # Last, so that a tracker that is down holds up nothing else.
    closed = closed_in_trackers(service, served.name)
    with work.transaction() as tx:
        if bugs := mark_closed(tx, served.name, closed):
            _sweep_bugs(tx, served.name, bugs)
    return Done()


def _refresh_branch(served: ServedRepository, work: Work, branch: str | None, sweep: bool) -> Base:
    """Count the waivers, redo the pull requests that are out of date, and start a due sweep."""
    try:
        base = served.base(branch)
    except Refused as error:
        if branch and error.status == 404:
            with work.transaction() as tx:
                forget(tx, served.name, branch)
        raise
    offer_removals(served, work, only_redo=True, branch=branch)
    again = tuple(_conflicting_additions(served, work, base))
    with work.transaction() as tx:
        for job in again:
            tx.submit(job)
        if sweep and (hours := base.settings.sweep.every_hours):
            _queue_sweep(tx, served.name, branch, hours)
    return base


def _queue_sweep(tx: Transaction, repository: str, branch: str | None, hours: float) -> None:
    subject = f"{repository}:sweep" + (f":{branch}" if branch else "")
    if branch in branches_with_waivers(tx, repository) and not tx.live(subject):
        key = f"{subject}:{hours}:{tx.now // (3600 * hours)}"
        job = sweep_job(repository, None, branch, subject=subject, key=key, priority=Priority.SWEEP)
        tx.submit(job)


def _conflicting_additions(served: ServedRepository, work: Work, base: Base) -> Iterator[NewJob]:
    """New lines all go at the file's end, so once one is merged the others conflict."""
    with work.store.reading() as reader:
        done = reader.find(jobs.c.kind == WAIVE, jobs.c.outcome == "waived")
    by_url: dict[str, Job] = {job.result["pull_request"]: job for job in done if job.result}
    prefix = base.settings.pull_request.branch_prefix
    for pull, tip in own_pulls(served, f"{prefix}waive-", base).values() if done else ():
        if (job := by_url.get(pull.url)) and conflicts(served.repository, base.commit, tip):
            key = f"{pull.url}:waive:{base.commit}"
            yield NewJob(kind=WAIVE, request=job.request, title=job.title, link=job.link, key=key)


FEATURE = Feature(
    handlers={TICK: _tick, REFRESH: _refresh, SWEEP: handle_sweep, WAIVE: handle_waive},
    hooks={"push": _on_push, "issue_closed": _on_close},
    schedules=lambda _settings: {TICK: _TICK_SECONDS},
)
