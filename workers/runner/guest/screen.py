"""The pytest plugin that collects once, and runs the tests again with each candidate swapped in.

Each round runs in a fork of the collected session. A fork cannot use CUDA, and is slow with torch,
so such rounds run in place. The session ends after a round that leaves anything behind.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType
from typing import Any, Callable

import pytest

from .plugin import Reporter
from .residue import Memory, files_in, has_children
from .swapping import Swapper, Unswappable
from .watch import Watch

_LEAST_PATIENCE, _TIMES_THE_CONTROL = 1.0, 10
_LEFT_RUNNING = 3
_clock = time.monotonic  # Tests replace it.


class _Spent(Exception):
    """This process can show nothing more."""


class Screen:
    def __init__(self, watch: Watch, reporter: Reporter, spec: dict[str, Any]) -> None:
        self._watch, self._recorder, self._reporter = watch, watch.recorder, reporter
        self._rivals = [
            {path: text.encode("latin-1") for path, text in files.items()}
            for files in spec["rivals"]
        ]
        self._in_place = spec["mode"] == "in place"
        self._most_seconds: float = spec["most_seconds"]
        self._swapper = Swapper(self._recorder, {path for one in self._rivals for path in one})
        self._rounds = 0
        self._patience: float = _LEAST_PATIENCE + 2 * spec["fresh_seconds"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self._swapper.end_collection() and not has_children():
            with suppress(_Spent):
                self._screen(session)
        return True

    def _screen(self, session: pytest.Session) -> None:
        plans = {}
        for at, files in enumerate(self._rivals):
            with suppress(Unswappable):
                plans[at] = self._swapper.plan(files)
        self._recorder.emit("swappable", rivals=list(plans))
        if not plans:
            return
        self._prepare(session)
        seconds = self._in_place_controls() if self._in_place else self._control()
        if seconds > self._most_seconds:
            return
        self._patience = _LEAST_PATIENCE + _TIMES_THE_CONTROL * seconds
        for at, swaps in plans.items():
            with self._swapper.swapped(self._rivals[at], swaps):
                self._round(at)
            self._check_residue()
        self._control()

    def _prepare(self, session: pytest.Session) -> None:
        self._session, self._threads = session, threading.active_count()
        self._folders = self._recorder.spec["root"], tempfile.gettempdir(), "/dev/shm"
        self._temporary = tempfile.mkdtemp()
        self._files = self._list_files()
        self._reset_generators = _generator_resets()
        parameters = [getattr(item, "callspec", None) for item in session.items]
        roots = [one.params for one in parameters if one]
        self._memory = Memory(self._recorder, roots) if self._in_place else None
        gc.freeze()

    def _in_place_controls(self) -> float:
        """A cache in a library, such as a compiler's, shows as calls that are made only once."""
        with self._counting_calls() as first:
            self._control()
        with self._counting_calls() as second:
            seconds = self._control()
        compiled = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {}).get("stats")
        if compiled or first != second:
            raise _Spent
        return seconds

    def _control(self) -> float:
        start = _clock()
        if not self._round(None):
            raise _Spent
        self._check_residue()
        return _clock() - start

    def _round(self, rival: int | None) -> bool:
        """Whether the tests ran to their end."""
        self._recorder.emit("screening", rival=rival)
        first = self._rounds * len(self._session.items)
        self._reporter.tests_started, self._rounds = first, self._rounds + 1
        if self._in_place:
            self._run_tests()
            status = _LEFT_RUNNING * (has_children() or threading.active_count() > self._threads)
            _wait_for_kernels()
        else:
            status = self._in_a_fork()
        has_ended = status in (0, _LEFT_RUNNING)
        self._recorder.emit("screened", rival=rival, first=first + 1, has_ended=has_ended)
        if status == _LEFT_RUNNING:
            raise _Spent
        return has_ended

    def _in_a_fork(self) -> int:
        if child := self._watch.fork_unrecorded():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        status = 1
        try:
            self._run_tests()
            status = _LEFT_RUNNING * has_children()
        finally:
            os._exit(status)

    def _run_tests(self) -> None:
        """The last test ends every fixture, so those of the session start anew in each round."""
        tempfile.tempdir = tempfile.mkdtemp(dir=self._temporary)
        if factory := getattr(self._session.config, "_tmp_path_factory", None):
            factory._basetemp = None
        for reset in self._reset_generators:
            reset()
        items: list[Any] = self._session.items
        for item, following in zip(items, [*items[1:], None]):
            faulthandler.dump_traceback_later(self._patience, exit=True, file=2)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            faulthandler.cancel_dump_traceback_later()
            if self._session.shouldstop:
                raise _Spent
            item._report_sections.clear()
            if getattr(item, "cls", None):  # pytest keeps the instance that the test ran on.
                vars(item).pop("_instance", None)
                item._obj = None

    def _check_residue(self) -> None:
        if self._list_files() != self._files or (self._memory and not self._memory.is_as_it_was()):
            raise _Spent

    def _list_files(self) -> set[tuple[str, int, int]]:
        skipped = (self._temporary, *self._folders, *self._recorder.spec["installed"])
        return {file for folder in self._folders for file in files_in(folder, skipped)}

    @contextmanager
    def _counting_calls(self) -> Iterator[Counter[tuple[str, int]]]:
        calls: Counter[tuple[str, int]] = Counter()

        def count(frame: FrameType, _event: str, _arg: object) -> None:
            code = frame.f_code
            if self._recorder.relative(code.co_filename):
                calls[code.co_filename, code.co_firstlineno] += 1

        sys.settrace(count)
        try:
            yield calls
        finally:
            sys.settrace(None)


def _generator_resets() -> list[Callable[[], object]]:
    """Calls that put the global random generators back as they are now."""
    resets: list[Callable[[], object]] = [partial(random.setstate, random.getstate())]
    if numpy := sys.modules.get("numpy.random"):
        resets.append(partial(numpy.set_state, numpy.get_state()))
    if (torch := sys.modules.get("torch")) and hasattr(torch, "get_rng_state"):
        resets.append(partial(torch.set_rng_state, torch.get_rng_state()))
        if torch.cuda.is_initialized():
            resets.append(partial(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
        elif torch.version.cuda or torch.version.hip:
            resets.append(partial(torch.cuda.manual_seed_all, torch.initial_seed()))
    return resets


def _wait_for_kernels() -> None:
    """A kernel's fault may show only now, and every later call would fail."""
    cuda = sys.modules.get("torch.cuda")
    try:
        if cuda and cuda.is_initialized():
            cuda.synchronize()
    except RuntimeError:
        raise _Spent from None
