"""The parent of one run. When the run ends or the runner disconnects, it kills all descendants.

It reads the run's spec from its socket, and answers with its pid and then the exit status.
"""

from __future__ import annotations

import glob
import json
import os
import resource
import select
import signal
import socket
from contextlib import suppress
from typing import Any, Callable, NoReturn

from . import confine

Spec = dict[str, Any]


def main(descriptor: str) -> None:
    channel = socket.socket(fileno=int(descriptor))
    run_and_reap(channel, receive(channel), execute)


def receive(channel: socket.socket) -> Spec:
    with channel.makefile("rb") as incoming:
        spec: Spec = json.loads(incoming.readline())
    return spec


def execute(spec: Spec) -> NoReturn:
    os.execvpe(spec["argv"][0], spec["argv"], spec["env"])


def run_and_reap(channel: socket.socket, spec: Spec, work: Callable[[Spec], NoReturn]) -> NoReturn:
    try:
        if spec["confine"]:
            confine.enter(spec["confine"])
        confine.adopt_orphans()
        confine.set_inspectable(False)
        send(channel, pid=os.getpid())
        child = os.fork()
    except OSError as error:
        send(channel, error=str(error))
        os._exit(1)
    if child == 0:
        channel.close()
        _start_run(spec, work)
    status = _wait(child, channel)
    _end_descendants(child)
    send(channel, status=status)
    os._exit(0)


def send(channel: socket.socket, **fields: object) -> None:
    with suppress(OSError):
        channel.sendall(json.dumps(fields).encode() + b"\n")


def _start_run(spec: Spec, work: Callable[[Spec], NoReturn]) -> NoReturn:
    try:
        os.setsid()
        confine.set_inspectable(True)
        output = os.open(spec["output"], os.O_WRONLY | os.O_APPEND)
        nothing = os.open(os.devnull, os.O_RDONLY)
        for source, target in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        os.close(output)
        os.close(nothing)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # The worker's own limit is lower still.
            resource.setrlimit(resource.RLIMIT_FSIZE, (spec["largest_file"],) * 2)
        os.chdir(spec["cwd"])
        work(spec)
    except BaseException as error:
        os.write(2, f"The run could not start: {error!r}\n".encode())
    os._exit(127)


def _wait(child: int, channel: socket.socket) -> int | None:
    """The child's exit status, negative for a signal; None if the runner disconnected first."""
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    events = select.poll()  # `select` cannot take the high numbers that a busy worker passes.
    events.register(channel, select.POLLIN)
    events.register(woken, select.POLLIN)
    try:
        while True:
            ended, status = os.waitpid(-1, os.WNOHANG)
            if ended == child:
                return os.waitstatus_to_exitcode(status)
            if not ended:
                if channel.fileno() in dict(events.poll()):
                    return None
                woken.recv(4096)
    finally:
        signal.set_wakeup_fd(-1)  # Children that end later must not write to the closed socket.


def _end_descendants(child: int) -> None:
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            # Orphans come to this process, new sessions included. -1 is all of its namespace.
            for pid in [-1] if os.getpid() == 1 else _children():
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()


def _children() -> list[int]:
    children = []
    for name in glob.glob("/proc/[0-9]*/stat"):
        with suppress(OSError), open(name, "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(name.split("/")[2]))
    return children
