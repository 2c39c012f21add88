"""Notices when a test expects a child to fail, so that this is not blamed for a later failure."""

from __future__ import annotations

import linecache
import os
import re
import subprocess
import sys
import time
import unittest.case
from multiprocessing.process import BaseProcess
from traceback import walk_tb
from types import FrameType

import pytest

from . import raised
from .record import Recorder
from .watch import before

_CHECKS_STATUS = re.compile(
    r"\s*(self\.)?assert.*(returncode|exit_?code|\bret\b|\brc\b|\b(call|system|wait)\()"
)
_WANTS_SUCCESS = re.compile(r"== *0\b|\b0 *==|assert not |assertEqual\(.*\b0\b|assertFalse|is None")


class Expectations:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._launches: list[tuple[float, dict[int, int]]] = []
        """When each child was started, and the line at which each frame then stood."""
        before(pytest.ExceptionInfo, "fill_unfilled", self._on_raises)
        before(unittest.case._AssertRaisesContext, "__exit__", self._on_raises)
        for owner, name in ((subprocess.Popen, "__init__"), (BaseProcess, "start"), (os, "system")):
            before(owner, name, self._on_launch)

    def begin(self) -> None:
        self._launches.clear()

    def check_frames(self, error: BaseException) -> None:
        """Look through the test's lines above `error` for a passed check that a child failed."""
        for frame, failing in walk_tb(error.__traceback__):
            if self._recorder.relative(frame.f_code.co_filename) and self._launches:
                if line := _last_acceptance(frame, failing):
                    later = (at for at, lines in self._launches if lines.get(id(frame), 0) > line)
                    self._recorder.emit("expected", time=next(later, time.monotonic()))
                break

    def _on_raises(self, *_: object) -> None:
        self._recorder.emit("expected")

    def _on_launch(self, *_: object, **__: object) -> None:
        lines = {id(frame): line for frame, line in raised.callers(sys._getframe())}
        self._launches.append((time.monotonic(), lines))


def _last_acceptance(frame: FrameType, failing: int) -> int | None:
    for line in range(failing - 1, frame.f_code.co_firstlineno, -1):
        text = linecache.getline(frame.f_code.co_filename, line)
        if _CHECKS_STATUS.match(text) and not _WANTS_SUCCESS.search(text):
            return line
    return None
