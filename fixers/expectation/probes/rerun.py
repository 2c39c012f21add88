"""Runs `TESTS` in a pytest of its own, and reports failed doctests and rewritten files."""

from __future__ import annotations

import doctest
import os
from pathlib import Path
from typing import Any

import pytest

TESTS: list[str] = []
OPTIONS: list[str] = []
PATHS: list[str] = []
"""The files that pytest may rewrite."""


class Doctests:
    def __init__(self) -> None:
        self.failures: list[dict[str, Any]] = []

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        error = call.excinfo and call.excinfo.value
        for failure in getattr(error, "failures", [error]):
            if isinstance(failure, doctest.DocTestFailure):
                example = failure.example
                self.failures.append(
                    {
                        "path": os.path.relpath(item.path),
                        "line": (failure.test.lineno or 0) + example.lineno + 1,
                        "source": example.source,
                        "want": example.want,
                        "got": failure.got,
                    }
                )


def run() -> object:
    before = {path: Path(path).read_bytes() for path in PATHS}
    doctests = Doctests()
    # inline-snapshot rewrites nothing where it takes the run for one of CI.
    os.environ.pop("CI", None)
    pytest.main([*OPTIONS, "-p", "no:cacheprovider", "--", *TESTS], plugins=[doctests])
    after = {path: Path(path).read_bytes() for path in PATHS if os.path.exists(path)}
    files = {path: data.decode() for path, data in after.items() if data != before[path]}
    return {"doctests": doctests.failures, "files": files, "folder": os.getcwd()}
