"""One runner serves most tests: each hands its files in as changes to an almost empty commit.

Set `RUNNER_TEST_PYTHON` to try the runner on another Python or pytest.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from textwrap import dedent

import pytest

from tests.repos import make_repo
from tests.tools import absent
from workers.git import changes_of
from workers.host import Host
from workers.runner.options import MachineOptions, RunnerOptions
from workers.runner.runner import Runner
from workers.runner.sandbox.levels import best_level
from workers.runner.trial import Project, Trial

PYTHON = os.environ.get("RUNNER_TEST_PYTHON", sys.executable)


def trial(files=None, *tests, **fields):
    texts = {path: dedent(text).removeprefix("\n") for path, text in (files or {}).items()}
    changes = changes_of({path: text.encode() for path, text in texts.items()})
    return Trial(**{"commit": "HEAD", "changes": changes, "tests": tests, **fields})


def run_in(runner, files=None, *tests, **fields):
    return runner.run(trial(files, *tests, **fields)).runs[0]


def statuses(run):
    return {result.test: result.status for result in run.results}


def assert_passed(run):
    assert run.passed and not run.obstacle, run.obstacle or run.output


def need_bubblewrap():
    if best_level() != "bubblewrap":
        absent("bubblewrap", "apt-get install bubblewrap")


@pytest.fixture(scope="package")
def runner(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("shared") / "dépôt one", {"README": "Empty\n"})
    with Runner(Project(repo=str(repo), python=PYTHON), Host(MachineOptions(gpus=()))) as shared:
        yield shared


@pytest.fixture
def run(runner):
    return lambda *args, **fields: run_in(runner, *args, **fields)


@pytest.fixture
def open_runner(tmp_path):
    """Opens a runner of the test's own, on `repo` or on a new one with `files`."""

    def open_one(files=None, *, repo=None, python=PYTHON, machine=None, host=None, **options):
        repo = repo or make_repo(tmp_path / "repo", files or {"README": "Empty\n"})
        project = Project(repo=str(repo), python=python, options=RunnerOptions(**options))
        settings = MachineOptions(**{"cache": tmp_path / "cache", "gpus": (), **(machine or {})})
        return stack.enter_context(Runner(project, Host(machine=settings, **(host or {}))))

    with ExitStack() as stack:
        yield open_one


@pytest.fixture
def make_venv():
    """Makes an environment that borrows the tests' pytest. Returns its python and packages."""

    def make(folder):
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", folder], check=True)
        packages = next(folder.glob("lib/*/site-packages"))
        where = "import os, pytest; print(os.path.dirname(pytest.__path__[0]))"
        (packages / "borrowed.pth").write_bytes(subprocess.check_output([PYTHON, "-c", where]))
        return str(folder / "bin/python"), packages

    return make
