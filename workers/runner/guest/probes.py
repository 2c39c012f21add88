"""Runs a fixer's code at a place in the repository, and records what it returns."""

from __future__ import annotations

import dis
import json
import time
from collections import deque
from types import CodeType, FrameType
from typing import Any

from . import raised
from .record import Recorder

_FLUSH_SECONDS = 0.5


class ProbeRunner:
    def __init__(self, number: int, fields: dict[str, Any], recorder: Recorder) -> None:
        self.path: str = fields["path"]
        self.line: int = fields["line"]
        self.when: str = fields["when"]
        self._number, self._code, self._limit = number, fields["code"], fields["limit"]
        self._recorder = recorder
        self._names: dict[str, Any] = {
            "__name__": "probe",
            "record": self._record,
            "relative": recorder.relative,
        }
        self._waiting: deque[dict[str, Any]] = deque(maxlen=self._limit)
        self._test_number, self._count, self._flushed = 0, 0, 0.0

    def belongs_to(self, code: CodeType) -> bool:
        if self.when == "line":
            return self.line in _lines(code)
        inner = (const for const in _nested(code) if not const.co_name.startswith("<"))
        is_function = code.co_name == "<module>" or not code.co_name.startswith("<")
        return (
            is_function and _holds(code, self.line) and not any(_holds(c, self.line) for c in inner)
        )

    def fire(self, frame: FrameType, arg: object) -> None:
        observation = self._observe(frame, arg)
        if observation is None:
            return
        recorder = self._recorder
        if recorder.test_number != self._test_number:
            self.flush()
            self._test_number, self._count = recorder.test_number, 0
        stack = [
            raised.frame_at(caller, line, recorder)
            for caller, line in raised.callers(frame)
            if recorder.relative(caller.f_code.co_filename)
        ]
        self._waiting.append({**observation, "stack": stack, "time": time.monotonic()})
        self._count += 1
        # A hot loop would fill the disk, so past the limit only the latest are written.
        if self._count <= self._limit or time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            fields = self._waiting.popleft()
            self._recorder.emit(
                "observation", probe=self._number, test_number=self._test_number, **fields
            )
        self._flushed = time.monotonic()

    def forget(self) -> None:
        self._waiting.clear()

    def _record(self, value: object) -> None:
        self._recorder.emit("observation", probe=self._number, value=value, stack=[])

    def _observe(self, frame: FrameType, arg: object) -> dict[str, Any] | None:
        try:
            if "probe" not in self._names:
                exec(compile(self._code, "<probe>", "exec", dont_inherit=True), self._names)
            value = self._names["probe"](frame, arg)
            return None if value is None else {"value": json.loads(json.dumps(value))}
        except BaseException as error:  # Nothing that a probe does may reach the test.
            return {"error": f"{type(error).__name__}: {raised.message_of(error)}"}


def _nested(code: CodeType) -> list[CodeType]:
    found = []
    for const in code.co_consts:
        if isinstance(const, CodeType):
            # A generic function or class lies within the scope of its type parameters.
            is_wrapper = const.co_name.startswith("<generic parameters")
            found += _nested(const) if is_wrapper else [const]
    return found


def _lines(code: CodeType) -> list[int]:
    return [line for _, line in dis.findlinestarts(code) if line]


def _last_line(code: CodeType) -> int:
    return max([code.co_firstlineno, *_lines(code), *map(_last_line, _nested(code))])


def _holds(code: CodeType, line: int) -> bool:
    return code.co_firstlineno <= line <= _last_line(code)
