import sys
from textwrap import dedent

import pytest

from tests.bot.cli.test_fix import FILES, TEST
from tests.bot.cli.test_suite import SETTINGS
from tests.repos import commit, git

OLD_NAME = "import base64\n\n\ndef test_it():\n    assert base64.encodestring(bytes(3))\n"


@pytest.fixture
def hosted(on_gitea, monkeypatch):
    repo = on_gitea(FILES)
    for name, value in repo.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("REPAIR_BOT_TOKEN", repo.token)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    return repo


@pytest.mark.full
def test_an_issues_url_becomes_a_pull_request_that_a_second_run_keeps(hosted, repair_bot):
    number = hosted.open_issue("Carts are refused", f"`{TEST}` fails.", labelled=False)
    url = hosted.call("GET", f"/issues/{number}")["html_url"]
    arguments = ("fix", "--ticket", url, "--repo", hosted.path, "--open-pr", "--json")
    first, second = repair_bot(*arguments), repair_bot(*arguments)
    (pull,) = hosted.pulls()
    assert (first.status, second.status) == (0, 0)
    assert first.json["pull_request"] == second.json["pull_request"] == pull["html_url"]
    assert pull["title"].startswith(f"[#{number}][fix] ")
    assert second.json["body"].strip() in pull["body"]
    assert hosted.diff(pull["number"]).count("diff --git") == 1


@pytest.mark.full
def test_a_persons_pull_request_makes_it_a_duplicate(hosted, repair_bot):
    mended = dedent(FILES["shop.py"]).replace("collections", "collections.abc")
    theirs = hosted.open_pull("mend", {"shop.py": mended})
    git(hosted.path, "checkout", "main")
    ended = repair_bot("fix", TEST, "--repo", hosted.path, "--open-pr", "--json")
    assert (ended.status, ended.json["outcome"]) == (1, "duplicate")
    assert [pull["html_url"] for pull in hosted.pulls()] == [ended.json["pull_request"]]
    assert ended.json["pull_request"] == theirs["html_url"]


@pytest.mark.full
def test_the_commits_of_a_suite_share_one_pull_request(hosted, repair_bot):
    commit(hosted.path, {".repair-bot.toml": SETTINGS, "test_b64.py": OLD_NAME})
    git(hosted.path, "push", "origin", "main")
    result = repair_bot("fix", "--repo", hosted.path, "--open-pr", "--json").json
    (pull,) = hosted.pulls()
    assert (result["outcome"], result["pull_request"]) == ("fixed", pull["html_url"])
    assert len({cause["commit"] for cause in result["causes"]}) == 2
    assert hosted.diff(pull["number"]).count("diff --git") == 2


@pytest.mark.full
def test_a_missing_token_is_found_before_the_work(hosted, repair_bot, monkeypatch):
    for name in ("REPAIR_BOT_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    ended = repair_bot("fix", TEST, "--repo", hosted.path, "--open-pr")
    assert (ended.status, "REPAIR_BOT_TOKEN" in ended.err) == (2, True)
    assert git(hosted.path, "branch", "--list", "repair-bot-*") == ""
