"""`fix` shows the choices, and opens an update of an expectation only when it is allowed to."""

import shlex
import subprocess
import sys

import pytest

from bot.settings.repository import parse_settings
from bot.settings.service import load_settings
from tests.bot import fees
from tests.repos import commit, git, make_repo


@pytest.mark.full
def test_the_command_of_a_choice_gives_its_patch(repair_bot, tmp_path):
    repo = make_repo(tmp_path / "my shop", fees.FILES)
    commit(repo, fees.RAISED)
    given = (fees.TEST, "--repo", str(repo), "--python", sys.executable, "--json")
    asked = repair_bot("fix", *given)
    update, undo = asked.json["choices"]
    assert (asked.status, asked.json["outcome"], asked.json["branch"]) == (1, "no_fix", None)
    assert (update["files"], update["stopgap"], undo["stopgap"]) == (["test_fees.py"], False, True)
    assert "/bot" not in asked.json["body"] and update["command"] in asked.json["body"]
    for choice in (update, undo):
        check = ["git", "apply", "--check"]
        subprocess.run(check, input=choice["diff"], text=True, cwd=repo, check=True)

    assert shlex.split(update["command"]) == ["repair-bot", "fix", *given, "--intended"]
    picked = repair_bot(*shlex.split(update["command"])[1:]).json
    assert (picked["diff"], picked["choices"]) == (update["diff"], [])
    assert picked["reason"] == "A person says that the change was meant."


@pytest.mark.full
def test_uncommitted_work_is_not_called_a_commit(repair_bot, tmp_path):
    repo = make_repo(tmp_path, fees.FILES)
    commit(repo, fees.RAISED)
    git(repo, "reset", "HEAD~")
    given = (fees.TEST, "--repo", repo, "--python", sys.executable, "--working-tree", "--json")
    ended = repair_bot("fix", *given)
    asked = ended.json
    assert asked["summary"].startswith("Your uncommitted work changed what the test sees")
    assert "your uncommitted work" in asked["choices"][1]["title"]
    assert asked["culprit"][:8] not in asked["body"] + ended.err


@pytest.mark.full
def test_open_pr_keeps_an_update_on_its_branch_until_it_is_allowed(
    on_github, repair_bot, monkeypatch
):
    hosted = on_github(fees.FILES)
    hosted.push(fees.TESTED)
    for name, value in (hosted.environment() | {"REPAIR_BOT_TOKEN": hosted.token}).items():
        monkeypatch.setenv(name, value)
    given = ("fix", fees.TEST, "--repo", hosted.path, "--python", sys.executable, "--open-pr")
    held = repair_bot(*given, "--json")
    assert (held.status, held.json["pull_request"], hosted.pulls()) == (0, None, [])
    assert "needs `--intended`" in held.json["publishing"]
    assert "== 17" in git(hosted.path, "show", f"{held.json['branch']}:test_fees.py")
    repair_bot(*given, "--intended")
    assert [pull["draft"] for pull in hosted.pulls()] == [True]


@pytest.mark.parametrize("command", ["fix", "submit"])
def test_both_answers_at_once_are_bad_input(repair_bot, command):
    ended = repair_bot(command, fees.TEST, "--intended", "--unintended")
    assert (ended.status, "give one of them" in ended.err) == (2, True)


def test_submit_passes_the_answer_on(repair_bot, tmp_path):
    repo = make_repo(tmp_path / "shop", fees.FILES)
    job = repair_bot("submit", fees.TEST, "--repo", repo, "--unintended", "--json").json["id"]
    assert load_settings().open_store().job(job).request["intent"] == "unintended"


def test_init_allows_updates_and_older_settings_do_not(repair_bot, tmp_path):
    repo = make_repo(tmp_path / "shop", fees.FILES)
    path = repo / ".repair-bot.toml"
    assert not parse_settings(path.read_bytes()).pull_request.update_expectations
    repair_bot("init", "--repo", repo, "--force")
    assert parse_settings(path.read_bytes()).pull_request.update_expectations
