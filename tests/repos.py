"""Builds small real git repositories for tests."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from workers.runner.options import RunnerOptions
from workers.runner.trial import Project


def git(repo, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", *identity, *args], cwd=repo, capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit(repo, files, subject="Change files"):
    """Write `files` (text is dedented, None deletes), commit them and return the commit's id."""
    for name, content in files.items():
        path = Path(repo, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(dedent(content).removeprefix("\n"), encoding="utf-8")
    git(repo, "add", "--all")
    git(repo, "commit", "--allow-empty", "--message", subject)
    return git(repo, "rev-parse", "HEAD")


def make_repo(path, files):
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "--initial-branch=main")
    commit(path, files, "First commit")
    return path


def project(repo, **fields):
    # This environment's pytest plugins would double the cost of every small run.
    lean = RunnerOptions(env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return Project(repo=str(repo), python=sys.executable, **{"options": lean, **fields})
