"""Builds dashboards, and jobs to show on them."""

import re

from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import insert

from bot.service.tables import groups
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


def words(page):
    assert page.status_code == 200
    return " ".join(re.sub(r"<[^>]+>", " ", page.text).split())


def listed(page):
    return [int(id) for id in re.findall(r'row-link" href="/jobs/(\d+)', page.text)]


def token_on(page):
    return re.search(r'name="csrf" value="(\w+)"', page.text)[1]


def form_on(page, button):
    """The address and the hidden fields of the form that has this button."""
    [form] = [f for f in re.findall(r"(?s)<form.*?</form>", page.text) if f">{button}<" in f]
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))
    return {"url": re.search(r'action="(.*?)"', form)[1], "data": fields}


def add_group(tx, **fields):
    usual = {"repository": "o/r", "base": "main", "title": "A cause", "job_id": 1}
    tx.db.execute(insert(groups).values(**usual | fields, created_at=tx.now))
