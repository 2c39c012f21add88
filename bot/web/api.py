"""The API under `/api`: hand in tickets, CI reports and patches, and follow the jobs."""

import asyncio
import hmac
from collections.abc import Callable
from typing import Annotated

import structlog
from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from starlette.datastructures import UploadFile

from bot.local.job_views import job_details, job_fields
from bot.settings.service import ServiceSettings
from bot.tickets.limits import MAX_BYTES
from bot.verify.job import posted_job
from bot.verify.order import VerifyOrder
from bot.verify.tool_order import ToolOrder
from bot.web.admission import admit
from bot.web.bodies import limited
from bot.web.uploads import JobRequest, TriageRequest, Upload, job_for_reports, job_for_upload
from fixers.errors import BadInput
from workers.queue.job import Json, NewJob, State
from workers.queue.listing import newest
from workers.queue.store import Store
from workers.queue.tables import jobs

log = structlog.get_logger()

Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=200)]
MAX_FILES = 500
READS_AT_ONCE = 2
"""A report is held in memory while it is read."""


def api_router(store: Store, settings: ServiceSettings) -> APIRouter:
    router = APIRouter(prefix="/api", dependencies=[Depends(_guard(settings))])
    readers = asyncio.Semaphore(READS_AT_ONCE)

    async def accept(
        request: Request,
        response: Response,
        key: str | None,
        read: Callable[[list[Upload]], NewJob],
    ) -> Json:
        async with readers:
            new = await asyncio.to_thread(read, await _uploads(request))
        keyed = new.model_copy(update={"key": key and f"api:{key}"})
        job = await asyncio.to_thread(admit, store, keyed, settings.intake.jobs_per_minute)
        log.info("job accepted", job=job.id, kind=new.kind)
        response.headers["Location"] = f"/api/jobs/{job.id}"
        return job_fields(job)

    @router.post("/jobs", status_code=202)
    async def submit(
        request: Request, response: Response, to: Annotated[JobRequest, Query()], key: Key = None
    ) -> Json:
        return await accept(request, response, key, lambda up: job_for_upload(settings, to, up))

    @router.post("/triage", status_code=202)
    async def triage(
        request: Request, response: Response, to: Annotated[TriageRequest, Query()], key: Key = None
    ) -> Json:
        return await accept(request, response, key, lambda up: job_for_reports(settings, to, up))

    @router.post("/verify", status_code=202)
    async def verify(
        request: Request,
        response: Response,
        order: Annotated[VerifyOrder, Query()],
        key: Key = None,
    ) -> Json:
        return await accept(request, response, key, lambda up: _posted(settings, store, order, up))

    @router.post("/tools", status_code=202)
    async def tools(
        request: Request, response: Response, order: Annotated[ToolOrder, Query()], key: Key = None
    ) -> Json:
        return await accept(request, response, key, lambda up: _posted(settings, store, order, up))

    router.include_router(_jobs_router(store))
    return router


def _posted(
    settings: ServiceSettings, store: Store, order: VerifyOrder, uploads: list[Upload]
) -> NewJob:
    if len(uploads) != 1:
        raise BadInput("Send one patch at a time.")
    return posted_job(settings, store, order, uploads[0].data)


def _jobs_router(store: Store) -> APIRouter:
    router = APIRouter(prefix="/jobs")

    @router.get("")
    def list_jobs(
        state: State | None = None,
        before: Annotated[int, Query(ge=1, le=2**31 - 1)] = 2**31 - 1,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> list[Json]:
        wanted = [jobs.c.asked, jobs.c.id < before, *([jobs.c.state == state] if state else [])]
        with store.reading() as reader:
            return [job_fields(job) for job in newest(reader, *wanted, limit=limit)]

    @router.get("/{job_id}")
    def show_job(job_id: int) -> Json:
        with store.reading() as reader:
            return job_details(reader, reader.job(job_id))

    @router.get("/{job_id}/events")
    def list_events(job_id: int, after: Annotated[int, Query(ge=0)] = 0) -> list[Json]:
        with store.reading() as reader:
            family = [reader.job(job_id), *reader.children(job_id)]
            found = [event for job in family for event in reader.events(job.id) if event.id > after]
        return [event.model_dump() for event in sorted(found, key=lambda event: event.id)]

    @router.post("/{job_id}/cancel")
    def cancel_job(job_id: int) -> Json:
        with store.transaction() as tx:
            tx.cancel(job_id, "Cancelled through the API.")
            return job_fields(tx.job(job_id))

    return router


def _guard(settings: ServiceSettings) -> Callable[[Request], None]:
    def require_token(request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        token = settings.api_token.get_secret_value() if settings.api_token else ""
        is_right = hmac.compare_digest(given.strip().encode(), token.encode())
        if not (token and scheme.lower() == "bearer" and is_right):
            message = "Send the token in REPAIR_BOT_API_TOKEN as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return require_token


async def _uploads(request: Request) -> list[Upload]:
    """The body, or each part of a form."""
    request = limited(request, MAX_BYTES)
    if not request.headers.get("content-type", "").startswith("multipart/"):
        return [Upload(await request.body(), "the request")]
    async with request.form(max_files=MAX_FILES, max_part_size=MAX_BYTES) as form:
        return [
            Upload(await part.read(), part.filename or name)
            if isinstance(part, UploadFile)
            else Upload(part.encode(), name)
            for name, part in form.multi_items()
        ]
