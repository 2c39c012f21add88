import time
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import SecretStr

from bot.forge import api
from bot.forge.account import Account
from bot.forge.credentials import Credentials
from bot.forge.errors import Refused, Unavailable
from bot.forge.mirror import Mirror
from bot.forge.rights import advice, problems
from fixers.errors import BadInput
from tests.forges.hosted import MAINTAINER, STRANGER
from tests.repos import git

FILES = {"code.py": "x = 1\n"}


@pytest.fixture
def repo(on_github):
    return on_github(FILES)


@pytest.fixture
def forge(repo):
    return repo.account().forge(repo.name)


def test_both_forges_answer_alike(on_each_forge):
    repo = on_each_forge(FILES)
    forge, start = repo.account().forge(repo.name), datetime.now(UTC) - timedelta(seconds=2)
    labelled, plain = repo.open_issue("One", "Text"), repo.open_issue("Two", "", labelled=False)
    repo.close(plain)
    repo.comment(labelled, "Hello", user=STRANGER)
    assert [issue.number for issue in forge.labelled_issues("repair-bot")] == [labelled]
    assert forge.labelled_issues("no such label") == []
    assert [issue.number for issue in forge.closed_issues(start)] == [plain]
    assert forge.labelling(labelled, "Repair-Bot").actor == MAINTAINER
    assert forge.labelling(plain, "repair-bot") is None
    assert [forge.can_write(user) for user in (MAINTAINER, STRANGER, "nobody[bot]")] == [1, 0, 0]
    [comment] = forge.comments_since(start)
    assert (comment.number, comment.author, comment.edited) == (labelled, STRANGER, False)
    forge.set_status(repo.head("main"), "repair-bot", "success", "\U0001f41b long " * 99, None)


def test_a_comment_is_edited_in_place_and_a_strangers_copy_is_not_the_bots(on_each_forge):
    repo = on_each_forge(FILES)
    forge, issue = repo.account().forge(repo.name), repo.open_issue("One", "")
    repo.comment(issue, "Mine\n\n<!-- repair-bot ticket -->", user=STRANGER)
    for text in ("Started", "Started", "Done"):
        forge.say(issue, "ticket", text)
    assert repo.bot_comments(issue) == ["Done\n\n<!-- repair-bot ticket -->"]
    assert forge.comments(issue)[0].body.startswith("Mine")


def test_a_comment_that_landed_late_is_removed(repo, forge):
    issue = repo.open_issue("One", "")
    forge.say(issue, "ticket", "Started")
    repo.comment(issue, repo.bot_comments(issue)[0], user="repair-bot")
    forge.say(issue, "ticket", "Done")
    assert len(repo.bot_comments(issue)) == 1


def test_two_workers_that_comment_at_once_leave_one_comment(repo, forge, monkeypatch):
    issue, create = repo.open_issue("One", ""), repo.api_issues_create_comment
    monkeypatch.setattr(repo, "api_issues_create_comment", lambda *a: create(*a) and create(*a))
    forge.say(issue, "ticket", "Done")
    assert len(repo.bot_comments(issue)) == 1


def test_giteas_review_comments_point_at_their_line(on_gitea):
    repo = on_gitea(FILES)
    number = repo.open_pull("mine", {"code.py": "x = 1\nassert x\n"})["number"]
    remark = {"path": "code.py", "new_position": 2, "body": "Dead"}
    repo.call("POST", f"/pulls/{number}/reviews", {"event": "COMMENT", "comments": [remark]})
    forge = repo.account().forge(repo.name)
    [found] = forge.comments_since(datetime.now(UTC) - timedelta(minutes=5))
    assert (found.number, found.path, found.line, found.quote) == (number, "code.py", 2, "assert x")
    assert (found.commit, found.edited) == (repo.head("mine"), False)


def test_every_page_is_read(repo, forge):
    repo.github.page_size = 2
    numbers = [repo.open_issue("One", "") for _ in range(5)]
    assert [issue.number for issue in forge.labelled_issues("repair-bot")] == numbers


@pytest.mark.parametrize("status", [502, None])
def test_a_read_is_repeated_and_a_creation_is_not(repo, forge, status):
    issue = repo.open_issue("One", "")
    repo.github.fail("issues/list-comments", status)
    repo.github.fail("issues/create-comment", status, after_work=True)
    with pytest.raises(Unavailable):
        forge.say(issue, "ticket", "Started")
    forge.say(issue, "ticket", "Started")
    assert repo.github.calls.count("issues/create-comment") == 1


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "Slow down", {"Retry-After": 90}, 90),
        (429, "Slow down", {"Retry-After": 90, "X-RateLimit-Remaining": 0}, 90),
        (403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0}, 600),
        (403, "You have exceeded a secondary rate limit", {"X-RateLimit-Remaining": 9}, 60),
        (429, "Slow down", {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out_with_no_further_request(
    repo, forge, status, message, headers, seconds
):
    reset = {"X-RateLimit-Reset": int(time.time()) + 600}
    repo.github.fail("repos/get", status, message, headers | reset)
    for _ in "12":
        with pytest.raises(Unavailable) as raised:
            forge.default_branch()
        assert raised.value.retry_after == pytest.approx(seconds, abs=20)
    assert repo.github.calls == ["repos/get"]


def test_a_short_rate_limit_only_delays_even_a_creation(repo, forge):
    repo.github.fail("issues/create-comment", 403, "Slow down", {"Retry-After": 1})
    issue, start = repo.open_issue("One", ""), time.monotonic()
    forge.say(issue, "ticket", "Started")
    assert time.monotonic() - start >= 1
    assert len(repo.bot_comments(issue)) == 1


def test_creations_keep_within_the_hours_limit(repo, monkeypatch):
    monkeypatch.setattr(api, "CREATIONS_AN_HOUR", 2)
    forge = repo.account().forge(repo.name)
    with pytest.raises(Unavailable) as raised:
        for _ in range(3):
            forge.set_status(repo.head("main"), "repair-bot", "pending", "", None)
    assert (len(repo.statuses), round(raised.value.retry_after, -2)) == (2, 3600)


def test_a_lack_of_rights_is_no_rate_limit(repo, forge):
    repo.github.fail("repos/get", 403, "Resource not accessible by integration")
    with pytest.raises(Refused, match=r"not accessible.*give the bot that right"):
        forge.default_branch()


def test_a_renamed_repository_and_a_moved_forge_are_named(repo, forge):
    repo.name = "Acme/Renamed"
    with pytest.raises(Refused, match="has become Acme/Renamed"):
        forge.default_branch()
    secure = repo.api_url.replace("http:", "https:")
    repo.github.fail("repos/get", 301, "Moved", {"Location": secure})
    with pytest.raises(Refused, match="set the final URL"):
        forge.default_branch()


def test_an_apps_token_is_renewed_before_it_ends_and_after(repo, tmp_path):
    github = repo.github
    forge = Account(repo.options(), github.app()).forge(repo.name)
    mirror = Mirror(tmp_path / "mirror.git", forge, forge)
    head = mirror.head("main")
    assert github.calls.count("apps/create-installation-access-token") == 1
    github.expire_app_tokens()
    mirror.push(head, "after-an-hour", expected=None)
    assert repo.head("after-an-hour") == head
    github.expire_app_tokens()
    github.token_seconds = 5
    forge.say(repo.open_issue("One", ""), "ticket", "Still here")
    assert forge.api.token() != forge.api.token()
    assert forge.login == "repair-bot[bot]"


def test_a_token_file_can_be_rotated(repo, tmp_path):
    path = tmp_path / "token"
    path.write_text("old\r\n", encoding="utf-16")
    forge = Account(repo.options(), Credentials(token_file=path)).forge(repo.name)
    path.write_text(f"{repo.token}\n")
    assert forge.default_branch() == "main"


def test_the_token_is_in_no_argument_file_or_error(repo, forge, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands"))
    hook = repo.bare / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\necho 'not with {repo.token}'\nexit 1\n")
    hook.chmod(0o755)
    mirror = Mirror(tmp_path / "mirror.git", forge, forge)
    with pytest.raises(Refused, match="not with") as raised:
        mirror.push(mirror.head("main"), "branch", expected=None)
    commands = (tmp_path / "commands").read_text()
    assert "push" in commands and "Authorization" not in commands
    assert (
        repo.token
        not in f"{raised.value} {commands} {git(tmp_path / 'mirror.git', 'config', '-l')}"
    )


def test_a_killed_fetch_does_not_break_the_next(repo, forge, tmp_path):
    mirror = Mirror(tmp_path / "mirror.git", forge, forge)
    mirror.head("main")
    for ref in list(tmp_path.glob("mirror.git/refs/fetched/*")):
        ref.with_suffix(".lock").touch()
    assert repo.push({"code.py": "x = 2\n"}) == mirror.head("main")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "no token"),
        ({"token": SecretStr("ab\ncd")}, "odd characters"),
        ({"token_file": "/no/such/file"}, "Cannot read"),
        ({"app_id": "42"}, "needs both"),
        ({"token": SecretStr("wrong")}, "check the token"),
    ],
)
def test_bad_credentials_are_named(repo, given, cause):
    with pytest.raises(BadInput, match=cause):
        Account(repo.options(), Credentials(**given)).forge(repo.name).default_branch()


def test_a_cut_off_key_is_named(repo):
    credentials = repo.github.app()
    credentials.app_key_file.write_text(credentials.app_key_file.read_text()[:300])
    with pytest.raises(BadInput, match="private key"):
        Account(repo.options(), credentials).forge(repo.name)


def test_rights_are_checked(repo, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_TOKEN", repo.token)
    assert problems(repo.options()) == []
    repo.writers.remove("repair-bot")
    [lack] = problems(repo.options())
    assert "give it write access" in lack
    monkeypatch.setenv("REPAIR_BOT_APP_ID", "42")
    monkeypatch.setenv("REPAIR_BOT_APP_KEY_FILE", str(repo.github.app().app_key_file))
    [lack] = problems(repo.options())
    assert "statuses" in lack
    wanted = [line.split("`")[1] for line in advice(repo.options(fork="bots"))]
    assert wanted == ["Actions: read", "Members: read", "Workflows: write"]
    repo.github.app_permissions |= {"actions": "read", "members": "read"}
    assert advice(repo.options()) == []


def test_the_stand_in_refuses_what_github_does_not_describe(repo, forge):
    for verb, path, body in [("POST", "pulls", {"title": 1}), ("POST", "no-such-thing", {})]:
        with pytest.raises(Refused):
            forge.api.send(verb, f"{forge.path}/{path}", body)
    with pytest.raises(Refused):
        forge.api.get(f"{forge.path}/pulls", state="merged", limit=5)
    assert len(repo.github.wrong) == 6
    repo.github.wrong.clear()
