"""Finds the related tests that passed on the base and not with the patch, and runs them again."""

from typing import NamedTuple

from fixers.node_ids import file_of, holds, without_parameters
from fixers.syntax.names import function_of_test
from fixers.wording import quoted
from workers.runner.trial import Run
from workers.verify.context import RunContext


class Losses(NamedTuple):
    """The tests that passed on the base and did not with the patch."""

    broken: dict[str, str]
    """Lost twice, each with what became of it."""
    deleted: list[str]
    unsteady: list[str]
    reordered: bool = False


def losses(context: RunContext) -> Losses:
    """A test counts as broken only if it is lost a second time: alone, or in the same order."""
    suite, before, after = context.suite_runs
    if not (before and after):
        return Losses({}, [], [])
    gone = _lost(before, after)
    deleted = [test for test in gone if _is_deleted(test, after, context)]
    lost = [test for test in gone if test not in deleted]
    if not lost and not _reordered(before, after):
        return Losses({}, deleted, [])
    harness, limit = context.harness, 30 + 10 * before.seconds
    few = [{"tests": tuple(lost[:200])}] if lost else []
    for selection in (*few, {"tests": suite.tests, "args": suite.args}):
        sides = ((), context.changes)
        without, patched = harness.run_all(
            [harness.trial(changes, timeout=limit, take=1, **selection) for changes in sides]
        )
        if broken := [test for test in _lost(without, patched) if test in lost]:
            return Losses({test: _fate(test, patched) for test in broken}, deleted, [])
    moves_tests = any(file.is_test for file in context.diff.files)
    reordered = not moves_tests and _reordered(before, after) and _reordered(without, patched)
    # An id that holds an address or a time differs in every run, patch or no patch.
    unsteady = [test for test in lost if test in without.collected]
    return Losses({}, deleted, _passing_when_traced(unsteady, context, limit), reordered)


def _passing_when_traced(tests: list[str], context: RunContext, limit: float) -> list[str]:
    """Those that pass on the base under a trace. The others are upset by the trace itself."""
    if not tests:
        return []
    harness, paths = context.harness, context.diff.paths
    run = harness.run(harness.trial(tests=tests, trace=True, trace_paths=paths, timeout=limit))
    passed = set(run.passed_tests)
    return [test for test in tests if test in passed]


def _is_deleted(test: str, after: Run, context: RunContext) -> bool:
    """Whether the patch deletes the test, as opposed to keeping it from running."""
    diff, path = context.diff, file_of(test)
    if any(holds(result.test, test) for result in after.results):
        return False
    if path not in diff.after or (
        function_of_test(diff.before, test) and not function_of_test(diff.after, test)
    ):
        return True
    # A row of parameters has no definition of its own, nor has a doctest or an inherited test.
    function = without_parameters(test)
    is_edited = path in diff.paths or any(file.is_test for file in diff.files)
    others_remain = any(holds(function, other) for other in after.collected)
    return is_edited and (others_remain or not function_of_test(diff.before, test))


def _fate(test: str, patched: Run) -> str:
    result = next((r for r in patched.results if holds(r.test, test)), None)
    if result and result.failure:
        return f"now fails with {quoted(result.failure.headline)}"
    return f"is now {result.status}" if result else "no longer runs"


def _lost(before: Run, after: Run) -> list[str]:
    still = set(after.passed_tests)
    return [test for test in dict.fromkeys(before.passed_tests) if test not in still]


def _reordered(before: Run, after: Run) -> bool:
    first, second = (dict.fromkeys(run.passed_tests) for run in (before, after))
    return [test for test in first if test in second] != [test for test in second if test in first]
