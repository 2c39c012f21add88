"""One waiver's whole life, on a real Gitea."""

import pytest

from bot.waivers.service.orders import sweep_job
from tests.bot.waivers.example import WAIVES, files
from tests.repos import git

TESTS = """
    from pathlib import Path

    def test_checksum():
        assert Path("checksum.txt").read_text() == "c0ffee"

    def test_other():
        pass
"""
HEADER = "# Tests that are switched off."
SETTINGS = """
    waivers.roots = ["qa/e2e"]
    sweep = { waive_unfixed = true, passes = 3 }
    repair.fixers = []
"""


@pytest.mark.full
def test_added_for_a_failure_with_no_fix_kept_while_it_fails_and_removed_once_fixed(
    on_gitea, in_process
):
    more = {"checksum.txt": "decade", ".repair-bot.toml": SETTINGS}
    repo = on_gitea(files(TESTS, f"{HEADER}\n", **more))
    service = in_process(repo)

    def sweep():
        job = service.store.submit(sweep_job(repo.name.lower()))
        service.work()
        return service.store.job(job.id)

    def waives():
        git(repo.path, "fetch", "origin")
        return git(repo.path, "show", f"origin/main:{WAIVES}").splitlines()

    issue = repo.open_issue("The checksum is wrong", "FAILED qa/e2e/test_a.py::test_checksum")
    service.poll()
    assert [job.outcome for job in service.jobs()] == ["no_fix"]
    (added,) = repo.pulls()
    assert added["title"] == f"[#{issue}][test] Waive 1 test"
    assert "AssertionError" in added["body"]
    assert "pytest no longer fails" in added["body"]
    assert "no fixer has a patch" in added["body"]
    assert any(added["html_url"] in comment for comment in repo.bot_comments(issue))
    repo.merge(added["number"])
    url = repo.call("GET", f"/issues/{issue}")["html_url"]
    assert waives() == [HEADER, f"test_a.py::test_checksum SKIP ({url})"]

    kept = sweep()
    assert kept.outcome == "kept"
    assert "still fails on CPU, in 3 of 3 runs" in kept.result["details"]
    assert repo.pulls("open") == []

    repo.push({"checksum.txt": "c0ffee"}, "Mend the checksum")
    assert sweep().outcome == "removed"
    (removal,) = repo.pulls("open")
    assert "| `test_a.py::test_checksum` | CPU | 3 of 3" in removal["body"]
    repo.merge(removal["number"])
    assert waives() == [HEADER]
