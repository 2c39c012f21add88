"""The repair's side: a `Fixer` that stands for a plug-in in a child process."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import EntryPoint

from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.problem import Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from workers.repair.plugins.wire import QUESTIONS, Answer, Saying, Task, adapter

_INHERITED = ("PATH", "PYTHONPATH", "HOME", "LANG", "TMPDIR")


class PluginFailed(Exception):
    """The plug-in crashed, or used up its time."""


class Plugin:
    def __init__(self, entry: EntryPoint, seconds: float) -> None:
        """`seconds` is the plug-in's own time for the whole repair, its questions aside."""
        self.name = entry.name
        self._target = entry.value
        self._allowed = self._left = seconds
        with self._child() as child:
            self.kind = self._hear(child).kind or Kind.GUESS

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        with self._child() as child:
            self._hear(child)
            reply: Frozen = Task(
                problem=problem,
                paths=tuple(source.paths),
                tests=frozenset(filter(source.is_test, source.paths)),
            )
            while (saying := self._hear(child, reply)).what != "end":
                reply = Answer()
                if saying.proposal:
                    yield saying.proposal
                elif saying.what == "read":
                    reply = Answer(data=source.read(saying.text))
                elif saying.text in QUESTIONS:
                    reply = _answer(saying, lab)

    @contextmanager
    def _child(self) -> Iterator[subprocess.Popen[str]]:
        # -P: the repository in the working directory may have a `workers` package of its own.
        module = ("-P", "-X", "utf8", "-m", "workers.repair.plugins.child")
        with subprocess.Popen(
            [sys.executable, *module, self.name, self._target],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            start_new_session=True,
        ) as child:
            try:
                yield child
            finally:
                _kill(child)

    def _hear(self, child: subprocess.Popen[str], reply: Frozen | None = None) -> Saying:
        assert child.stdin and child.stdout
        start, alarm = time.monotonic(), threading.Timer(self._left, _kill, [child])
        alarm.start()
        try:
            if reply:
                print(reply.model_dump_json(), file=child.stdin, flush=True)
            line = child.stdout.readline()
        except BrokenPipeError:
            line = ""
        finally:
            alarm.cancel()
            self._left -= time.monotonic() - start
        if not line:
            hung = f"it gave no answer in {self._allowed:.0f} s"
            raise PluginFailed(hung if self._left <= 0 else "its process ended")
        saying = Saying.model_validate_json(line)
        if saying.what == "crash":
            raise PluginFailed(saying.text)
        return saying


def _answer(saying: Saying, lab: Lab) -> Answer:
    question = saying.text
    arguments = {n: adapter(question, n).validate_python(v) for n, v in saying.arguments.items()}
    value = getattr(lab, question)(**arguments)
    return Answer(value=adapter(question, "return").dump_python(value, mode="json"))


def _kill(child: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
