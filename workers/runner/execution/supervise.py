"""Follows one run through its reaper, and stops it when it passes a limit."""

import json
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from workers.host import Cancelled
from workers.runner.folders import open_regular, size_of
from workers.runner.options import Limits
from workers.runner.results.records import Ending

_POLL_SECONDS = 0.1
_STACK_SECONDS = 0.5
_REAPER_SECONDS = 20
_START_SECONDS = 900
_CREDENTIALS = struct.Struct("3i")
_RUNNING_TEST = struct.Struct("2I")


class NotStarted(OSError):
    """The reaper could not set the run up."""


def open_channel() -> tuple[socket.socket, socket.socket]:
    """The runner's and the reaper's ends of a channel."""
    ours, theirs = socket.socketpair()
    if sys.platform == "linux":  # The kernel then gives the reaper's pid in our namespace.
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    return ours, theirs


class Supervisor:
    def __init__(
        self, channel: socket.socket, limits: Limits, is_cancelled: Callable[[], bool]
    ) -> None:
        self._channel, self._limits, self._is_cancelled = channel, limits, is_cancelled
        self._memory = limits.memory or psutil.virtual_memory().total * 0.8
        self._received: dict[str, Any] = {}
        self._unread = b""
        self._reaper: psutil.Process | None = None
        self._peak_memory = 0
        self._next_disk_check = 0.0
        self._test_number, self._test_start = 0, 0.0

    def follow(
        self, spec: Mapping[str, Any], timeout: float, trial: Path, folders: Sequence[Path]
    ) -> Ending:
        """Send the reaper the run's spec, and wait. On return, no process of the run is left."""
        try:
            with suppress(ConnectionError):
                self._channel.sendall(json.dumps(spec).encode() + b"\n")
            self._channel.settimeout(_POLL_SECONDS)
            exceeded = self._watch(timeout, trial, folders)
            if exceeded in ("time", "hang"):
                self._ask_for_stacks()
        finally:
            self._stop()
        if "pid" not in self._received or "error" in self._received:
            raise NotStarted(self._received.get("error", "the process that starts runs is gone"))
        status = None if exceeded else self._received.get("status", -signal.SIGKILL)
        return Ending(status, exceeded, self._peak_memory)

    def _watch(self, timeout: float, trial: Path, folders: Sequence[Path]) -> str | None:
        started, allowance = time.monotonic(), None
        while self._listen() and "status" not in self._received:
            if self._is_cancelled():
                raise Cancelled
            now = time.monotonic()
            if "pid" in self._received and allowance is None:
                # Time spent waiting for a server's imports is not the run's.
                started, allowance = now, timeout
                self._next_disk_check = now + 1
            elif allowance is not None and now - started > allowance:
                return "time"
            elif allowance is None and now - started > _START_SECONDS:
                break
            elif self._hangs(trial / "test_number", now):
                return "hang"
            elif exceeded := self._over_limit(trial / "output", folders):
                return exceeded
        return None

    def _hangs(self, file: Path, now: float) -> bool:
        """Whether the running test has passed the limit that the guest wrote beside its number."""
        with open_regular(file) as stream:
            data = stream.read(_RUNNING_TEST.size).ljust(_RUNNING_TEST.size, b"\0")
        number, limit = _RUNNING_TEST.unpack(data)
        if number != self._test_number:
            self._test_number, self._test_start = number, now
        return bool(0 < limit < now - self._test_start)

    def _listen(self) -> bool:
        """Read the reaper's messages. False once it is gone."""
        try:
            data, extras, _, _ = self._channel.recvmsg(4096, socket.CMSG_SPACE(_CREDENTIALS.size))
        except TimeoutError:
            return True
        except ConnectionError:
            return False
        *lines, self._unread = (self._unread + data).split(b"\n")
        for fields in map(json.loads, lines):
            self._received |= fields
            if "pid" in fields:
                pid = _CREDENTIALS.unpack(extras[0][2])[0] if extras else fields["pid"]
                with suppress(psutil.Error):
                    reaper = psutil.Process(pid)
                    self._reaper = reaper if psutil.Process() in reaper.parents() else None
        return bool(data)

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._reaper.children(recursive=True) if self._reaper else []
        return []

    def _over_limit(self, output: Path, folders: Sequence[Path]) -> str | None:
        processes = self._processes()
        if len(processes) > self._limits.processes:
            return "processes"
        memory = _total(processes, lambda process: process.memory_info().rss)
        if memory > self._memory:  # Forks share pages; counting each once is slow.
            memory = _total(processes, _own_memory)
        self._peak_memory = max(self._peak_memory, memory)
        if memory > self._memory:
            return "memory"
        with suppress(OSError):
            if output.lstat().st_size > self._limits.output:
                return "output"
        if self._reaper and (now := time.monotonic()) > self._next_disk_check:
            written = sum(map(size_of, folders))
            self._next_disk_check = now + max(1, 20 * (time.monotonic() - now))
            if written > self._limits.written:
                return "written"
        return None

    def _ask_for_stacks(self) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.send_signal(signal.SIGURG)
        time.sleep(_STACK_SECONDS)

    def _stop(self) -> None:
        # Where a reaper cannot adopt orphans, only this list reaches those in other sessions.
        strays = [] if "status" in self._received else self._processes()
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _REAPER_SECONDS
        waits = "pid" in self._received
        while waits and "status" not in self._received and time.monotonic() < deadline:
            waits = self._listen()
        if self._reaper and "status" not in self._received:
            strays.append(self._reaper)
        for process in strays:
            with suppress(psutil.Error):
                process.kill()
        self._channel.close()


def _own_memory(process: psutil.Process) -> int:
    memory = process.memory_full_info()
    return int(getattr(memory, "pss", memory.uss))


def _total(processes: Sequence[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total
