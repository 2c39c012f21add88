"""One process's records of a run. Each is written at once, as the process may be killed."""

from __future__ import annotations

import json
import mmap
import os
import time
from contextlib import suppress
from typing import Any

GUEST_FOLDER = os.path.dirname(os.path.dirname(__file__))


class Recorder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(os.path.join(folder, "watch.json"), encoding="utf-8") as file:
            self.spec: dict[str, Any] = json.load(file)
        self._root = self.spec["root"] + os.sep
        self._installed = tuple(folder + os.sep for folder in self.spec["installed"])
        self._relative: dict[str, str | None] = {}
        with open(os.path.join(folder, "test_number"), "r+b") as shared:
            self._test_number = memoryview(mmap.mmap(shared.fileno(), 8)).cast("I")
        self.begin()

    def begin(self) -> None:
        """Start the records of a new process."""
        self.process = f"{os.getpid()}-{time.monotonic_ns()}"

    @property
    def test_number(self) -> int:
        """The number of the running test, which all processes share; 0 during collection."""
        return self._test_number[0]

    def begin_test(self, number: int, seconds: int) -> None:
        """The runner reads both, and stops a test that takes longer; 0 sets no limit."""
        self._test_number[0], self._test_number[1] = number, seconds

    def file(self, suffix: str) -> str:
        return os.path.join(self.folder, "records", f"{self.process}.{suffix}")

    def emit(self, kind: str, **fields: Any) -> None:
        event = {"kind": kind, "test_number": self.test_number, "time": _monotonic(), **fields}
        self.append("events", _dumps(event))

    def append(self, suffix: str, line: str) -> None:
        # No descriptor is kept: daemons close them all, and the number would be another file's.
        with suppress(OSError):
            descriptor = _open(self.file(suffix), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                _write(descriptor, f"{line}\n".encode(errors="replace"))
            finally:
                _close(descriptor)

    def relative(self, filename: str) -> str | None:
        """A file's real path from the repository's root; None if it is not the repository's."""
        if filename not in self._relative:
            path = self.as_named(filename)
            if path and self._leads_through_a_link(path):
                root, real = _realpath(self._root) + os.sep, _realpath(self._root + path)
                inside = real.startswith(root)
                path = self.as_named(self._root + real[len(root) :]) if inside else None
            self._relative[filename] = path
        return self._relative[filename]

    def as_named(self, filename: str) -> str | None:
        """The same with no link followed, as a test's id has it."""
        path = os.path.abspath(filename)
        inside = path.startswith(self._root) and not path.startswith(self._installed)
        # Generated code has names such as `<string>`, and compiled modules relative ones.
        real = inside and (os.path.isabs(filename) or os.path.isfile(path))
        return path[len(self._root) :] if real else None

    def _leads_through_a_link(self, path: str) -> bool:
        while path:
            with suppress(OSError, ValueError):
                return bool(_readlink(self._root + path))
            path = path.rpartition(os.sep)[0]
        return False


# Taken now, because tests replace them with mocks.
_open, _write, _close, _monotonic = os.open, os.write, os.close, time.monotonic
_readlink, _realpath = os.readlink, os.path.realpath
_dumps = json.JSONEncoder(ensure_ascii=False).encode
