"""A machine that is in a command's way gives one line, and loses no patch."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from bot.repair.local.job import FIX, handle_fix
from bot.settings.service import load_settings
from tests.fixtures.store import take
from tests.forges.bugs import BAD, FILES, MENDED
from tests.repos import git, make_repo
from tests.tools import program
from workers.host import Host
from workers.queue.attempt import attempt
from workers.queue.job import CPU_QUEUE

TEST = "test_library.py::test_maps[0]"
PYTHON = ("--python", sys.executable)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("REPAIR_BOT_HOME", str(tmp_path / "home"))
    tests = FILES["test_library.py"].partition('@pytest.mark.parametrize("module"')[0]
    return make_repo(tmp_path / "repo", FILES | {"test_library.py": tests, "waives.txt": ""})


def run(repo, *arguments, mount=(), redirect=""):
    """`mount` is an option of bubblewrap's."""
    command = [sys.executable, "-m", "bot", *arguments]
    if mount:
        command = [program("bwrap", "install bubblewrap"), "--dev-bind", "/", "/", *mount, *command]
    line = f"{shlex.join(map(str, command))} {redirect}"
    return subprocess.run(line, shell=True, cwd=repo, capture_output=True, text=True)


def error_of(done):
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    [line] = re.findall("(?m)^repair-bot: .*", done.stderr)
    assert done.stderr.endswith(f"{line}\n")
    return line


def apply_saved(repo, error):
    git(repo, *shlex.split(re.search("`git (apply .*)`", error)[1]))


def test_a_read_only_checkout_gets_its_patch_shown_and_saved(repo):
    done = run(repo, "fix", TEST, "--json", *PYTHON, mount=("--ro-bind", repo, repo))
    answer, error = json.loads(done.stdout), error_of(done)
    assert (answer["outcome"], answer["branch"], answer["commit"]) == ("fixed", None, None)
    assert "+from collections.abc" in answer["diff"] and "may not write" in error
    apply_saved(repo, error)
    assert (repo / "maps.py").read_text() == MENDED["maps.py"]
    assert not os.listdir(os.environ["TMPDIR"])


@pytest.mark.full
def test_a_read_only_work_tree_can_be_judged_and_waived(repo, tmp_path):
    git(repo, "worktree", "add", linked := tmp_path / "linked")
    (linked / "maps.py").write_text(MENDED["maps.py"])
    mount = ("--ro-bind", repo, repo)
    judged = run(linked, "verify", TEST, "--json", *PYTHON, mount=mount)
    assert judged.returncode == 0 and TEST in json.loads(judged.stdout)["cured"]
    waived = run(
        linked, "waivers", "add", TEST, "--bug=7", "--file=waives.txt", *PYTHON, mount=mount
    )
    apply_saved(linked, error_of(waived))
    assert TEST in (linked / "waives.txt").read_text()


@pytest.mark.full
def test_an_agent_gets_the_uncommitted_work_of_a_read_only_checkout(repo, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_AGENT_COMMAND", "sed -i 's/return not /return /' maps.py")
    (repo / ".repair-bot.toml").write_text('[repair]\nmax_repeats = 3\nfixers = ["agent"]\n')
    (repo / "maps.py").write_text(MENDED["maps.py"].replace("return ", "return not "))
    flags = ("--working-tree", "--json", *PYTHON)
    answer = json.loads(run(repo, "fix", TEST, *flags, mount=("--ro-bind", repo, repo)).stdout)
    assert (answer["outcome"], answer["fixers"]) == ("fixed", ["agent"])


@pytest.mark.full
def test_a_job_keeps_a_patch_that_gets_no_branch(repo, repair_bot):
    (repo / ".git/refs/heads/repair-bot-bug7.lock").touch()
    (ticket := repo.parent / "ticket.md").write_text(f"Bug 7: red\n\nFAILED {TEST}")
    job = repair_bot("submit", "--ticket", ticket, "--repo", repo, "--json", *PYTHON).json["id"]
    store = load_settings().open_store()
    attempt(take(store, {CPU_QUEUE: 0}), store, {FIX: handle_fix}, Host())
    shown = repair_bot("jobs", "show", job, "--json").json
    assert (shown["outcome"], shown["result"]["branch"]) == ("fixed", None)
    assert "+from collections.abc" in shown["result"]["diff"]
    assert any("only in the job's result" in event["text"] for event in shown["events"])


@pytest.mark.parametrize(("command", "kilobytes"), [("verify", 4), ("fix", 600)])
def test_a_full_tmpdir_is_named(repo, command, kilobytes):
    mount = ("--size", kilobytes * 1024, "--tmpfs", os.environ["TMPDIR"])
    error = error_of(run(repo, command, TEST, *PYTHON, mount=mount))
    assert os.environ["TMPDIR"] in error and "set TMPDIR" in error


@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
def test_output_that_cannot_be_written_is_an_error(repo, redirect):
    assert "cannot write the output" in error_of(run(repo, "--version", redirect=redirect))


@pytest.mark.full
def test_a_patch_that_cannot_be_shown_is_saved(repo):
    error = error_of(run(repo, "fix", TEST, "--working-tree", *PYTHON, redirect=">/dev/full"))
    assert (repo / "maps.py").read_text() == BAD.format(name="Mapping")
    apply_saved(repo, error)
    assert (repo / "maps.py").read_text() == MENDED["maps.py"]


@pytest.mark.full
def test_neither_a_full_stderr_nor_a_reader_that_left_stops_a_repair(repo):
    done = run(repo, "fix", TEST, *PYTHON, redirect="2>/dev/full | true")
    assert done.stderr == "" and git(repo, "branch", "--list", "repair-bot*")


@pytest.mark.parametrize("command", ["fix", "verify", "init", "waivers list", "submit x"])
def test_a_checkout_of_another_user_is_called_so(repo, repair_bot, monkeypatch, command):
    if os.geteuid() == 0:
        os.chown(repo, 65534, -1)
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    ended = repair_bot(*command.split(), "--repo", repo)
    [line] = ended.err.splitlines()
    assert ended.status == 2 and "another user owns" in line and f"safe.directory {repo}" in line


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fix --jsn", "--json"),
        ("fix --budget soon", "repair-bot fix --help"),
        ("fxi", "'fix'"),
        ("waivers list --bug", "--bug"),
        ("ticket show", "repair-bot ticket show --help"),
    ],
)
def test_a_slip_in_the_command_gives_one_line(repair_bot, command, words):
    ended = repair_bot(*command.split())
    [line] = ended.err.splitlines()
    assert (ended.status, ended.out) == (2, "") and words in line


def test_the_help_shows_no_value_after_a_flag(repair_bot):
    shown = repair_bot("waivers", "list", "--help").out
    assert "--json" in shown and "<bool>" not in shown


def test_no_command_gives_the_help(repair_bot):
    ended = repair_bot()
    assert "verify" in ended.out and ended.err == ""
