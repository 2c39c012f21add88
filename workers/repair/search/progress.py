"""Judges a failure that is left after a step: progress, a setback, or another cause."""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from fixers.problem import Failure
from fixers.source import is_test_path
from fixers.syntax.names import Function, bindings, last_name
from workers.failures.comparison import same_failure
from workers.failures.machine import environment_fault
from workers.repair.candidate import Candidate
from workers.repair.offer import RULE_BASED, doubts_of
from workers.runner.trial import Run
from workers.trials.goal import Goal

_PHASES = {"collect": 0, "setup": 1, "call": 2, "teardown": 3}
_WRONG_NAMES = ("NameError", "AttributeError", "ImportError", "ModuleNotFoundError")


class CuredPart(NamedTuple):
    """Some of the goal's tests, to be tried without the others."""

    tests: tuple[str, ...] = ()
    is_shown: bool = True
    """Whether a run showed them to pass."""


def position(failure: Failure, candidate: Candidate) -> Hashable:
    """Where a run stopped, by the base's line numbers, so that candidates can be compared."""
    way = tuple((f.path, candidate.base_line(f.path, f.line)) for f in failure.frames[:8])
    return failure.test, failure.signature, way


def is_setback(old: Failure, new: Failure) -> bool:
    """Whether a step made things worse: an earlier phase, a hang, or a fault of its own."""
    if new.phase not in _PHASES or new.cause.type in ("RecursionError", "UnboundLocalError"):
        return True
    if old.phase == "collect":
        return False
    return new.phase == "collect" or (
        new.test == old.test and _PHASES[new.phase] < _PHASES.get(old.phase, 0)
    )


def is_excusable(
    failure: Failure, goal: Goal, candidate: Candidate, trace: Callable[[], Run]
) -> bool:
    """Whether a test of the ticket may stay red, since its failure has another cause."""
    known = goal.failing.get(failure.test)
    if failure.test in goal.optional and known and same_failure(known, failure):
        return True
    if known and known.phase != "collect" and failure.test not in goal.optional:
        return False
    if failure.test not in goal.optional and goal.names(failure.test):
        return False
    if environment_fault(failure, candidate.source):
        return True
    # Only now collected: a test's own assertion that fails without running any changed line.
    own = failure.cause.type == "AssertionError" and any(
        is_test_path(f.path) for f in failure.frames[:1]
    )
    return own and failure.test not in _resting_on(candidate, trace())


def cured_part(goal: Goal, candidate: Candidate, run: Run, trace: Callable[[], Run]) -> CuredPart:
    """The tests that pass, if the candidate surely mends the error and the rest have another."""
    is_rule = candidate.kinds <= RULE_BASED and not doubts_of(candidate.steps)
    is_sure = is_rule or goal.failure.cause.type in _WRONG_NAMES
    failures = goal.failures(run)
    passed = tuple(result.test for result in goal.results(run) if result.status == "passed")
    if not (is_sure and passed and all(_lies_elsewhere(f, goal, candidate) for f in failures)):
        return CuredPart()
    # A wrong result may be the patch's doing, unless other tests show that its lines work.
    wrong = {failure.test for failure in failures if failure.cause.type == "AssertionError"}
    resting = _resting_on(candidate, trace()) if wrong else set()
    return CuredPart(() if resting & wrong and resting.isdisjoint(passed) else passed)


def untried_part(goal: Goal, stuck: Sequence[Failure]) -> CuredPart:
    """The tests other than those that are `stuck`. They may pass if they are tried alone."""
    others = tuple(sorted(goal.failing.keys() - {failure.test for failure in stuck}))
    return CuredPart(others if len(others) < len(goal.failing) else (), is_shown=False)


def meets_another_name(goal: Goal, candidate: Candidate, run: Run) -> bool:
    """Whether every test gets past one wrong name, and stops at a second."""
    failures = goal.failures(run)
    return (
        len(failures) == len(goal.results(run))
        and all(failure.cause.type in _WRONG_NAMES for failure in (goal.failure, *failures))
        and all(_lies_elsewhere(failure, goal, candidate) for failure in failures)
    )


def _lies_elsewhere(failure: Failure, goal: Goal, candidate: Candidate) -> bool:
    changed = {(part.edit.path, n) for part in candidate.parts for n in candidate.lines(part)}
    is_own = any((frame.path, frame.line) in changed for frame in failure.frames[:1])
    return not (is_own or is_setback(goal.failure, failure) or same_failure(failure, goal.failure))


def _resting_on(candidate: Candidate, traced: Run) -> set[str]:
    """The tests that run a line which the candidate affects."""
    affected = set(_affected(candidate))
    return {
        result.test
        for result in traced.results
        if any((path, n) in affected for path, lines in result.executed.items() for n in lines)
    }


def _affected(candidate: Candidate) -> Iterator[tuple[str, int]]:
    """The changed lines; and for a change that runs at import, the lines that use its names."""
    for part in candidate.parts:
        file = candidate.source[part.edit.path]
        lines = set(candidate.lines(part))
        names: set[str] = set()
        for statement in filter(None, map(file.statement_at, candidate.lines(part))):
            if isinstance(statement, Function) or not file.function_at(statement.lineno):
                lines.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
                names.update(bindings(ast.Module([statement], [])))
        for node in file.parents:
            if isinstance(node, ast.Name | ast.Attribute) and last_name(node) in names:
                lines.add(node.lineno)
        yield from ((file.path, line) for line in lines)
