import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bot.local.evidence_view import show_evidence
from bot.verify.answer import exit_status
from tests.bot.verify.shop import BREAKING, BROKEN, CURED, FILES, RIGHT
from tests.repos import git, make_repo
from workers.verify.evidence import Evidence, Example, Finding, Verdict

CLAIM = Example(call="claim(3, 3)", before="raised ValueError", after="returns 3")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    return make_repo(tmp_path / "shop", FILES)


def evidence(verdict=Verdict.NEEDS_FOLLOW_UP, findings=(), **fields):
    return Evidence(verdict=verdict, base="b", tree="t", checks=(), findings=findings, **fields)


def test_from_a_sub_folder_with_a_remark_and_the_settings_of_the_base(
    repo, repair_bot, monkeypatch
):
    (repo / "shop.py").write_text(RIGHT)
    (repo / ".repair-bot.toml").write_text("not TOML")
    (ticket := repo.parent / "ticket.md").write_text("The tax is too high, see shop.py:6.")
    monkeypatch.chdir(repo / "tests")
    ended = repair_bot("verify", "--json", "--ticket", ticket)
    assert (ended.json["cured"], ended.json["broken"]) == ([CURED], [])
    assert ended.status == (ended.json["verdict"] == "insufficient")
    (finding,) = (f for f in ended.json["findings"] if f["path"] == ".repair-bot.toml")
    assert finding.keys() >= {"check", "level", "path", "line", "text", "example"}


def test_the_hook_stops_a_commit_that_breaks_a_test(repo, tmp_path, monkeypatch):
    (hook,) = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    # As pre-commit runs it: in an environment of its own, which cannot run the tests.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to("/bin/false")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    assert subprocess.run(shlex.split(hook["entry"]), cwd=repo).returncode == 0
    (script := repo / ".git/hooks/pre-commit").write_text(f"#!/bin/sh\n{hook['entry']}\n")
    script.chmod(0o755)
    (repo / "shop.py").write_text(BREAKING)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        git(repo, "commit", "--all", "--message", "Change the prices")
    said = refused.value.stderr.decode()
    assert "Verdict  insufficient\nBlocks   " in said
    assert said[said.index("Verdict") :].count(BROKEN) == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "no uncommitted changes"),
        (("--patch", "-", "--ticket", "-"), "cannot both"),
        (("--patch", "absent.diff"), "cannot read absent.diff"),
        (("--server", "http://127.0.0.1", "--python", "python"), "leave --python out"),
        (("--server-repo", "a/b"), "needs --server"),
    ],
)
def test_bad_input_is_one_line(repo, repair_bot, flags, said):
    ended = repair_bot("verify", "--repo", repo, *flags)
    assert (ended.status, ended.out, len(ended.err.splitlines())) == (2, "", 1)
    assert said in ended.err


def test_the_exit_status():
    statuses = {v: [exit_status(evidence(v), strict) for strict in (False, True)] for v in Verdict}
    assert statuses == {"sufficient": [0, 0], "needs follow-up": [0, 1], "insufficient": [1, 1]}


def test_the_text_says_each_thing_once_on_one_screen(capsys):
    first = Finding(check="a", level="doubt", path="a.py", line=3, text="It widens.", example=CLAIM)
    others = (Finding(check="a", level="doubt", text=f"Doubt {n}.") for n in range(40))
    other_call = Example(call="free(0)", before="returned 2", after="returns 1")
    cured = tuple(f"test_{n}" for n in range(90))
    show_evidence(evidence(findings=(first, *others), examples=(CLAIM, other_call), cured=cured))
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == [
        "Verdict  needs follow-up",
        "Doubts   a.py:3: It widens.",
        "           `claim(3, 3)` raised ValueError, now returns 3",
    ]
    assert lines[8:10] == [
        "More     35 more: --json lists every finding.",
        "Changes  `free(0)` returned 2, now returns 1",
    ]
    assert len(lines) == 14
