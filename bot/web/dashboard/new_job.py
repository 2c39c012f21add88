"""The form that starts a job."""

import asyncio
import secrets
from hashlib import sha256

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from bot.repair.local.submitted import submitted_checkouts
from bot.tickets.limits import MAX_BYTES
from bot.web.admission import admit
from bot.web.bodies import limited
from bot.web.dashboard.access import require_own_form
from bot.web.dashboard.job_form import JobForm, What
from bot.web.dashboard.pages import pages_of, render
from bot.web.refusals import refusal
from bot.web.uploads import Upload
from fixers.errors import BadInput

router = APIRouter()

PATH = "/new"
_LONGEST_KEPT = 2**20


@router.get(PATH)
def form_page(request: Request, what: What = "test") -> Response:
    return _page(request, JobForm(what=what, nonce=secrets.token_hex(8)))


@router.post(PATH)
async def start(request: Request) -> Response:
    """The form is read here, and not as a parameter, so that only after the login."""
    async with limited(request, MAX_BYTES).form(max_files=1, max_part_size=MAX_BYTES) as sent:
        texts = {name: value for name, value in sent.items() if isinstance(value, str)}
        await require_own_form(request, texts.get("csrf", ""))
        file, upload = sent.get("file"), None
        if isinstance(file, UploadFile) and file.filename:
            upload = Upload(await file.read(), file.filename)
    return await asyncio.to_thread(_start, request, texts, upload)


def _start(request: Request, texts: dict[str, str], upload: Upload | None) -> Response:
    pages, form, status = pages_of(request), JobForm(), 400
    try:
        form = JobForm.model_validate(texts)
        new = form.job(pages.settings, pages.store, upload)
        # The same form, sent twice, is one job.
        digest = sha256(ascii(form).encode() + (upload.data if upload else b"")).hexdigest()
        keyed = new.model_copy(update={"key": f"form:{digest}" if form.nonce else None})
        job = admit(pages.store, keyed, pages.settings.intake.jobs_per_minute)
        return RedirectResponse(f"/jobs/{job.id}", 303)
    except ValidationError as error:
        fault = refusal(error.errors())
    except BadInput as error:
        fault = str(error)
    except HTTPException as error:
        fault, status = error.detail, error.status_code
    kept = form.model_copy(update={"text": ""}) if len(form.text) > _LONGEST_KEPT else form
    response = _page(request, kept, fault)
    response.status_code = status
    return response


def _page(request: Request, form: JobForm, fault: str | None = None) -> Response:
    pages = pages_of(request)
    with pages.store.reading() as reader:
        checkouts = submitted_checkouts(reader)
    served = [name.lower() for name in pages.settings.forge.repositories]
    return render(request, "new.html", form=form, fault=fault, served=served, checkouts=checkouts)
