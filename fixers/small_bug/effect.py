"""Compares repairs with the original on the inputs that the related tests supply."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from fixers.analysis.returns import return_probe
from fixers.lab import Findings, Lab
from fixers.proposal import Edit
from fixers.small_bug.statement import Repair
from fixers.source import SourceFile
from fixers.syntax.names import Function, body_lines

_MOST_CALLS = 50


class RepairEffect:
    """What one repair does to the related tests. Each run is made when it is first needed."""

    def __init__(self, repair: Repair, tests: Sequence[str], lab: Lab) -> None:
        suspect, edits = repair.suspect, repair.edits
        self._suspect, self._edits, self._lab = suspect, edits, lab
        self._old, self._new = suspect.file, suspect.source.after(edits)[suspect.file.path]
        before, after = (lab.trial(changes, tests) for changes in ((), edits))
        self._passing, now = set(before.passed_tests), set(after.passed_tests)
        self.fixed = now - self._passing
        self.broken = self._passing - now
        self._failing = {failure.test for failure in after.failures}

    @cached_property
    def left_failing(self) -> list[str]:
        """Tests that run the repaired function and still fail: the fault may be a larger one."""
        if not (self._failing and self._suspect.function):
            return []
        body, path = set(body_lines(self._repaired_function)), self._new.path
        failing = (result for result in self._after.results if result.test in self._failing)
        return [one.test for one in failing if not body.isdisjoint(one.executed.get(path, ()))]

    @cached_property
    def removed(self) -> list[str]:
        """Statements that some test ran, and that none would run any more."""
        if not self._suspect.function:
            return []
        before = _executed_statements(self._suspect.function, self._old, self._before)
        after = _executed_statements(self._repaired_function, self._new, self._after)
        places = (self._old.statement_at(self._old.line_of(edit.start)) for edit in self._edits)
        edited = {self._suspect.statement, *filter(None, places)}
        return sorted(before - after - set(map(self._old.code, edited)))

    @cached_property
    def changed_results(self) -> list[str]:
        """Passing tests in which the function would return something else."""
        if not self._suspect.function:
            return []
        before, after = _returns(self._before), _returns(self._after)
        changed = [test for test in sorted(self._passing) if before[test] != after[test]]
        if not changed:
            return []
        # Times, addresses and the like differ between any two runs.
        again = _returns(self._observe(self._suspect.function, (), _MOST_CALLS + 1))
        return [test for test in changed if again[test][-_MOST_CALLS:] == before[test]]

    @cached_property
    def _repaired_function(self) -> Function:
        # A one-line repair does not change the order of the file's functions.
        old = [node for node in self._old.parents if isinstance(node, Function)]
        new = [node for node in self._new.parents if isinstance(node, Function)]
        assert self._suspect.function
        return new[old.index(self._suspect.function)]

    @cached_property
    def _before(self) -> Findings:
        assert self._suspect.function
        return self._observe(self._suspect.function, (), _MOST_CALLS)

    @cached_property
    def _after(self) -> Findings:
        return self._observe(self._repaired_function, self._edits, _MOST_CALLS)

    def _observe(self, function: Function, edits: Sequence[Edit], limit: int) -> Findings:
        path = self._old.path
        return self._lab.coverage([path], edits, [return_probe(path, function, limit)])


def _executed_statements(function: Function, file: SourceFile, findings: Findings) -> set[str]:
    """The function's simple statements that some test ran, without `raise` and `except` blocks."""
    ran = {line for result in findings.results for line in result.executed.get(file.path, ())}
    return {
        file.code(statement)
        for statement in filter(None, map(file.statement_at, ran & set(body_lines(function))))
        if not (hasattr(statement, "body") or isinstance(statement, ast.Raise))
        and not any(isinstance(outer, ast.ExceptHandler) for outer in file.ancestors(statement))
    }


def _returns(findings: Findings) -> dict[str, list[object]]:
    found: dict[str, list[object]] = defaultdict(list)
    for observation in findings.observations:
        found[observation.test].append(observation.value)
    return found
