"""One job: its timeline and evidence, and its patch to take away."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

from bot.repair.local.job import FIX
from bot.service.orders import TICKET
from bot.texts.evidence import EvidenceFacts
from bot.texts.facts import ReportFacts
from bot.triage.job import TRIAGE
from bot.triage.workflows import TRIAGE_RUN
from bot.web.dashboard.attempt_view import MOST_EVENTS, AttemptView
from bot.web.dashboard.pages import Reading, pages_of, render
from bot.web.dashboard.standing import ShownPull, standings
from workers.queue.job import LIVE, Job, Json
from workers.queue.kinds import RUN_TESTS
from workers.queue.listing import newest
from workers.queue.tables import jobs
from workers.repair.report import Outcome, Report
from workers.runner.trial import Runs

router = APIRouter()

_MOST_RELATED = 200


class ShownCause(NamedTuple):
    error: str
    tests: Sequence[str]
    word: str
    note: str


@router.get("/jobs/{job_id}")
def job_page(
    request: Request, reader: Reading, job_id: int, attempt: int | None = None
) -> Response:
    latest = reader.job(job_id)
    view = AttemptView(reader, job_id, attempt)
    job, shown = view.job, view.with_result()
    result, report, evidence = shown.job.result or {}, shown.report, shown.evidence
    detailed = shown.mended or report
    triage = result if job.kind in (TRIAGE, TRIAGE_RUN) else {}
    family = (jobs.c.parent_id == job_id) | (jobs.c.after_id == job_id)
    related = newest(reader, family | jobs.c.id.in_(triage.get("jobs", ())), limit=_MOST_RELATED)
    standing = standings(reader, [job, *related])
    made = standing[job_id] if shown is view else standings(reader, [shown.job])[job_id]
    return render(
        request,
        "job.html",
        job=job,
        latest=latest,
        view=view,
        shown=shown,
        standing=standing,
        pull=made.pull,
        is_live=job.state in LIVE,
        summary=result.get("summary") or result.get("why"),
        report=detailed,
        choices=shown.choices,
        can_pick=job.kind in (FIX, TICKET) and latest.state not in LIVE,
        repair=detailed and ReportFacts(detailed),
        fetch=None if shown.is_superseded else _fetch_command(shown.job, made.pull),
        evidence=evidence,
        facts=evidence and EvidenceFacts(evidence),
        runs=Runs.model_validate(result) if job.kind == RUN_TESTS and result else None,
        causes=_causes(triage, report),
        timeline=view.timeline,
        is_cut=len(view.timeline) == MOST_EVENTS,
        related=related[::-1],
    )


def _causes(triage: Json, report: Report | None) -> list[ShownCause]:
    if report and len(report.causes) > 1:
        return [
            ShownCause(c.failure.headline, c.tests, c.outcome, c.summary) for c in report.causes
        ]
    groups = triage.get("groups", ())
    return [ShownCause(one["cause"], one["tests"], one["state"], one["why"]) for one in groups]


def _fetch_command(job: Job, pull: ShownPull | None) -> str | None:
    """A pull request's ref works wherever its branch was pushed, and after that is deleted."""
    if pull and job.outcome == Outcome.FIXED:
        source, ref, branch = "origin", f"pull/{pull.number}/head", pull.branch
        return "git fetch " + shlex.join((source, f"{ref}:{branch or f'pull-{pull.number}'}"))
    if job.kind == FIX and job.product:
        source = job.request["project"]["repo"]
        return "git fetch " + shlex.join((source, f"{job.product}:{job.product}"))
    return None


@router.get("/jobs/{job_id}/patch")
def download(
    request: Request,
    reader: Reading,
    job_id: int,
    attempt: int | None = None,
    choice: int | None = None,
) -> Response:
    """The proved bytes. The page's copy is cleaned for reading, and might not apply."""
    shown = AttemptView(reader, job_id, attempt).with_result()
    patch, name = shown.mended and shown.mended.patch, f"job-{job_id}"
    if choice is not None:
        picked = dict(enumerate(shown.choices)).get(choice)
        patch, name = picked and picked.patch, f"{name}-{picked and picked.shown.intent}"
    if not patch:
        raise HTTPException(404, f"Job {job_id} has no such patch.")
    if not patch.exact_diff and "\ufffd" in patch.diff:
        message = "An earlier release stored this patch without its bytes that are not UTF-8."
        raise HTTPException(409, f"{message} Fetch its branch, or retry the job.")
    if pages_of(request).holds_secret(patch.diff):
        raise HTTPException(409, "This patch holds one of the service's secrets.")
    headers = {"Content-Disposition": f'attachment; filename="{name}.patch"'}
    diff = patch.exact_diff or patch.diff.encode()
    return Response(diff, media_type="application/octet-stream", headers=headers)
