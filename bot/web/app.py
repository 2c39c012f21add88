"""Puts the web process together."""

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, generate_latest
from sqlalchemy import select
from starlette.requests import ClientDisconnect

from bot.settings.service import ServiceSettings
from bot.web.api import api_router
from bot.web.dashboard.app import mount_dashboard
from bot.web.metrics import StoreCollector
from bot.web.refusals import refusal
from bot.web.webhook import webhook_router
from fixers.errors import BadInput
from workers.queue.database import STORE_ERRORS
from workers.queue.reader import NoSuchJob
from workers.queue.store import Store
from workers.queue.tables import jobs

log = structlog.get_logger()


def create_app(store: Store, settings: ServiceSettings, host: str = "127.0.0.1") -> FastAPI:
    """`host` is the address listened on: the dashboard needs no login on loopback."""
    app, registry = FastAPI(openapi_url=None), CollectorRegistry()
    registry.register(StoreCollector(store))
    about = "Webhooks that this process has answered."
    webhooks = Counter("repair_bot_webhooks", about, ["result"], registry=registry)

    @app.get("/healthz")
    def healthz() -> dict[str, str]:
        # The store is all that this process needs: a job whose message is lost still runs.
        with store.reading() as reader:
            reader.db.execute(select(jobs.c.id).limit(1))
        return {"status": "ok"}

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(webhook_router(store, settings, webhooks))
    app.include_router(api_router(store, settings))
    for error in (BadInput, RequestValidationError, ClientDisconnect, *STORE_ERRORS):
        app.add_exception_handler(error, _error_reply)
    mount_dashboard(app, store, settings, host)
    return app


def _error_reply(_request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status, detail = 400, refusal(error.errors())
    elif isinstance(error, BadInput):
        status, detail = 404 if isinstance(error, NoSuchJob) else 400, str(error)
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "The request broke off."
    else:
        log.warning("the job store failed", error=str(error))
        status, detail = 503, "The job store is out of reach. Try again in a moment."
    return JSONResponse({"detail": detail}, status)
