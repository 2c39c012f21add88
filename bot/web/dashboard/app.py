"""Puts the dashboard together."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.types import Receive, Scope, Send

from bot.settings.service import ServiceSettings
from bot.web.dashboard import (
    access,
    fleet,
    groups,
    job_actions,
    job_list,
    job_page,
    new_job,
    results,
    sessions,
    waivers,
)
from bot.web.dashboard.pages import Pages, render
from bot.web.refusals import refusal
from fixers.errors import BadInput
from workers.queue.database import STORE_ERRORS
from workers.queue.reader import NoSuchJob
from workers.queue.store import Store

ROUTERS = (
    job_list.router,
    job_page.router,
    job_actions.router,
    new_job.router,
    groups.router,
    fleet.router,
    waivers.router,
    results.router,
)
"""Each needs a login. `layout.html` lists those that the menu shows."""

MAX_FORM_BYTES = 64 * 2**10
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _FormLimit(RequestBodyLimitMiddleware):
    """A form is read before any login, and its files would go to disk without bound."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_own_limit = scope.get("path") == new_job.PATH
        await (self.app if has_own_limit else super().__call__)(scope, receive, send)


def mount_dashboard(app: FastAPI, store: Store, settings: ServiceSettings, host: str) -> None:
    """Serve it at every path that `app` does not have yet. `host` is the address listened on."""
    dashboard = FastAPI(openapi_url=None)
    dashboard.state.pages = Pages(store, settings)
    dashboard.state.login = login = access.Login(store, settings, host)
    dashboard.add_middleware(
        SessionMiddleware,
        secret_key=login.session_key,
        session_cookie="repair_bot_session",
        max_age=sessions.SECONDS,
        https_only=(settings.public_url or "").startswith("https:"),
    )
    dashboard.middleware("http")(_add_headers)
    dashboard.add_middleware(_FormLimit, max_body_size=MAX_FORM_BYTES)
    dashboard.mount("/static", StaticFiles(packages=[("templates", "pages/static")]))
    dashboard.include_router(access.router)
    for router in ROUTERS:
        dashboard.include_router(router, dependencies=[Depends(access.require_login)])
    for error in (HTTPException, RequestValidationError, BadInput, *STORE_ERRORS):
        dashboard.add_exception_handler(error, _error_page)
    app.mount("/", dashboard)


async def _add_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-cache")
    return response


def _error_page(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, message = 400, refusal(error.errors())
    elif isinstance(error, BadInput):
        status, message = 404 if isinstance(error, NoSuchJob) else 409, str(error)
    else:
        status, message = 503, "The job store is out of reach. Try again in a moment."
    heading = HTTPStatus(status).phrase
    response = render(request, "error.html", heading=heading, message=message)
    response.status_code = status
    response.headers.update(headers or {})
    return response
