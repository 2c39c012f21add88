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

from workers.runner.execution.supervise import NotStarted, Supervisor, open_line
from workers.runner.folders import remove, tail_of
from workers.runner.gpus import Gpu
from workers.runner.options import Limits
from workers.runner.results.exits import Ending, Exit
from workers.runner.results.records import Records
from workers.runner.sandbox.interpreter import AGENT, Interpreter
from workers.runner.sandbox.sandbox import Cell, Sandbox
from workers.runner.sandbox.variables import base_variables

_OUTPUT_TAIL = 16_000
_LEAST_FREE_BYTES = 4 * 2**20
_FREED_BYTES = 2**30


class Server(Protocol):
    cell: Cell
    preload: dict[str, list[str]]
    """What to import before the fork, and the repository's own names, which never are."""

    def fork(self, line: socket.socket) -> None:
        """Have a new keeper answer on `line`."""


class Launch(NamedTuple):
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    timeout: float
    files: Mapping[str, Any] = {}
    """Orders for the agent, as JSON files by name."""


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
        self.scratch, self._limits, self._is_cancelled = scratch, limits, is_cancelled
        self._numbers = count()
        # bubblewrap dies with the *thread* that started it, so one thread starts them all.
        self._parent = ThreadPoolExecutor(1, "sandbox-parent")

    def close(self) -> None:
        self._parent.shutdown()

    @contextmanager
    def cell(self, tree: Path, gpus: Sequence[Gpu]) -> Iterator[Cell]:
        folder = self.scratch / f"run-{next(self._numbers)}"
        try:
            for name in ("trial/records", "tmp/home"):
                (folder / name).mkdir(parents=True)
            yield Cell(tree, folder, gpus)
        finally:
            remove(folder)

    def variables(self, cell: Cell) -> dict[str, str]:
        base = base_variables(self.interpreter, self.sandbox.view(cell), cell.gpus)
        return base | self.sandbox.openings.env

    def spawn(
        self, cell: Cell, entry: str, line: socket.socket, env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        """Start the agent's `keeper` or `server`, which answers on `line`."""
        flags = ["-S"] if entry == "keeper" else []
        program = [str(self.interpreter.executable), *flags, "-m", AGENT, entry, str(line.fileno())]
        with (cell.folder / "log").open("wb") as log:
            return self._parent.submit(
                subprocess.Popen[bytes],
                [*self.sandbox.command(cell, forks=entry == "server"), *program],
                cwd="/",
                env={**self.variables(cell), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[line.fileno()],
                start_new_session=True,
            ).result()

    def run(self, cell: Cell, launch: Launch, server: Server | None = None) -> Exit:
        trial, view = cell.folder / "trial", self.sandbox.view(cell)
        for name, content in launch.files.items():
            (trial / name).write_text(json.dumps(content))
        (trial / "turn").write_bytes(bytes(4))
        (trial / "output").touch()
        orders = {
            "argv": launch.argv,
            "cwd": os.path.normpath(view.root / launch.cwd),
            "env": {**self.variables(cell), **launch.env},
            "output": str(view.trial / "output"),
            "largest_file": int(self._limits.written),
            "confine": self.sandbox.confinement(cell, server.cell if server else None),
            "preload": server.preload if server else None,
        }
        started = time.monotonic()
        try:
            ending = self._follow(cell, orders, launch.timeout, server)
        except NotStarted as error:
            log = tail_of(cell.folder / "log", 500).strip()
            raise NotStarted(error if server else f"The sandbox failed: {log or error}") from None
        finally:
            output = tail_of(trial / "output", _OUTPUT_TAIL)
            self._check_disk(output)
        return Exit(ending, Records(trial / "records"), output, time.monotonic() - started)

    def _check_disk(self, output: str) -> None:
        """Whatever a run says on a full disk, it says nothing about the code."""
        message = os.strerror(errno.ENOSPC)
        # A test that ran out of space may have removed its files since.
        least = _FREED_BYTES if message in output else _LEAST_FREE_BYTES
        if shutil.disk_usage(self.scratch).free < least:
            raise OSError(errno.ENOSPC, message, str(self.scratch.parent))

    def _follow(
        self, cell: Cell, orders: Mapping[str, Any], timeout: float, server: Server | None
    ) -> Ending:
        ours, theirs = open_line()
        keeper = None
        try:
            with theirs:
                if server:
                    server.fork(theirs)
                else:
                    keeper = self.spawn(cell, "keeper", theirs, {})
            supervisor = Supervisor(ours, self._limits, self._is_cancelled)
            folders = (cell.folder, cell.tree, self.scratch / "caches")
            return supervisor.follow(orders, timeout, cell.folder / "trial/output", folders)
        finally:
            ours.close()
            if keeper:
                reap(keeper)


def reap(process: subprocess.Popen[bytes], patience: float = 5) -> None:
    """Wait for a process whose line is closed, which is its cue to go."""
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
