"""Ranks statements by the traceback, and by which of them failing and passing tests execute."""

import ast
from collections import defaultdict
from math import sqrt

from fixers.lab import Findings
from fixers.problem import Failure
from fixers.small_bug.statement import SuspectStatement
from fixers.source import Source

_TRACEBACK_BONUS = 0.6


def product_files(failure: Failure, source: Source) -> list[str]:
    paths = {*failure.executed, *(frame.path for frame in failure.frames)}
    return sorted(p for p in paths if p in source and p.endswith(".py") and not source.is_test(p))


def rank(failure: Failure, coverage: Findings, source: Source) -> list[SuspectStatement]:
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

    found: dict[ast.stmt, SuspectStatement] = {}
    for path, line in dict.fromkeys([*frames, *own]):
        statement = source[path].statement_at(line) if path in paths else None
        if statement and statement not in found:
            passing, failing = (tuple(tests[path, line][end]) for end in ("passed", "failed"))
            score = len(failing) / sqrt(failed * (len(failing) + len(passing) or 1))
            if frame := frames.get((path, line)):
                score += _TRACEBACK_BONUS / (1 + list(frames).index((path, line)))
            found[statement] = SuspectStatement(
                failure, source, source[path], statement, frame, score, passing, failing
            )
    return sorted(found.values(), key=lambda suspect: -suspect.score)
