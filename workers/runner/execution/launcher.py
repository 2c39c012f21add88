"""Starts one process tree in the sandbox, cold or from a fork server, and waits for its end."""

import errno
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from workers.runner.execution.supervise import NotStarted, Supervisor, open_channel
from workers.runner.folders import tail_of
from workers.runner.gpus import Gpu
from workers.runner.options import Limits
from workers.runner.results.records import Ending, Exit, Records
from workers.runner.sandbox.interpreter import GUEST, Interpreter
from workers.runner.sandbox.sandbox import Sandbox, Workspace
from workers.runner.sandbox.variables import base_variables
from workers.scratch import remove

_OUTPUT_TAIL = 16_000
_LEAST_FREE_BYTES = 4 * 2**20
_FREED_BYTES = 2**30


class Forker(Protocol):
    workspace: Workspace
    preload: dict[str, list[str]]
    """What to import before the fork, and the repository's own names, which never are."""

    def fork(self, channel: socket.socket) -> None:
        """Have a new reaper answer on `channel`."""


class Launch(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    timeout: float
    files: Mapping[str, Any] = {}
    """Input for the guest, as JSON files by name."""


class Launcher:
    def __init__(
        self,
        scratch: Path,
        sandbox: Sandbox,
        interpreter: Interpreter,
        limits: Limits,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self.sandbox, self.interpreter = sandbox, interpreter
        self.scratch, self._limits, self.is_cancelled = scratch, limits, is_cancelled
        self._numbers = count()
        # bubblewrap dies with the *thread* that started it, so one thread starts them all.
        self._parent = ThreadPoolExecutor(1, "sandbox-parent")

    def close(self) -> None:
        self._parent.shutdown()

    @contextmanager
    def workspace(self, tree: Path, gpus: Sequence[Gpu]) -> Iterator[Workspace]:
        folder = self.scratch / f"run-{next(self._numbers)}"
        try:
            for name in ("trial/records", "tmp/home"):
                (folder / name).mkdir(parents=True)
            yield Workspace(tree, folder, gpus)
        finally:
            remove(folder)

    def variables(self, workspace: Workspace) -> dict[str, str]:
        base = base_variables(self.interpreter, self.sandbox.view(workspace), workspace.gpus)
        return base | self.sandbox.access.env

    def spawn(
        self, workspace: Workspace, entry: str, channel: socket.socket, env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        """Start the guest's `reaper` or `server`, which answers on `channel`."""
        flags = ["-S"] if entry == "reaper" else []
        python = str(self.interpreter.executable)
        program = [python, *flags, "-m", GUEST, entry, str(channel.fileno())]
        with (workspace.folder / "log").open("wb") as log:
            return self._parent.submit(
                subprocess.Popen[bytes],
                [*self.sandbox.command(workspace, forks=entry == "server"), *program],
                cwd="/",
                env={**self.variables(workspace), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[channel.fileno()],
                start_new_session=True,
            ).result()

    def run(self, workspace: Workspace, launch: Launch, server: Forker | None = None) -> Exit:
        trial, view = workspace.folder / "trial", self.sandbox.view(workspace)
        for name, content in launch.files.items():
            (trial / name).write_text(json.dumps(content))
        (trial / "test_number").write_bytes(bytes(8))
        (trial / "output").touch()
        spec = {
            "argv": launch.argv,
            "cwd": os.path.normpath(view.root / launch.cwd),
            "env": {**self.variables(workspace), **launch.env},
            "output": str(view.trial / "output"),
            "largest_file": int(self._limits.written),
            "confine": self.sandbox.confinement(workspace, server.workspace if server else None),
            "preload": server.preload if server else None,
        }
        started = time.monotonic()
        try:
            ending = self._follow(workspace, spec, launch.timeout, server)
        except NotStarted as error:
            log = tail_of(workspace.folder / "log", 500).strip()
            raise NotStarted(error if server else f"The sandbox failed: {log or error}") from None
        finally:
            output = tail_of(trial / "output", _OUTPUT_TAIL)
            self._check_disk(output)
        return Exit(ending, Records(trial / "records"), output, time.monotonic() - started)

    def _check_disk(self, output: str) -> None:
        """A run on a full disk says nothing about the code."""
        message = os.strerror(errno.ENOSPC)
        # A test that ran out of space may have removed its files since.
        least = _FREED_BYTES if message in output else _LEAST_FREE_BYTES
        if shutil.disk_usage(self.scratch).free < least:
            raise OSError(errno.ENOSPC, message, str(self.scratch.parent))

    def _follow(
        self, workspace: Workspace, spec: Mapping[str, Any], timeout: float, server: Forker | None
    ) -> Ending:
        ours, theirs = open_channel()
        reaper = None
        try:
            with theirs:
                if server:
                    server.fork(theirs)
                else:
                    reaper = self.spawn(workspace, "reaper", theirs, {})
            supervisor = Supervisor(ours, self._limits, self.is_cancelled)
            folders = (workspace.folder, workspace.tree, self.scratch / "caches")
            return supervisor.follow(spec, timeout, workspace.folder / "trial", folders)
        finally:
            ours.close()
            if reaper:
                reap(reaper)


def reap(process: subprocess.Popen[bytes], seconds: float = 5) -> None:
    """Wait for a process whose channel is closed, which tells it to exit."""
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
