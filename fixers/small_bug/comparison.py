"""Compares a repair with the original on the inputs that the related tests supply."""

import ast
from collections import defaultdict
from collections.abc import Sequence

from fixers.lab import Findings, Lab, Probe
from fixers.proposal import Edit
from fixers.small_bug.suspects import Suspect
from fixers.source import Source, SourceFile
from fixers.syntax.names import Function
from fixers.syntax.values import probe_code

_MOST_CALLS = 50


def objection(suspect: Suspect, edits: Sequence[Edit], source: Source, lab: Lab) -> str | None:
    """Why a repair that passes the tests is still not to be trusted."""
    old, new = suspect.file, source.after(edits)[suspect.file.path]
    if (function := suspect.function) is None:
        return None
    # A one-line repair leaves a function's position among the file's as it is.
    twin = _functions(new)[_functions(old).index(function)]

    def observed(file: SourceFile, node: Function, changes: Sequence[Edit], limit: int) -> Findings:
        code = probe_code("fixers.small_bug", "returns")
        probe = Probe(
            path=file.path, line=node.body[-1].lineno, code=code, when="return", limit=limit
        )
        return lab.coverage([file.path], changes, [probe])

    before, after = (
        observed(old, function, (), _MOST_CALLS),
        observed(new, twin, edits, _MOST_CALLS),
    )
    if left := [
        r.test for r in after.results if r.status == "failed" and _ran(twin, new, [r.executed])
    ]:
        return f"`{left[0]}`, which runs the same function, would still fail"
    if (
        lost := _run_code(function, old, before)
        - _run_code(twin, new, after)
        - {old.code(suspect.statement)}
    ):
        return f"it merely removes behaviour: `{min(lost).splitlines()[0]}` would no longer run"
    returned, now = _returns(before), _returns(after)
    passing = [result.test for result in before.results if result.status == "passed"]
    if changed := [test for test in passing if returned[test] != now[test]]:
        # Times, addresses and the like differ between any two runs.
        again = _returns(observed(old, function, (), _MOST_CALLS + 1))
        for test in changed:
            if again[test][-_MOST_CALLS:] == returned[test]:
                return f"`{function.name}` would give other results in `{test}`, which passes today"
    return None


def _functions(file: SourceFile) -> list[Function]:
    return [node for node in file.parents if isinstance(node, Function)]


def _ran(
    function: Function, file: SourceFile, executed: list[dict[str, tuple[int, ...]]]
) -> set[int]:
    span = range(function.body[0].lineno, (function.end_lineno or 0) + 1)
    return {line for lines in executed for line in lines.get(file.path, ()) if line in span}


def _run_code(function: Function, file: SourceFile, findings: Findings) -> set[str]:
    """The function's simple statements that some test ran, but for its handling of errors."""
    lines = _ran(function, file, [result.executed for result in findings.results])
    return {
        file.code(statement)
        for statement in filter(None, map(file.statement_at, lines))
        if not (hasattr(statement, "body") or isinstance(statement, ast.Raise))
        and not any(isinstance(outer, ast.ExceptHandler) for outer in file.ancestors(statement))
    }


def _returns(findings: Findings) -> dict[str, list[object]]:
    found: dict[str, list[object]] = defaultdict(list)
    for observation in findings.observations:
        found[observation.test].append(observation.value)
    return found
