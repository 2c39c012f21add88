"""Keeps replayed calls from hanging, crashing or changing the test that they interrupt."""

from __future__ import annotations

import json
import os
import resource
import select
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Callable

Job = Callable[[], dict[str, Any]]

_CPU_SECONDS, _WAIT_SECONDS, _MOST_DEATHS, _MORE_MEMORY = 0.5, 4, 2, 2**31
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_OUTSIDE = (
    *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.link", "os.symlink", "os.truncate"),
    *("os.chmod", "os.chown", "os.utime", "os.kill", "os.system", "os.exec", "os.fork"),
    *("os.posix_spawn", "subprocess.", "shutil.", "sqlite3.connect"),
    *("socket.connect", "socket.bind", "socket.send", "socket.getaddr", "socket.gethostby"),
)
_refusals: list[list[str]] = []
"""While a call runs, one list: why it was stopped."""


class Stopped(BaseException):
    pass


def _stop(reason: str) -> None:
    _refusals[-1].append(reason)  # The code may swallow the exception.
    raise Stopped


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not _refusals:
        return
    # The runner notes each import in a file of events.
    writes = event == "open" and args[2] & _WRITES and not str(args[0]).endswith(".events")
    if writes or event.startswith(_OUTSIDE):
        _stop("it writes files, starts a process or uses the network")


sys.addaudithook(_audit)


@contextmanager
def _time_limit() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Processor time, so that a busy machine does not change the outcome.
    handler = signal.signal(signal.SIGPROF, lambda *_: _stop("it takes too long"))
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS, _CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)


def _guarded(job: Job) -> dict[str, Any]:
    reasons: list[str] = []
    _refusals.append(reasons)
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with _time_limit():
            outcome = job()
    except BaseException as error:
        reasons.append(f"its values cannot be copied or read ({type(error).__name__})")
    finally:
        _refusals.pop()
        sys.dont_write_bytecode = writes_bytecode
    return {"skipped": reasons[0]} if reasons else outcome


def run_apart(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """Each job's outcome: from a fork, except with CUDA, which a fork cannot use."""
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized():
        return [_on_the_gpu(cuda, job) for job in jobs]
    outcomes: list[dict[str, Any]] = []
    for _ in range(_MOST_DEATHS):
        outcomes += _in_a_fork(jobs[len(outcomes) :])
        if len(outcomes) < len(jobs):
            outcomes.append({"skipped": "it hangs or ends the process"})
        if len(outcomes) == len(jobs):
            break
    return outcomes + [{"skipped": "other calls hung or crashed"}] * (len(jobs) - len(outcomes))


def _on_the_gpu(cuda: Any, job: Job) -> dict[str, Any]:
    """After a kernel's fault every call in the process fails, whatever its code."""
    try:
        cuda.synchronize()
        outcome = _guarded(job)
        cuda.synchronize()
    except RuntimeError:
        return {"skipped": "a varied call broke the GPU's context"}
    return outcome


def _in_a_fork(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            _detach(writer)
            with open(writer, "w", buffering=1) as pipe:
                for job in jobs:
                    pipe.write(json.dumps(_guarded(job)) + "\n")
        finally:
            os._exit(0)
    os.close(writer)
    data = b""
    try:
        while select.select([reader], [], [], _WAIT_SECONDS)[0] and (
            more := os.read(reader, 2**16)
        ):
            data += more
    finally:
        os.close(reader)
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    return [json.loads(line) for line in data.split(b"\n")[:-1]]


def _detach(keep: int) -> None:
    """Let go of the files and sockets that the fork shares with the test, and cap its memory."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor not in (keep, nothing):
            os.dup2(nothing, descriptor)
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        most = int(sizes.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # OpenMP's threads are not forked, and it would wait for them.
