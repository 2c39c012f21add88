"""`repair-bot serve --all`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bot.settings.service import load_settings
from bot.supervisor.roles import roles
from fixers.errors import BadInput
from tests.bot.triage.test_workflows import JUNIT
from tests.fixtures.servers import free_port
from tests.forges.bugs import FILES
from tests.forges.service import API_TOKEN
from tests.tools import program
from tests.waiting import wait_for

TOKEN = "the-write-token"
SUPERVISE = """
import os, sys
from bot.logs import configure_logs
from bot.supervisor.roles import Role
from bot.supervisor.supervise import supervise
configure_logs()
sys.exit(supervise([Role(line, ["sh", "-c", line], dict(os.environ)) for line in sys.argv[1:]]))
"""


def started(log):
    """The name and process id of each child that the log says was started."""
    lines = (json.loads(line) for line in log.splitlines() if '"process started"' in line)
    return [(line["process"], line["pid"]) for line in lines]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_secret_goes_to_one_child(monkeypatch):
    secrets = {"REPAIR_BOT_TOKEN": TOKEN, "repair_bot_tracker_token": "the-tracker-token"}
    secrets |= {"GH_TOKEN": "my-own-token", "REMOTE": f"https://x:{TOKEN}@example.com"}
    for name, value in (secrets | {"REPAIR_BOT_API_TOKEN": API_TOKEN}).items():
        monkeypatch.setenv(name, value)
    children = roles(load_settings(), "127.0.0.1", 0)
    for value in secrets.values():
        assert [role.name for role in children if value in role.env.values()] == ["forge worker"]
    assert [role.name for role in children if API_TOKEN in role.env.values()] == ["web"]
    monkeypatch.setenv("REPAIR_BOT_MACHINE_READ_TOKEN", TOKEN)
    with pytest.raises(BadInput, match="the runner would get the write token"):
        roles(load_settings(), "127.0.0.1", 0)


def test_the_runner_reads_neither_the_tokens_file_nor_its_parents_variables(tmp_path, monkeypatch):
    program("bwrap", "apt-get install bubblewrap")
    (file := tmp_path / "token").write_text(TOKEN)
    monkeypatch.setenv("REPAIR_BOT_TOKEN_FILE", str(file))
    runner = next(role for role in roles(load_settings(), "127.0.0.1", 0) if role.name == "runner")
    prefix = runner.command[: runner.command.index(sys.executable)]
    cat = ["cat", file, f"/proc/{os.getpid()}/environ", __file__]
    free, confined = (subprocess.run([*p, *cat], capture_output=True).stdout for p in ([], prefix))
    assert free.startswith(TOKEN.encode()) and b"PATH=" in free
    assert confined == Path(__file__).read_bytes()


def test_a_missing_token_stops_it_before_anything_starts(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_FORGE_REPOSITORIES", "acme/shop")
    with pytest.raises(BadInput, match="set REPAIR_BOT_TOKEN"):
        roles(load_settings(), "127.0.0.1", 0)


@pytest.mark.parametrize(("status", "starts", "ended"), [(9, 3, 1), (2, 1, 2)])
def test_a_child_that_cannot_go_on_stops_the_others(status, starts, ended):
    command = [sys.executable, "-c", SUPERVISE, "cat", f"exit {status}"]
    done = subprocess.run(command, capture_output=True, text=True)
    children = started(done.stderr)
    assert [name for name, _ in children] == ["cat", *[f"exit {status}"] * starts]
    assert (done.returncode, is_gone(children[0][1])) == (ended, True)
    assert "cannot go on" in done.stderr


@pytest.mark.full
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_report_from_ci_becomes_a_pull_request(on_github, spawn, tmp_path, ending):
    repo, port = on_github(FILES), free_port()
    (file := tmp_path / "token").write_text(repo.token)
    env = os.environ | repo.environment() | {"REPAIR_BOT_TOKEN_FILE": str(file)}
    env |= {"REPAIR_BOT_API_TOKEN": API_TOKEN, "REPAIR_BOT_MACHINE_PYTHON": sys.executable}
    parent = spawn("bot", "serve", "--all", "--port", port, env=env)
    wait_for(lambda: len(started(parent.log.read_text())) == 4)
    os.kill(dict(started(parent.log.read_text()))["beat"], 9)
    wait_for(lambda: "serving" in parent.log.read_text(), 300)
    assert [name for name, _ in started(parent.log.read_text())].count("beat") == 2

    # The line that the docs give for Jenkins and GitLab.
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text()
    [line] = re.findall(r"(?m)^curl .*", page)
    (tmp_path / "junit.xml").write_text(JUNIT)
    env["BOT_URL"] = f"http://127.0.0.1:{port}"
    subprocess.run(line, shell=True, cwd=tmp_path, env=env, check=True)
    wait_for(lambda: "pulls/create" in repo.github.calls and repo.pulls(), 400)
    assert "bubblewrap" in repo.pulls()[0]["body"]

    family = [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
    getattr(parent, ending)()
    assert parent.wait() == {"kill": -9, "terminate": 0}[ending]
    wait_for(lambda: all(map(is_gone, family)))
    assert parent.log.read_text().count("worker stopped") == 2
    assert repo.token not in parent.log.read_text()
