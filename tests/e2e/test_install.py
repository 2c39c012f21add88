"""A newcomer's install, outside the checkout and without torch. It needs the package index."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import requests

from tests.bot.cli.test_fix import FILES, TEST
from tests.fixtures.servers import free_port
from tests.repos import git, make_repo
from tests.waiting import wait_for

ROOT = Path(__file__).parents[2]


def install(form, folder):
    """Of the last commit, so that no untracked file can stand in for one that is missing."""
    git(folder, "clone", str(ROOT), "source")
    target = f"git+{(folder / 'source').as_uri()}"
    if form == "wheel":
        subprocess.run([sys.executable, "-m", "build"], cwd=folder / "source", check=True)
        (target,) = folder.glob("source/dist/*.whl")
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", "--quiet"]
    subprocess.run([*pip, "--constraint", ROOT / "requirements.lock", target], check=True)
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode
    return python.with_name("repair-bot")


def page(url):
    try:
        return requests.get(url, timeout=10)
    except requests.ConnectionError:
        return None


@pytest.mark.full
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_fix_and_serve_work_from_an_install(form, tmp_path):
    command = install(form, tmp_path)
    typed = {marker.parent.name for marker in tmp_path.glob("env/lib/*/site-packages/*/py.typed")}
    assert {"bot", "fixers", "templates", "workers"} <= typed
    settings = {".repair-bot.toml": "preset = 'tensorrt_llm'\n[waivers]\nfile = 'waives.txt'"}
    repo = make_repo(tmp_path / "repo", FILES | settings | {"waives.txt": ""})

    def run(*arguments):
        done = subprocess.run([command, *arguments, "--json"], cwd=repo, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    assert [fixer for fixer in run("fixers") if fixer["error"]] == []
    assert run("fix", TEST, "--python", sys.executable)["outcome"] == "fixed"
    run("submit", TEST, "--python", sys.executable)
    port = free_port()
    with subprocess.Popen([command, "serve", "--port", str(port)], cwd=tmp_path) as server:
        try:
            wait_for(lambda: page(f"http://127.0.0.1:{port}/healthz"))
            assert "test_a_dict_is_a_cart" in page(f"http://127.0.0.1:{port}/").text
        finally:
            server.terminate()
