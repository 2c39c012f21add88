"""Ranks statements by the traceback, and by which of them failing and passing tests execute."""

import ast
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

from fixers.lab import Findings
from fixers.problem import Failure, Frame
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.names import Function

_TRACEBACK_BONUS = 0.6


@dataclass(frozen=True, eq=False)
class Suspect:
    file: SourceFile
    statement: ast.stmt
    score: float
    passing: tuple[str, ...]
    failing: tuple[str, ...]
    """The related tests that execute it, by how they end."""
    frame: Frame | None
    """Its frame, if it is in the traceback."""

    @cached_property
    def function(self) -> Function | None:
        return self.file.function_at(self.statement.lineno)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.statement.lineno}"


def product_files(failure: Failure, source: Source) -> list[str]:
    paths = {*failure.executed, *(frame.path for frame in failure.frames)}
    return sorted(p for p in paths if p in source and p.endswith(".py") and not is_test_path(p))


def rank(failure: Failure, coverage: Findings, source: Source) -> list[Suspect]:
    """The statements that the failing test executes, likeliest first, by Ochiai's measure."""
    tests: dict[tuple[str, int], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in coverage.results:
        for path, lines in result.executed.items():
            for line in lines:
                tests[path, line][result.status].append(result.test)
    failed = max(len(coverage.failures), 1)
    paths = product_files(failure, source)
    frames = {(frame.path, frame.line): frame for frame in failure.frames if frame.path in paths}
    own = [place for place, by in tests.items() if failure.test in by["failed"]]

    found: dict[ast.stmt, Suspect] = {}
    for path, line in dict.fromkeys([*frames, *own]):
        statement = source[path].statement_at(line) if path in paths else None
        if statement and statement not in found:
            passing, failing = tests[path, line]["passed"], tests[path, line]["failed"]
            score = len(failing) / sqrt(failed * (len(failing) + len(passing) or 1))
            if frame := frames.get((path, line)):
                score += _TRACEBACK_BONUS / (1 + list(frames).index((path, line)))
            found[statement] = Suspect(
                source[path], statement, score, tuple(passing), tuple(failing), frame
            )
    return sorted(found.values(), key=lambda suspect: -suspect.score)
