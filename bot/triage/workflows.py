"""Takes the failed runs of watched GitHub Actions workflows, by webhook and by polling."""

from collections.abc import Iterator
from itertools import chain

from sqlalchemy import select

from bot.forge.actions import RunFile, WorkflowRun
from bot.forge.events import EndedRun, ForgeEvent, read_event
from bot.service import inbox
from bot.service.feature import Feature
from bot.service.served import ServedRepository, Service
from bot.service.tables import deliveries
from bot.settings.service import ServiceSettings
from bot.tickets import facts
from bot.tickets.run import CiRun
from bot.triage.job import TriageOrder, run_triage
from bot.triage.reports import read_run
from fixers.errors import BadInput
from workers.queue.handler import Done, Work
from workers.queue.job import NewJob
from workers.queue.reader import Reader
from workers.queue.transaction import Transaction

TRIAGE_RUN, POLL_RUNS = "triage_run", "poll_runs"


def _on_run(_settings: ServiceSettings, tx: Transaction, event: inbox.Arrival) -> None:
    if (run := event.run) and run.has_failed:
        request = {"repository": event.repository, "run": run.model_dump(mode="json")}
        title = f"Triage of {run.workflow} on {run.branch}"
        tx.submit(NewJob(kind=TRIAGE_RUN, request=request, title=title, link=run.url, asked=True))


def _triage_run(service: Service, work: Work) -> Done:
    """The result is a triage's, with the files that were not read in `skipped`."""
    served = service.served(work.job.request["repository"])
    run = EndedRun.model_validate(work.job.request["run"])
    files = WorkflowRun(served.forge, run.id)
    # One job of a matrix may upload its report, and another die before it can.
    reports = tuple(_reports(chain(files.artifact_files(), files.failed_logs()), files.skipped))
    branch = served.unless_default(run.branch)
    order = TriageOrder(
        repository=served.name, runs=reports, branch=branch, link=run.url, queue=True
    )
    with work.store.reading() as reader:
        red_since = _last_green(reader, served.name, run)
    return Done(run_triage(service, work, order, red_since) | {"skipped": files.skipped})


def _reports(files: Iterator[RunFile], skipped: list[str]) -> Iterator[CiRun]:
    for file in files:
        try:
            report = read_run(file.data, file.name)
        except BadInput as error:  # Such as a linter's log, or a coverage report.
            skipped.append(str(error))
            continue
        # A matrix puts its values in the job's name, and people put them in the artifact's.
        gpu = facts.gpu_in(file.name)
        yield report._replace(properties=f"gpu: {gpu}") if gpu else report


def _last_green(reader: Reader, repository: str, run: EndedRun) -> float:
    """When the workflow was last heard to pass on that branch; 0 if never."""
    rows = select(deliveries.c.at, deliveries.c.event).where(
        deliveries.c.repository == repository, deliveries.c.kind == "workflow_run"
    )
    heard = ((at, EndedRun.model_validate(event["run"])) for at, event in reader.db.execute(rows))
    own = (run.file, run.branch, False)
    return max((at for at, r in heard if (r.file, r.branch, r.has_failed) == own), default=0)


def _poll_runs(service: Service, work: Work) -> Done:
    events = {
        str(event.identity): event
        for name in service.settings.forge.repositories
        for event in _newest_runs(service.served(name), service.settings)
    }
    return Done(write=lambda tx: inbox.record(tx, events))


def _newest_runs(served: ServedRepository, settings: ServiceSettings) -> Iterator[ForgeEvent]:
    """Of each watched workflow and branch. An older run says nothing of the branch as it is."""
    forge = served.forge
    repository = {"full_name": served.name, "default_branch": forge.default_branch()}
    for branch in settings.intake.branches or [forge.default_branch()]:
        query = {"branch": branch, "status": "completed"}
        listed = forge.api.get(f"{forge.path}/actions/runs", **query, per_page=100)
        newest = dict[str, ForgeEvent]()
        for found in listed["workflow_runs"]:
            payload = {"action": "completed", "repository": repository, "workflow_run": found}
            event = read_event("workflow_run", payload)
            if event and event.run and settings.intake.watches(event.run):
                newest.setdefault(event.run.file, event)
        yield from newest.values()


FEATURE = Feature(
    handlers={TRIAGE_RUN: _triage_run, POLL_RUNS: _poll_runs},
    hooks={"workflow_run": _on_run},
    schedules=lambda s: {POLL_RUNS: s.intake.poll_seconds} if s.intake.workflows else {},
)
