"""Records the repository's executed lines and caught exceptions, and fires the probes."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from traceback import walk_tb
from types import CodeType, FrameType
from typing import Any, Callable

from . import compilers, raised
from .probes import ProbeRunner
from .record import Recorder

Trace = Callable[[FrameType, str, Any], Any]

_CONTROL_FLOW = (StopIteration, StopAsyncIteration, GeneratorExit, SystemExit)
_MOST_EXCEPTIONS, _MOST_FROM_A_LINE = 60, 3
_FEW_TESTS = 20


class Tracer:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        spec = recorder.spec
        self.probes = [ProbeRunner(n, each, recorder) for n, each in enumerate(spec["probes"])]
        self._traces_lines: bool = spec["trace"]
        self._only = frozenset(spec["trace_paths"])
        self._test_number = -1
        self.last_line: tuple[str, int, str] | None = None
        self._seen: dict[str, set[int]] = {}
        self._exceptions: Counter[tuple[CodeType, int]] = Counter()
        self._by_code: dict[tuple[str, CodeType], Trace | None] = {}
        self._on_call = self._dispatcher()
        self._installs = 0
        self._unwritten: list[str] = []

    def install(self) -> None:
        """Also called before each test, as a recursion error or a debugger switches it off."""
        self._installs += 1
        if self._traces_lines or self.probes:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def flush(self) -> None:
        for probe in self.probes:
            probe.flush()
        self._write_lines()

    def _note_line(self, path: str, line: int) -> None:
        """At once, as the test may crash. In a long run that is most of the cost, so by test."""
        self._unwritten.append(f"{self._recorder.test_number} {line} {path}")
        if self._installs <= _FEW_TESTS:
            self._write_lines()

    def _write_lines(self) -> None:
        lines, self._unwritten = self._unwritten, []
        if lines:
            self._recorder.append("lines", "\n".join(lines))

    def _dispatcher(self) -> Trace:
        ignored: set[str] = set()

        def on_call(frame: FrameType, event: str, arg: Any) -> Any:
            # Every call in the process passes here, so those outside cost one look-up.
            filename = frame.f_code.co_filename
            if filename in ignored:
                return None
            path = self._recorder.relative(filename)
            if path is None and self._traces_lines and compilers.is_entry(filename):
                for code in compilers.handed_over(frame):
                    self._count_as_run(code)
                return None
            if path is None or not self._is_wanted(path):
                ignored.add(filename)
                return None
            return self._enter(frame, path)

        return on_call

    def _records(self, path: str) -> bool:
        return self._traces_lines and (not self._only or path in self._only)

    def _is_wanted(self, path: str) -> bool:
        return self._records(path) or any(probe.path == path for probe in self.probes)

    def _follow_test(self) -> None:
        if self._recorder.test_number != self._test_number:
            self._test_number = self._recorder.test_number
            self._exceptions.clear()
            for lines in self._seen.values():
                lines.clear()

    def _count_as_run(self, code: CodeType) -> None:
        """Compiled code gives no events, so all its lines count."""
        path = self._recorder.relative(code.co_filename)
        if path and self._records(path):
            self._follow_test()
            seen = self._seen.setdefault(path, set())
            for line in compilers.lines_of(code) - seen:
                seen.add(line)
                self._note_line(path, line)

    def _enter(self, frame: FrameType, path: str) -> Any:
        self._follow_test()
        key = (path, frame.f_code)
        if key not in self._by_code:
            self._by_code[key] = self._local_trace(path, frame.f_code)
        trace = self._by_code[key]
        return trace and trace(frame, "call", None)

    def _local_trace(self, path: str, code: CodeType) -> Trace | None:
        probes = [probe for probe in self.probes if probe.path == path and probe.belongs_to(code)]
        records = self._records(path)
        seen = self._seen.setdefault(path, set())

        def trace(frame: FrameType, event: str, arg: Any) -> Trace:
            line = frame.f_lineno
            if event == "line":
                self.last_line = (path, line, code.co_name)
            if records and event == "line" and line not in seen:
                seen.add(line)
                self._note_line(path, line)
            elif records and event == "exception":
                self._on_exception(frame, arg[1], arg[2])
            for probe in probes:
                if probe.when == event and (event != "line" or probe.line == line):
                    probe.fire(frame, arg)
            return trace

        return trace if records or probes else None

    def _on_exception(self, frame: FrameType, error: BaseException, traceback: Any) -> None:
        """Record an exception in the first recorded frame that it reaches."""
        place = (frame.f_code, frame.f_lineno)
        if (
            isinstance(error, (*_CONTROL_FLOW, RecursionError))
            or self._exceptions[place] >= _MOST_FROM_A_LINE
            or len(self._exceptions) >= _MOST_EXCEPTIONS
        ):
            return
        below = list(walk_tb(traceback))[1:]
        paths = (self._recorder.relative(inner.f_code.co_filename) for inner, _ in below)
        if not any(path and self._records(path) for path in paths):
            self._exceptions[place] += 1
            stack = [*raised.callers(frame), *below]
            self._recorder.emit("exception", raised=raised.describe(error, stack, self._recorder))
