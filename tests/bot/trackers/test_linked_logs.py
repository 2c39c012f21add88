import pytest
import requests

from bot.service.issues import ticket_with_logs
from bot.settings.service import ServiceSettings
from bot.trackers.fetch import fetch_ticket
from tests.forges.hosted import MAINTAINER
from workers.queue.job import FORGE_QUEUE

FILES = {"code.py": "x = 1\n"}
TEST = "tests/test_a.py::test_b"
LOG = f"""\ufeff2026-01-02T03:04:05.1234567Z ##[group]Run pytest
2026-01-02T03:04:06.1234567Z ===== test session starts =====
2026-01-02T03:04:07.1234567Z \x1b[31mFAILED\x1b[0m {TEST} - KeyError: 'size'
2026-01-02T03:04:08.1234567Z ##[error]Process completed with exit code 1.
"""
JUNIT = """<testsuite><testcase classname="tests.test_a" name="test_b" file="tests/test_a.py">
<failure message="KeyError: 'size'"/></testcase></testsuite>"""


@pytest.fixture
def repo(on_github):
    return on_github(FILES)


def read(repo, body):
    forge = repo.account().forge(repo.name)
    return ticket_with_logs(forge, forge.issue(repo.open_issue("CI is red", body)))


def test_a_labelled_issue_that_links_to_a_run_is_read_once(repo, in_process):
    run = repo.add_run(failed={"lint": "Run ruff tests/test_c.py\nexit 1", "test (3.12)": LOG})
    issue, service = repo.open_issue("CI is red", f"See {run['html_url']}."), in_process(repo)
    service.poll(queues=[FORGE_QUEUE])
    repo.issues[issue]["updated_at"] = "2099-01-01T00:00:00Z"
    service.poll(queues=[FORGE_QUEUE])
    [ticket] = (job.request["ticket"] for job in service.jobs())
    assert (ticket["id"], ticket["tests"], ticket["error"]) == ("1", [TEST], "KeyError: 'size'")
    assert len(repo.github.storage_tokens) == 2


def test_a_link_may_pick_a_job_and_artifacts_stand_in_for_an_expired_log(repo):
    run = repo.add_run(failed={"one": LOG.replace("test_b", "test_c"), "two": LOG})
    job = repo.runs[run["id"]]["jobs"][1]["id"]
    assert read(repo, f"[log]({run['html_url']}/job/{job}#step:4:9)").tests == (TEST,)
    run = repo.add_run(failed={"test": None}, artifacts={"results": {"junit.xml": JUNIT}})
    assert read(repo, f"{run['html_url']}/attempts/1").tests == (TEST,)
    assert repo.comments == []


def test_an_attachment_is_read_at_the_terminal_too(repo, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_TOKEN", repo.token)
    url = repo.github.attach("ci.log", LOG.encode("utf-16"))
    issue = repo.issues[repo.open_issue("CI is red", f"[ci.log]({url})")]
    assert fetch_ticket(issue["html_url"], ServiceSettings(forge=repo.options())).tests == (TEST,)
    assert repo.github.storage_tokens == [""]


def test_what_cannot_be_read_is_named_and_other_repositories_are_not_asked(repo, on_github):
    elsewhere = on_github(FILES, "Acme/Secret").add_run(failed={"test": LOG})["html_url"]
    links = (
        repo.github.attach("private.log", None),
        repo.github.attach("empty.log", b""),
        repo.add_run(failed={"old": None})["html_url"],
        elsewhere,
    )
    assert read(repo, "\n".join(links)).tests == ()
    [said] = repo.bot_comments(1)
    for why in ("keeps it private", "empty.log is empty", "old: It has expired"):
        assert why in said


def test_giteas_attachments_are_read(on_gitea):
    repo = on_gitea(FILES)
    repo.call("PATCH", "", {"private": True})
    number, forge = repo.open_issue("CI is red", ""), repo.account().forge(repo.name)
    requests.post(
        f"{repo.api_url}/repos/{repo.name}/issues/{number}/assets",
        files={"attachment": ("ci.log", LOG.encode())},
        headers={"Authorization": f"token {repo.gitea.tokens[MAINTAINER]}"},
        timeout=120,
    ).raise_for_status()
    assert ticket_with_logs(forge, forge.issue(number)).tests == (TEST,)
