"""Builds dashboards, and jobs to show on them."""

from fastapi import FastAPI
from fastapi.testclient import TestClient

from bot.settings.service import ServiceSettings
from bot.web.dashboard.app import mount_dashboard
from tests.fixtures.store import drain
from workers.queue.job import NewJob
from workers.queue.kinds import REPAIR, report_done


def dashboard(store, host="127.0.0.1", **settings):
    app = FastAPI()
    mount_dashboard(app, store, ServiceSettings(**settings), host)
    return app


def repaired(store, report, **fields):
    """A repair that has ended with `report`."""
    store.submit(NewJob(**{"kind": REPAIR, "queue": "cpu", "asked": True, **fields}))
    done = report_done(report, report.model_dump(mode="json"))
    return drain(store, {REPAIR: lambda work: done}, {"cpu": 0})[0]


def visitor(store, **settings):
    return TestClient(dashboard(store, **settings), base_url="http://127.0.0.1")
