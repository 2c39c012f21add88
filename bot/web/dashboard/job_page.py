"""One job: its timeline, its evidence, and the buttons that cancel and retry it."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from bot.publish.expectations import as_choice
from bot.repair.local.job import FIX
from bot.service.orders import TICKET
from bot.texts.evidence import EvidenceFacts
from bot.texts.facts import ReportFacts
from bot.texts.question import Question, ShownChoice
from bot.web.dashboard.access import require_own_form
from bot.web.dashboard.pages import Reading, pages_of, render
from workers.queue.job import LIVE, Job, State
from workers.queue.kinds import REPAIR, RUN_TESTS, VERIFY, evidence_of
from workers.queue.listing import newest
from workers.queue.reader import Reader
from workers.queue.tables import events, jobs
from workers.repair.report import Report
from workers.runner.trial import Runs
from workers.verify.evidence import Evidence

router = APIRouter()

_MOST_EVENTS = 500
_MOST_RELATED = 200


@router.get("/jobs/{job_id}")
def job_page(request: Request, reader: Reading, job_id: int) -> Response:
    job = reader.job(job_id)
    family = (jobs.c.id == job_id) | (jobs.c.parent_id == job_id)
    timeline = select(events).where(events.c.job_id.in_(select(jobs.c.id).where(family)))
    lines = reader.db.execute(timeline.order_by(events.c.id.desc()).limit(_MOST_EVENTS)).all()
    related = newest(reader, (jobs.c.parent_id == job_id) | (jobs.c.after_id == job_id))
    evidence, report = _evidence(reader, job), _report(reader, job)
    stored = (job.result or {}).get("choices", ()) if job.kind in (FIX, TICKET) else ()
    choices = [ShownChoice.model_validate(choice) for choice in stored]
    if report and report.patch and choices:
        report = as_choice(report)
    return render(
        request,
        "job.html",
        job=job,
        is_live=job.state in LIVE,
        summary=(job.result or {}).get("summary"),
        report=report,
        choices=choices or (report and Question().choices(report)),
        repair=report and ReportFacts(report),
        evidence=evidence,
        facts=evidence and EvidenceFacts(evidence),
        runs=Runs.model_validate(job.result) if job.kind == RUN_TESTS and job.result else None,
        timeline=lines[::-1],
        is_cut=len(lines) == _MOST_EVENTS,
        related=related[:_MOST_RELATED][::-1],
        gpu_seconds=job.gpu_seconds + sum(part.gpu_seconds for part in related),
    )


def _evidence(reader: Reader, job: Job) -> Evidence | None:
    """The job's own, or for a review, that of its part."""
    parts = newest(reader, jobs.c.parent_id == job.id, jobs.c.kind == VERIFY, limit=1)
    return evidence_of(reader.job(parts[0].id) if parts else job)


def _report(reader: Reader, job: Job) -> Report | None:
    """The job's own, or else that of its latest repair."""
    if job.kind == FIX:
        return Report.model_validate(job.result["report"]) if job.result else None
    if job.kind != REPAIR:
        repairs = (jobs.c.parent_id == job.id, jobs.c.kind == REPAIR, jobs.c.state == State.DONE)
        latest = newest(reader, *repairs, limit=1)
        return _report(reader, reader.job(latest[0].id)) if latest else None
    return Report.model_validate(job.result) if job.result else None


@router.post("/jobs/{job_id}/cancel", dependencies=[Depends(require_own_form)])
def cancel(request: Request, job_id: int) -> Response:
    with pages_of(request).store.transaction() as tx:
        tx.cancel(job_id, "Cancelled on the dashboard.")
    return RedirectResponse(f"/jobs/{job_id}", 303)


@router.post("/jobs/{job_id}/retry", dependencies=[Depends(require_own_form)])
def retry(request: Request, job_id: int) -> Response:
    with pages_of(request).store.transaction() as tx:
        tx.retry(job_id, "Retried on the dashboard.")
    return RedirectResponse(f"/jobs/{job_id}", 303)
