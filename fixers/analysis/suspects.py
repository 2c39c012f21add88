"""Ranks the product's statements that a failing test executes, likeliest fault first."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from fixers.lab import Culprit, Findings
from fixers.problem import Failure, Frame
from fixers.source import Source, SourceFile
from fixers.syntax.names import first_line

# Every test runs these, on import.
_DECLARATIONS = (ast.Import, ast.ImportFrom, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_IN_TRACEBACK = 0.6
_WRITTEN_BY_CULPRIT = 1
_IN_FIRST_DIFFERENCE = 0.5
_FIRST_WRONG_NUMBER = 1

Tests = dict[str, set[str]]
"""The tests that execute a statement, by how they end."""


class RankedStatement(NamedTuple):
    file: SourceFile
    statement: ast.stmt
    frame: Frame | None
    """Its frame, if it is in the traceback."""
    score: float
    passing: tuple[str, ...]
    failing: tuple[str, ...]
    reasons: tuple[str, ...]


def product_files(failure: Failure, source: Source) -> list[str]:
    paths = {*failure.executed, *(frame.path for frame in failure.frames)}
    return sorted(p for p in paths if p in source and p.endswith(".py") and not source.is_test(p))


def rank(
    failure: Failure, coverage: Findings, source: Source, culprit: Culprit | None
) -> list[RankedStatement]:
    """By Ochiai's measure, the traceback, the culprit's lines and the first result that differs."""
    tests: dict[tuple[str, int], Tests] = defaultdict(lambda: defaultdict(set))
    for result in coverage.results:
        for path, lines in result.executed.items():
            for line in lines:
                tests[path, line][result.status].add(result.test)
    paths, failed = product_files(failure, source), max(len(coverage.failures), 1)
    frames = {(frame.path, frame.line): frame for frame in failure.frames if frame.path in paths}
    own = [place for place, by in tests.items() if failure.test in by["failed"]]
    written = culprit.lines if culprit else {}
    own += [(p, n) for p in written for n in written[p] if n in failure.executed.get(p, ())]

    found: dict[ast.stmt, RankedStatement] = {}
    for path, line in dict.fromkeys([*frames, *own]):
        file = source[path] if path in paths else None
        statement = file.statement_at(line) if file else None
        if file is None or statement is None or statement in found:
            continue
        if isinstance(statement, _DECLARATIONS) and (path, line) not in frames:
            continue
        by = tests[path, line]
        groups = [by, *_same_branch(statement, by, tests, path, failure.test)]
        score = max(_ochiai(group, failed) for group in groups)
        signs = dict(_signs(file, statement, culprit))
        if frame := frames.get((path, line)):
            signs["in the traceback"] = _IN_TRACEBACK / (1 + list(frames).index((path, line)))
        passing, failing = (tuple(sorted(by[end])) for end in ("passed", "failed"))
        score += sum(signs.values())
        found[statement] = RankedStatement(
            file, statement, frame, score, passing, failing, tuple(signs)
        )
    return sorted(found.values(), key=lambda one: -one.score)


def _ochiai(tests: Tests, failed: int) -> float:
    return len(tests["failed"]) / sqrt(failed * (len(tests["failed"]) + len(tests["passed"]) or 1))


def _same_branch(
    statement: ast.stmt, by: Tests, tests: dict[tuple[str, int], Tests], path: str, test: str
) -> Iterator[Tests]:
    """Every test may reach a wrong condition, but few leave it the way the failing one does."""
    if isinstance(statement, ast.If | ast.While | ast.For):
        inside = tests[path, first_line(statement.body[0])]
        entered = test in inside["failed"]
        yield inside if entered else {end: by[end] - inside[end] for end in ("passed", "failed")}


def _signs(
    file: SourceFile, statement: ast.stmt, culprit: Culprit | None
) -> Iterator[tuple[str, float]]:
    if culprit is None:
        return
    body = getattr(statement, "body", None)
    last = max(body[0].lineno - 1, statement.lineno) if body else statement.end_lineno or 0
    if any(statement.lineno <= line <= last for line in culprit.lines.get(file.path, ())):
        yield "changed by the culprit", _WRITTEN_BY_CULPRIT
    if any((file.path, n) == culprit.first_wrong_line for n in range(statement.lineno, last + 1)):
        yield "gives the first wrong number", _FIRST_WRONG_NUMBER
    difference = culprit.first_difference
    function = file.function_at(statement.lineno)
    if (
        difference
        and difference.path == file.path
        and function is file.function_at(difference.line)
    ):
        yield "in the first call whose result changed", _IN_FIRST_DIFFERENCE
