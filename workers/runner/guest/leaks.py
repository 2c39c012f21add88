"""A pytest plugin that records the state that tests leave behind, and the line that changed it.

`REPAIR_BOT_LEAKS` holds JSON: the `tests` to watch, or the files whose import is watched, and the
`places` that an earlier run found. Only those can be read again after every line.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

import pytest

from . import raised, state, watch
from .state import Place

_ASKED = json.loads(os.environ["REPAIR_BOT_LEAKS"])
_RECORDER = watch.start().recorder
_Line = tuple[str, int]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    with _watching(item):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, None]:
    with _watching(collector):
        yield


def _watching(node: Any) -> Any:
    test = f"{_RECORDER.as_named(str(node.path))}{''.join(node.nodeid.partition('::')[1:])}"
    return _Leaks(test).watching() if test in _ASKED["tests"] else nullcontext()


class _Leaks:
    def __init__(self, test: str) -> None:
        self._test = test
        self._before = {place: state.read(place) for place in state.Survey(_RECORDER).places()}
        self._followed = {Place(*row): state.read(Place(*row)) for row in _ASKED["places"]}
        self._stack: list[_Line] = []
        self._changed_at: dict[Place, list[_Line]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        known = set(sys.modules)
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(None)
        now = list(state.Survey(_RECORDER).places())
        for place in dict.fromkeys([*self._before, *now]):
            old, new = self._before.get(place, state.ABSENT), state.read(place)
            # What a new object holds is no leak of its own, and neither is a new library's default.
            may_appear = place.kind in ("variable", "file") or (
                place.kind == "attribute" and self._had_owner(place, known)
            )
            if (old is not state.ABSENT or may_appear) and not state.same(place, old, new):
                self._report(place, is_new=old is state.ABSENT)

    def _had_owner(self, place: Place, known: set[str]) -> bool:
        owner = place._replace(path=place.path.rpartition(".")[0])
        if owner.path:
            return owner in self._before and self._before[owner] is state.read(owner)
        return place.module in known and bool(_file_of(place.module))

    def _report(self, place: Place, is_new: bool) -> None:
        is_file = place.kind == "file"
        _RECORDER.emit(
            "leak",
            test=self._test,
            place=place,
            file=_RECORDER.relative(place.path) if is_file else _file_of(place.module),
            is_new=is_new,
            lines=self._changed_at.get(place, []),
        )

    def _trace(self, frame: FrameType, event: str, _arg: Any) -> Any:
        if not _RECORDER.relative(frame.f_code.co_filename):
            return None
        is_module = frame.f_code.co_name == "<module>"
        name = frame.f_globals.get("__name__", "")
        if event == "return" and is_module and name in sys.modules:
            for place in state.Survey(_RECORDER).of_module(name):
                self._before.setdefault(place, state.read(place))
        if self._followed:
            self._follow(frame, event)
        return self._trace if is_module or self._followed else None

    def _follow(self, frame: FrameType, event: str) -> None:
        for place, old in self._followed.items():
            if not state.same(place, old, new := state.read(place)):
                self._followed[place], self._changed_at[place] = new, self._stack
        stack = raised.callers(frame)[: -1 if event == "return" else None]
        lines = ((_RECORDER.relative(f.f_code.co_filename), line) for f, line in stack)
        self._stack = [(path, line) for path, line in lines if path]


def _file_of(module: str) -> str | None:
    return _RECORDER.relative(getattr(sys.modules.get(module), "__file__", None) or "/")
