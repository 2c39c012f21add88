"""The service takes the failed runs of GitHub Actions."""

import pytest

from bot.forge_worker.features import schedules
from tests.forges.bugs import FILES
from tests.forges.openapi import webhook_sample
from workers.queue.job import FORGE_QUEUE

MAPS = "ImportError: cannot import name 'Mapping' from 'collections'"
JUNIT = f"""<testsuite name="pytest">
<testcase classname="test_library" name="test_maps[0]" time="2">
<failure message="{MAPS}"/></testcase>
<testcase classname="test_library" name="test_maps[1]" time="1">
<failure message="{MAPS}"/></testcase>
</testsuite>"""
ARITHMETIC = "test_library.py::test_arithmetic - assert (1 + 1) == 3"
WATCHED = {"workflows": ["CI"]}


def log(*failures):
    lines = ["##[group]Run pytest", "=== short test summary info ==="]
    lines += [*(f"FAILED {failure}" for failure in failures), "=== 1 failed, 3 passed in 0.1s ==="]
    lines += ["##[error]Process completed with exit code 1."]
    return "\ufeff" + "".join(f"2025-01-02T03:04:05.6789012Z {line}\n" for line in lines)


RED = {"test": log(f"test_library.py::test_maps[0] - {MAPS}")}


@pytest.fixture
def repo(on_github):
    return on_github(FILES)


def ran(repo, *files, **fields):
    usual = {"name": "CI", "path": ".github/workflows/ci.yml", "event": "push"}
    usual |= {"head_branch": "main", "head_repository": {"full_name": repo.name}}
    return repo.add_run(*files, **usual | fields)


def tell(service, run):
    payload = webhook_sample("workflow_run", "completed")
    payload["repository"] |= {"full_name": service.repo.name, "default_branch": "main"}
    payload["workflow_run"] |= run
    payload["workflow"] |= {"name": run["name"], "path": run["path"]}
    answer = service.deliver("workflow_run", payload).json()["result"]
    service.work([FORGE_QUEUE])
    return answer


def tickets(service):
    return [job.request["ticket"] for job in service.jobs()]


def test_a_matrix_gets_one_repair_for_each_cause(repo, in_process):
    service = in_process(repo, intake=WATCHED)
    lint = "test_library.py:3:8: F401 `sys` imported but unused\n##[error]Process completed.\n"
    failed = {"test (3.12)": RED["test"], "test (3.13, h100)": log(ARITHMETIC), "lint": lint}
    reports = {
        "junit-3.12": {"junit.xml": JUNIT, "coverage.xml": "<?xml version='1.0'?><coverage/>"}
    }
    run = ran(repo, failed, {"test (3.11)": log("test_a.py::test_b")}, reports | {"old": None})

    assert [tell(service, run), tell(service, run)] == ["stored", "repeated"]

    assert [(t["tests"], t["gpu"], t["url"], t["branch"]) for t in tickets(service)] == [
        (["test_library.py::test_maps[1]"], None, run["html_url"], None),
        (["test_library.py::test_arithmetic"], "H100", run["html_url"], None),
    ]
    [triage] = service.jobs("triage_run")
    assert triage.result["summary"] == "3 failures, 2 causes, 2 repairs queued."
    assert {"old:", "lint"} <= {why.split()[0] for why in triage.result["skipped"]}


def test_a_cause_is_new_again_only_after_a_green_run(repo, in_process):
    service = in_process(repo, intake=WATCHED)
    for _ in "12":
        tell(service, ran(repo, RED))
    [job] = service.jobs()
    with service.store.transaction() as tx:
        tx.change(job.id, state="done", outcome="no_fix")
    tell(service, ran(repo, RED))
    assert f"job {job.id}, which ended as no_fix" in str(service.jobs("triage_run")[-1].result)
    assert len(service.jobs()) == 1

    tell(service, ran(repo))
    tell(service, ran(repo, RED))
    assert len(service.jobs()) == 2


def test_only_a_watched_workflow_on_merged_code_counts(repo, in_process):
    unset = in_process(repo)
    assert tell(unset, ran(repo, RED)) == "ignored"
    assert "poll_runs" not in schedules(unset.settings)
    service = in_process(repo, intake=WATCHED)
    for other in (
        {"name": "Docs"},
        {"head_branch": "feature"},
        {"head_repository": {"full_name": "stranger/project"}},
        {"head_repository": None},
        {"conclusion": "cancelled"},
        *({"event": e} for e in ("pull_request", "pull_request_target", "workflow_run")),
    ):
        assert tell(service, ran(repo, RED, **other)) == "ignored", other
    del repo.runs[min(repo.runs)]
    service.poll("poll_runs", queues=[FORGE_QUEUE])
    assert service.jobs("triage_run") == []


def test_a_poll_takes_the_newest_run_of_a_named_branch_once(repo, in_process):
    repo.push({}, branch="release/1")
    service = in_process(repo, intake={"workflows": ["ci.yml"], "branches": ["release/1"]})
    assert "poll_runs" in schedules(service.settings)
    ran(repo, {"test": log(ARITHMETIC)}, head_branch="release/1")
    newest = ran(repo, RED, head_branch="release/1")
    assert tell(service, ran(repo, RED)) == "ignored"

    service.poll("poll_runs", queues=[FORGE_QUEUE])

    assert tell(service, newest) == "repeated"
    assert [(t["url"], t["branch"]) for t in tickets(service)] == [
        (newest["html_url"], "release/1")
    ]
