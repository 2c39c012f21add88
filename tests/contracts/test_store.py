"""A job store that the release wrote opens whole, shows its history, and goes on."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from bot.commands.review.job import ReviewOrder
from bot.commands.runs.pipeline import RunOrder, RunResult
from bot.repair.local.job import FIX, handle_fix
from bot.service.orders import TicketOrder, TicketResult
from bot.triage.job import TriageOrder
from bot.waivers.service.orders import SweepOrder, WaiveOrder
from tests.contracts.answers import FILES
from tests.contracts.service_day import RELEASE
from tests.forges.service import API_TOKEN, SIGNED_IN
from tests.repos import git, make_repo
from workers.repair.report import RepairRequest, Report
from workers.retest.request import RetestRequest, Retests
from workers.runner.trial import RunRequest, Runs

TYPES = {
    "fix": (RepairRequest, None),
    "repair": (RepairRequest, Report),
    "retest": (RetestRequest, Retests),
    "review": (ReviewOrder, TicketResult),
    "run": (RunOrder, RunResult),
    "run_tests": (RunRequest, Runs),
    "sweep": (SweepOrder, TicketResult),
    "ticket": (TicketOrder, TicketResult),
    "triage": (TriageOrder, None),
    "waive": (WaiveOrder, TicketResult),
}
"""Of each kind's request and result."""


@pytest.fixture(params=sorted(RELEASE.glob("jobs-*.sql")), ids=lambda path: path.stem)
def dump(request):
    return request.param.read_text()


def write_store(home, dump):
    home.mkdir()
    with closing(sqlite3.connect(home / "jobs.db")) as database:
        database.executescript(dump)
    return home / "jobs.db"


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: [dict(row) for row in database.execute(f'SELECT * FROM "{name}"')]
            for (name,) in names
            if name not in ("alembic_version", "sqlite_sequence")
        }


@pytest.fixture
def opened(dump, tmp_path, on_github, in_process):
    """The rows as the release left them, and today's service on them."""
    return rows(write_store(tmp_path / "service", dump)), in_process(on_github(FILES))


def test_every_row_is_kept_and_every_request_and_result_is_read(opened, tmp_path):
    before, service = opened
    after = rows(tmp_path / "service/jobs.db")
    for table, old_rows in before.items():
        for old, new in zip(old_rows, after[table], strict=True):
            assert old.items() <= new.items()

    jobs = [service.store.job(row["id"]) for row in before["jobs"]]
    assert TYPES.keys() <= {job.kind for job in jobs} <= {*service.handlers, FIX}
    for job in jobs:
        types = TYPES.get(job.kind, (None, None))
        for model, stored in zip(types, (job.request, job.result), strict=True):
            if model and stored:
                model.model_validate(stored)
    patches = [Report(**json.loads(g["report"])).patch for g in before["groups"] if g["pull"]]
    assert [list(patch.files) for patch in patches] == [["maps.py"]] * 2


def test_the_dashboard_and_the_api_show_it(opened):
    before, service = opened
    browser = TestClient(service.web.app, base_url="http://127.0.0.1")
    browser.post("/login", data={"password": API_TOKEN})

    def page(path):
        reply = browser.get(path, follow_redirects=False)
        assert reply.status_code == 200, path
        return reply.text

    for row in before["jobs"]:
        text = page(f"/jobs/{row['id']}")
        if row["outcome"] == "fixed":
            assert "collections.abc" in text
        answer = browser.get(f"/api/jobs/{row['id']}", headers=SIGNED_IN).json()
        assert (answer["state"], answer["result"]) == (
            row["state"],
            json.loads(row["result"] or "null"),
        )
    assert "Maps fail" in page("/")
    assert all(group["pull_url"] in page("/groups") for group in before["groups"] if group["pull"])
    assert "moved-name" in page("/results")
    assert "test_mended" in page("/waivers")
    assert "cpu" in page("/runners").lower()
    assert 'repair_bot_pull_requests{repository="acme/project",state="open"} 1' in page("/metrics")


def test_its_queued_jobs_run(dump, tmp_path, github, on_github, in_process):
    repo, checkout = on_github(FILES), make_repo(tmp_path / "checkout", FILES)
    for placeholder, real in {
        "/@FOLDER@": tmp_path,
        "/@PYTHON@": sys.executable,
        "http://forge.invalid": github.url,
        "@HOSTED_COMMIT@": repo.head("main"),
        "@CHECKOUT_COMMIT@": git(checkout, "rev-parse", "HEAD"),
    }.items():
        dump = dump.replace(placeholder, str(real))
    stored = rows(write_store(tmp_path / "service", dump))["jobs"]
    service = in_process(repo)
    service.handlers[FIX] = handle_fix
    service.hurry()
    service.work()

    ended = [service.store.job(row["id"]) for row in stored if not row["ended_at"]]
    assert [(job.kind, job.state, job.outcome) for job in ended] == [
        ("fix", "done", "fixed"),
        ("ticket", "done", "no_fix"),
        ("repair", "done", "no_fix"),
        ("triage", "done", None),
        ("sweep", "done", "removed"),
    ]
    assert "collections.abc" in git(checkout, "show", f"{ended[0].result['commit']}:maps.py")
