"""`submit`, `worker` and `jobs`, with no settings and no server."""

import json
import sys

import psutil
import pytest

from bot.settings.service import load_settings
from tests.repos import git, make_repo
from tests.waiting import wait_for

GUARDED = {
    "steps.py": """
        class Step:
            def __init_subclass__(cls):
                if "apply" in vars(cls):
                    raise TypeError("override _apply, not apply")

            def apply(self, value):
                return self._apply(value)

            def _apply(self, value):
                raise NotImplementedError


        class Double(Step):
            def apply(self, value):
                return value * 2
    """,
    "test_steps.py": """
        from steps import Double


        def test_double():
            assert Double().apply(2) == 4
    """,
}
HANGING = {
    "test_hang.py": """
        import subprocess


        def test_hang():
            subprocess.run(["sleep", "86399"])
    """
}


@pytest.fixture
def submit(repair_bot):
    def run(repo, *args):
        return repair_bot(
            "submit", *args, "--repo", repo, "--python", sys.executable, "--json"
        ).json

    return run


def ended(repair_bot):
    with load_settings().open_store().reading() as reader:
        wait_for(lambda: all(job.ended_at for job in reader.find()))
    return repair_bot("jobs", "--json").json


@pytest.mark.full
def test_a_lone_runner_ends_a_ticket_with_a_local_branch_whatever_gpu_it_names(
    tmp_path, repair_bot, submit, spawn
):
    repo, ticket = make_repo(tmp_path / "repo", GUARDED), tmp_path / "ticket.json"
    fields = {"id": "77", "title": "[b]Steps[/b] break", "tests": ["test_steps.py"], "gpu": "v100"}
    ticket.write_text(json.dumps(fields))
    queued = submit(repo, "--ticket", ticket)
    assert (queued["state"], queued["outcome"], queued["queue"]) == ("queued", None, "V100")
    submit(repo, "test_nothing.py")

    spawn("bot", "worker")
    fixed, failed = ended(repair_bot)

    assert (fixed["id"], fixed["state"], fixed["outcome"]) == (queued["id"], "done", "fixed")
    assert "+    def _apply" in git(repo, "diff", "main", fixed["product"])
    assert (failed["state"], failed["outcome"]) == ("failed", None)
    assert "test_nothing.py" in failed["error"]
    assert "[b]Steps[/b] break" in repair_bot("jobs").out
    shown = repair_bot("jobs", "show", fixed["id"]).out
    assert "No runner with V100 is alive" in shown and "Root cause" in shown


@pytest.mark.full
def test_cancelling_kills_the_tests_and_leaves_no_scratch(
    tmp_path, repair_bot, submit, spawn, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    job = submit(make_repo(tmp_path / "repo", HANGING), "test_hang.py")
    worker = psutil.Process(spawn("bot", "worker").pid)

    def sleeping():
        found = psutil.process_iter(["cmdline"])
        return [
            p for p in found if p.info["cmdline"] == ["sleep", "86399"] and worker in p.parents()
        ]

    tests = wait_for(sleeping)
    assert list(tmp_path.glob("repair-bot-worker-*/*"))
    assert "is cancelled" in repair_bot("jobs", "cancel", job["id"]).out

    wait_for(lambda: not any(test.is_running() for test in tests) and not worker.children())
    wait_for(lambda: not list(tmp_path.glob("repair-bot-worker-*/*")))
    assert ended(repair_bot)[0]["state"] == "cancelled"


def test_a_job_for_a_named_gpu_waits_and_can_be_cancelled_and_retried(tmp_path, repair_bot, submit):
    job = submit(make_repo(tmp_path / "repo", HANGING), "test_hang.py", "--gpu", "h100_pcie")
    assert job["news"] == "No runner with H100 is alive, so the job waits for one."
    assert "still queued" in repair_bot("jobs", "retry", 1).err
    repair_bot("jobs", "cancel", 1)
    assert "already ended" in repair_bot("jobs", "cancel", 1).out
    repair_bot("jobs", "retry", 1)
    assert repair_bot("jobs", "show", 1, "--json").json["state"] == "queued"
    assert repair_bot("jobs", "cancel", 2).status == 2
