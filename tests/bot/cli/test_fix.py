import json
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

import psutil
import pytest

from tests.repos import git, make_repo
from tests.waiting import wait_for

COMMAND = str(Path(sys.executable).with_name("repair-bot"))
TEST = "tests/test_shop.py::test_a_dict_is_a_cart"
FILES = {
    "shop.py": """
        import collections


        def is_cart(value):
            return isinstance(value, collections.Mapping)
    """,
    "tests/test_shop.py": """
        import shop


        def test_a_dict_is_a_cart():
            assert shop.is_cart({})


        def test_import():
            assert shop.is_cart
    """,
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    return make_repo(tmp_path / "mon dépôt", FILES)


def state(repo):
    return git(repo, "status", "--porcelain=2", "--branch", "--ignored"), git(repo, "diff")


def test_a_ticket_on_stdin_becomes_one_commit_on_a_branch(repo):
    git(repo, "switch", "--detach")
    (repo / "shop.py").write_text("unfinished work")
    before = state(repo)
    done = subprocess.run(
        [COMMAND, "fix", "--ticket", "-", "--repo", repo, "--json"],
        input=f"Bug 4411: carts are refused\n\nFAILED {TEST}".encode(),
        capture_output=True,
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"], result["files"]) == (0, "fixed", ["shop.py"])
    assert (result["branch"], result["fixers"]) == ("repair-bot-bug4411", ["moved-name"])
    assert git(repo, "rev-parse", result["branch"]) == result["commit"]
    assert git(repo, "rev-parse", f"{result['commit']}^") == git(repo, "rev-parse", "HEAD")
    assert git(repo, "log", "-1", "--format=%s", result["commit"]) == result["title"]
    assert result["findings"] == []
    assert b"reproduce" in done.stderr
    assert state(repo) == before


@pytest.mark.full
def test_from_a_test_folder_it_ends_with_the_diff_and_the_next_step(repo, repair_bot, monkeypatch):
    monkeypatch.chdir(repo / "tests")
    ended = repair_bot("fix", "test_shop.py::test_a_dict_is_a_cart")
    assert ended.status == 0
    for part in ("## Test plan", "\n+", "Verdict", "repair-bot-test_a_dict", "--open-pr"):
        assert part in ended.out


@pytest.mark.full
def test_any_other_outcome_gives_a_diagnosis_and_no_branch(repo, repair_bot):
    ended = repair_bot("fix", "test_import", "--repo", repo, "--json")
    result = ended.json
    assert (ended.status, result["outcome"]) == (1, "not_reproduced")
    assert (result["branch"], result["commit"], result["files"]) == (None, None, [])
    assert (result["verdict"], result["culprit"]) == ("insufficient", None)
    assert "test_import" in result["body"]
    assert git(repo, "branch") == "* main"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--suite=-k absent"], "finds no test"),
        (["--apply", "--open-pr"], "uncommitted work"),
        ([TEST, "--repo", "absent"], "no folder absent"),
        ([TEST, "--repo", ".."], "not in a git checkout"),
        ([TEST, "--python", "absent"], "no interpreter absent"),
        ([TEST, "--python", "../bare"], "has no pytest"),
        ([TEST, "--pythonpath", ".."], "not a folder of"),
        ([TEST, "--budget", "nan"], "above 0"),
        ([TEST, "--suite=-k 'a"], "--suite"),
        (["--", "--collect-only"], "is not a test"),
        (["tests/test_shop.py::test_absent"], "test_absent"),
        (["--ticket", "absent.md"], "cannot read absent.md"),
        (["--ticket", os.devnull], "is empty"),
        (["--ticket", sys.executable], "is not text"),
        (["--ticket", "../vague.md"], "no test"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(repo, repair_bot, monkeypatch, arguments, cause):
    monkeypatch.chdir(repo)
    (repo.parent / "vague.md").write_text("It feels slow lately.")
    venv.create(repo.parent / "bare", symlinks=True)
    ended = repair_bot("fix", "--json", *arguments)
    assert (ended.status, ended.out) == (2, "")
    (line,) = ended.err.splitlines()
    assert cause in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_scratch_folder_or_branch(tmp_path, number):
    hang = "import subprocess\ndef test_hang():\n    subprocess.run(['sleep', '600'])\n"
    repo = make_repo(tmp_path / "repo", {"test_hang.py": hang})
    (scratch := tmp_path / "scratch").mkdir()
    command = [COMMAND, "fix", "test_hang.py", "--python", sys.executable]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with psutil.Popen(command, cwd=repo, env=environment, stderr=subprocess.PIPE) as bot:
        wait_for(lambda: any(_name(child) == "sleep" for child in bot.children(recursive=True)))
        children = bot.children(recursive=True)
        bot.send_signal(number)
        assert b"Traceback" not in bot.communicate(timeout=60)[1]
    assert bot.returncode == 128 + number
    wait_for(lambda: not any(map(_name, children)))
    assert (list(scratch.iterdir()), git(repo, "branch")) == ([], "* main")


def test_help_imports_nothing_heavy():
    code = "import sys, bot.cli; bot.cli.build(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "bot.cli.fix" in loaded.split()
    assert not {"celery", "fastapi", "github", "jinja2", "pydantic"} & set(loaded.split())


def _name(process):
    """None for a process that has ended."""
    try:
        return process.name() if process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.NoSuchProcess:
        return None
