"""What the benchmarks share: repositories, the bot's processes and a clock."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar

BOT = (sys.executable, "-m", "bot")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def git(repo: Path, *args: str) -> str:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    # The user's own git settings could sign the commits, or run hooks on them.
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(["git", *identity, *args], cwd=repo, env=env, text=True).strip()


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def make_repo(folder: Path, files: Mapping[str, str] | None = None) -> None:
    """Make a repository of one commit from `files` and whatever else the folder holds."""
    write_files(folder, files or {})
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--message", "Start")


def timed(
    action: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> tuple[float, Result]:
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = action(*args, **kwargs)
    return time.perf_counter() - start, result


def bot_variables(home: Path, **settings: str) -> dict[str, str]:
    """The environment, with these settings of the bot in place of the user's own."""
    others = {name: value for name, value in os.environ.items() if "REPAIR_BOT_" not in name}
    given = {"home": str(home), **settings}
    return others | {f"REPAIR_BOT_{name.upper()}": value for name, value in given.items()}


@contextmanager
def serving(home: Path, **settings: str) -> Iterator[int]:
    """The port of a `repair-bot serve` on loopback."""
    log, env = home / "serve.log", bot_variables(home, **settings)
    command = [*BOT, "serve", "--port", "0"]
    with log.open("w") as output, subprocess.Popen(command, env=env, stderr=output) as server:
        try:
            while not (address := re.search(r"127\.0\.0\.1:(\d+)", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield int(address[1])
        finally:
            # Not a clean stop: what was answered must be stored already.
            server.kill()
