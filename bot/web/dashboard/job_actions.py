"""The buttons of a job's page. Pressing one twice does what pressing it once does."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.repair.local.job import FIX
from bot.service.orders import TICKET, TicketOrder, ticket_job
from bot.web.admission import admit
from bot.web.dashboard.access import require_own_form
from bot.web.dashboard.attempt_view import AttemptView, OfferedChoice
from bot.web.dashboard.pages import Reading, pages_of
from workers.queue.job import LIVE, Job, NewJob

router = APIRouter(dependencies=[Depends(require_own_form)])

Seen = Annotated[int | None, Form()]
"""The attempt that the page showed. A form about an earlier one is out of date."""


@router.post("/jobs/{job_id}/cancel")
def cancel(request: Request, job_id: int, attempt: Seen = None) -> Response:
    with pages_of(request).store.transaction() as tx:
        if attempt in (None, tx.job(job_id).attempt):
            tx.cancel(job_id, "Cancelled on the dashboard.")
    return RedirectResponse(f"/jobs/{job_id}", 303)


@router.post("/jobs/{job_id}/retry")
def retry(request: Request, job_id: int, attempt: Seen = None) -> Response:
    with pages_of(request).store.transaction() as tx:
        job = tx.job(job_id)
        if job.state not in LIVE and attempt in (None, job.attempt):
            tx.retry(job_id, "Retried on the dashboard.")
    return RedirectResponse(f"/jobs/{job_id}", 303)


@router.post("/jobs/{job_id}/pick")
def pick(
    request: Request,
    reader: Reading,
    job_id: int,
    choice: Annotated[int, Form()],
    attempt: Seen = None,
) -> Response:
    """Asks for the same repair with the choice's answer, so the gate judges its patch again."""
    pages, view = pages_of(request), AttemptView(reader, job_id, attempt).with_result()
    job, picked = view.job, dict(enumerate(view.choices)).get(choice)
    if picked is None or job.kind not in (FIX, TICKET):
        raise HTTPException(404, f"Job {job_id} has no such choice to pick.")
    new = _answered_fix(job, picked) if job.kind == FIX else _answered_ticket(job, picked)
    keyed = new.model_copy(update={"key": f"choice:{job_id}:{job.attempt}:{choice}"})
    follow_up = admit(pages.store, keyed, pages.settings.intake.jobs_per_minute, after_id=job_id)
    return RedirectResponse(f"/jobs/{follow_up.id}", 303)


def _answered_fix(job: Job, picked: OfferedChoice) -> NewJob:
    request, context = job.request | {"intent": picked.shown.intent}, job.context
    if picked.tests:
        request |= {"tests": picked.tests, "error": None}
        context = context | {"command": None}
    same = job.model_dump(include={"title", "link", "subject", "queue", "gpus", "without_runner"})
    return NewJob(kind=FIX, request=request, context=context, asked=True, **same)


def _answered_ticket(job: Job, picked: OfferedChoice) -> NewJob:
    order = TicketOrder.model_validate(job.request | {"intent": picked.shown.intent})
    if picked.tests:
        tests = {"tests": picked.tests, "folder": None, "error": None}
        order = order.model_copy(update={"ticket": order.ticket.model_copy(update=tests)})
    return ticket_job(order, subject=job.subject, title=job.title, link=job.link)
