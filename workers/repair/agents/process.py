"""Runs the operator's command: with few variables, within limits, and leaving no process."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import ByteSize

import workers
from workers.repair.agents.assignment import Ended
from workers.runner.execution.launcher import reap
from workers.runner.execution.supervise import NotStarted, Supervisor, open_channel
from workers.runner.results.records import Ending
from workers.runner.sandbox.hiding import hiding
from workers.trials.harness import Harness

MOST_OUTPUT = 16 << 20
_PACKAGES = Path(workers.__file__).parents[1]


def run_command(
    harness: Harness, folder: Path, clone: Path, seconds: float, is_cancelled: Callable[[], bool]
) -> Ending:
    """It reads `folder/brief`, writes `folder/output`, and finds `folder/bin` first on its path."""
    host, output = harness.host, folder / "output"
    limits = host.machine.limits.model_copy(update={"output": ByteSize(MOST_OUTPUT)})
    shell = ["/bin/sh", "-c", 'exec /bin/sh -c "$1" < "$2"', "sh", host.agent.command]
    named = {name: os.environ[name] for name in host.agent.pass_env if name in os.environ}
    env = {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp"), "LANG": "C.UTF-8", **named}
    spec = {
        "argv": [*shell, str(folder / "brief")],
        "cwd": str(clone),
        "env": env | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"},
        "output": str(output),
        "largest_file": int(limits.written),
        "confine": None,
    }
    output.write_bytes(b"")
    is_sandboxed = harness.runner.environment.sandbox == "bubblewrap"
    hidden = (harness.repository.path, host.home, *host.private)
    ours, theirs = open_channel()
    with ours, theirs:
        program = [
            sys.executable,
            "-S",
            "-m",
            "workers.runner.guest",
            "reaper",
            str(theirs.fileno()),
        ]
        reaper = subprocess.Popen(
            [*(_hiding(hidden, folder) if is_sandboxed else ()), *program],
            cwd="/",
            env={"PYTHONPATH": str(_PACKAGES), "PATH": os.environ.get("PATH", os.defpath)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        try:
            ending = Supervisor(ours, limits, is_cancelled).follow(spec, seconds, output, [folder])
        except NotStarted as error:
            raise Ended(f"it could not be started: {error}") from None
        finally:
            reap(reaper)
    # A fast writer can end between two looks at its output.
    is_too_long = output.exists() and output.lstat().st_size > MOST_OUTPUT
    return ending._replace(status=None, exceeded="output") if is_too_long else ending


def _hiding(paths: Iterable[Path], folder: Path) -> list[str]:
    """The machine as it is, less `paths`."""
    hidden = [path.resolve() for path in paths]
    words: list[str | Path] = [*hiding(hidden)]
    # The bot may be installed in the checkout's `.venv`, and the agent beside it.
    for path in (Path(sys.prefix).resolve(), _PACKAGES.resolve() / "workers"):
        if any(map(path.is_relative_to, hidden)):
            words += ["--ro-bind", path, path]
    return list(map(str, [*words, "--bind", folder, folder, "--"]))
