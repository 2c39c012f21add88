import pytest

from bot.forge import actions
from bot.forge.actions import WorkflowRun
from bot.forge.errors import Refused, Unavailable
from tests.forges.github_actions import zipped


@pytest.fixture
def repo(on_github):
    return on_github({"code.py": "x = 1\n"})


def reader(repo, **parts):
    return WorkflowRun(repo.account().forge(repo.name), repo.add_run(**parts)["id"])


def test_failed_jobs_and_artifacts_are_read_and_their_host_gets_no_token(repo):
    repo.github.page_size = 1
    run = reader(
        repo,
        failed={"test (3.11)": "one", "test (3.12)": "two"},
        passed={"lint": "fine"},
        artifacts={"results": {"out/junit.xml": "<testsuite/>", "core": "x"}},
    )
    assert list(run.failed_logs()) == [("test (3.11)", b"one"), ("test (3.12)", b"two")]
    assert list(run.artifact_files()) == [("results/out/junit.xml", b"<testsuite/>")]
    assert run.skipped == []
    assert repo.github.storage_tokens == ["", "", ""]


def test_what_is_expired_damaged_or_too_large_is_named_and_the_rest_is_read(repo, monkeypatch):
    monkeypatch.setattr(actions, "FILE_BYTES", 1000)
    run = reader(
        repo,
        failed={"old": None, "long": "x" * 1001, "short": "x"},
        artifacts={
            "gone": None,
            "cut": zipped({"a.xml": "a"})[:40],
            "packed": {"large.xml": "x" * 5000, "small.xml": "x"},
            "wheel": b"x" * 1001,
        },
    )
    found = [*run.failed_logs(), *run.artifact_files()]
    assert [file.name for file in found] == ["short", "packed/small.xml"]
    skipped = [line.partition(":")[0] for line in run.skipped]
    assert skipped == ["old", "long", "gone", "cut", "packed/large.xml", "wheel"]
    assert repo.github.calls.count("actions/download-artifact") == 3


def test_a_run_has_a_limit_in_all(repo, monkeypatch):
    monkeypatch.setattr(actions, "RUN_BYTES", 10)
    run = reader(repo, failed=dict.fromkeys("abc", "four"))
    assert [file.name for file in run.failed_logs()] == ["a", "b"]


@pytest.mark.parametrize(("status", "error"), [(403, Refused), (429, Unavailable)])
def test_a_lack_of_rights_or_a_rate_limit_is_no_empty_run(repo, status, error):
    repo.github.fail("actions/download-job-logs-for-workflow-run", status)
    with pytest.raises(error):
        list(reader(repo, failed={"test": "log"}).failed_logs())
