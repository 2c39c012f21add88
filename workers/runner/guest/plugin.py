"""The pytest plugin that picks the requested tests and records how each one ends."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

from . import raised
from .expectations import Expectations
from .selection import enclosing
from .watch import Watch

_OUTPUT_TAIL = 8000
_MOST_WARNINGS = 100
_BREAKS_CUDA = (
    "device-side assert triggered",
    "illegal memory access",
    "unspecified launch failure",
)

Wrapper = Generator[None, Any, None]


class Reporter:
    def __init__(
        self, watch: Watch, tests: list[str], done: list[str], limits: dict[str, int]
    ) -> None:
        """`done` holds what an earlier process of the same run has dealt with.

        `limits` has seconds by test, and under `""` those of all the others.
        """
        self._limits = limits
        self._watch, self._recorder = watch, watch.recorder
        self._order = {test: at for at, test in reversed(list(enumerate(tests)))}
        self._done = frozenset(done)
        self._session: Any = None
        self.tests_started = 0
        self._warned: list[dict[str, Any]] = []
        self._result: dict[str, Any] = {}
        self._expectations = Expectations(watch.recorder)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        outcome = yield
        if outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
            self.collection_failed("conftest.py", outcome.excinfo[1])

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        self._watch.catch_fatal_signals()  # pytest has just pointed them at its own output.
        self._watch.tracer.install()

    def pytest_sessionfinish(self) -> None:
        self._recorder.begin_test(self.tests_started, 0)
        gc.freeze()  # pytest is about to search the whole heap for garbage, several times.

    def pytest_warning_recorded(self, warning_message: Any) -> None:
        path, text = self._recorder.relative(warning_message.filename), str(warning_message.message)
        warning = {"message": text[:1000], "path": path, "line": warning_message.lineno}
        if len(self._warned) < _MOST_WARNINGS and warning not in self._warned:
            self._warned.append(warning)
            self._recorder.emit("warning", warning=warning)

    def pytest_ignore_collect(self, collection_path: object) -> bool | None:
        return self._recorder.as_named(str(collection_path)) in self._done or None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._recorder.emit("collecting", test=self._id(collector))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        if outcome.excinfo:
            if hasattr(outcome.excinfo[1], "path"):
                self.collection_failed(self._id(collector), outcome.excinfo[1])
            return
        report = outcome.get_result()
        if report.failed:
            self.collection_failed(self._id(collector), report.call.excinfo.value, _output(report))
        elif report.skipped:
            test, reason = self._id(collector), _skip_reason(report)
            self._recorder.emit("uncollected", test=test, status="skipped", reason=reason)

    def collection_failed(self, test: str, error: Any, output: str = "") -> None:
        if type(error).__name__ == "ConftestImportFailure":
            test = self._recorder.as_named(str(error.path)) or test
        while type(error).__name__ in ("ConftestImportFailure", "CollectError") and error.__cause__:
            error = error.__cause__
        if isinstance(error, pytest.skip.Exception):
            self._recorder.emit("uncollected", test=test, status="skipped", reason=str(error))
        else:
            failure = self._failure("collect", error, output)
            self._recorder.emit("uncollected", test=test, status="failed", failure=failure)

    def pytest_collectreport(self) -> None:
        # A named file that holds no tests would end the whole session.
        getattr(self._session, "_notfound", []).clear()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        yield
        ranked = []
        for item in items:
            ids = list(enclosing(self._id(item)))
            ranks = [self._order[id] for id in ids if id in self._order]
            if (ranks or not self._order) and self._done.isdisjoint(ids):
                ranked.append((min(ranks, default=0), item))
        unique = {self._id(item): item for _, item in sorted(ranked, key=lambda pair: pair[0])}
        items[:] = unique.values()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._recorder.emit("collected", tests=[self._id(item) for item in session.items])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.tests_started += 1
        limit = self._limits.get(self._id(item), self._limits.get("", 0))
        self._recorder.begin_test(self.tests_started, limit)
        self._result = {"test": self._id(item), "status": None, "seconds": 0.0}
        self._expectations.begin()
        self._recorder.emit("started", test=self._result["test"])
        self._watch.tracer.install()
        outcome = yield
        self._watch.tracer.flush()
        if self._result["status"] and (outcome.excinfo is None or "failure" in self._result):
            self._recorder.emit("result", **self._result)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        report = (yield).get_result()
        self._result["seconds"] += report.duration
        if "failure" in self._result:
            return  # The first failure stands, whatever a rerun or a teardown does.
        if report.failed:
            error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
            self._fail(report.when, error, _output(report))
        elif report.skipped and hasattr(report, "wasxfail"):
            self._result.update(status="xfailed", reason=report.wasxfail)
        elif report.skipped:
            self._result.update(status="skipped", reason=_skip_reason(report))
        elif report.when == "call":
            self._result.update(status="passed", reason="")

    def _fail(self, phase: str, error: BaseException, output: str) -> None:
        self._expectations.check_frames(error)
        failure = self._failure(phase, error, output)
        self._result.update(status="failed", reason="", failure=failure)
        if any(text in link["message"] for link in failure["chain"] for text in _BREAKS_CUDA):
            self._recorder.emit("broke_cuda", test=self._result["test"])
            self._session.shouldstop = "CUDA is unusable in this process"

    def _failure(self, phase: str, error: BaseException, output: str) -> dict[str, Any]:
        tracing = sys.gettrace()
        sys.settrace(None)  # A value's `repr` is repository code that the test did not run.
        try:
            chain = raised.chain(error, self._recorder)
        finally:
            sys.settrace(tracing)
        if isinstance(error, (subprocess.CalledProcessError, subprocess.TimeoutExpired)):
            output += "".join(os.fsdecode(text) for text in (error.stdout, error.stderr) if text)
        return {"phase": phase, "chain": chain, "output": output[-_OUTPUT_TAIL:]}

    def _id(self, node: Any) -> str:
        path = self._recorder.as_named(str(node.path)) or "."
        _, separator, names = node.nodeid.partition("::")
        return f"{path}{separator}{names}"


def _output(report: Any) -> str:
    return "".join(text[-_OUTPUT_TAIL:] for _, text in report.sections)


def _skip_reason(report: Any) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    return str(reason).removeprefix("Skipped: ")
