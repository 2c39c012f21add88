"""Works out which failing tests a patch is for: those that are named, or those that it cures."""

from collections.abc import Sequence
from dataclasses import replace

from fixers.node_ids import file_of, holds
from fixers.problem import Failure
from workers.failures.comparison import repetition, shows_error
from workers.git import Change
from workers.runner.guest.selection import scope_of
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.related import Related
from workers.trials.selection import named_tests, no_such_test, note_unknown, run_named
from workers.verify.context import suite_runs
from workers.verify.diff import Diff


def find_goal(diff: Diff, harness: Harness, related: Related) -> Goal | None:
    """The tests that fail on the base: those that are named, or else those that the patch cures."""
    if named := named_tests(harness, diff.after):
        goal = _named_goal(named, diff, harness)
    else:
        goal = _cured_goal(diff, harness, related)
    if goal is None or goal.is_slow:
        return goal
    traced = harness.run(harness.attempt(goal, trace=True))
    return replace(goal, failure=repetition(goal.failure, traced) or goal.failure)


def test_changes(diff: Diff) -> tuple[Change, ...]:
    """The patch's changes to tests, if it changes other files too."""
    paths = {path for file in diff.files if file.is_test for path in (file.path, file.old_path)}
    changes = tuple(change for change in diff.changes if change.path in paths)
    return changes if len(changes) < len(diff.changes) else ()


def new_failures(diff: Diff, after: Run | None, harness: Harness) -> tuple[list[Failure], float]:
    """How the tests that the patch adds or changes fail on the base, and the seconds it took."""
    carried = test_changes(diff)
    passed = after.passed_tests if after else []
    files = {change.path for change in carried}
    # A changed `conftest.py`, fixture or data file can be any test's.
    own = [test for test in passed if file_of(test) in files] or passed
    if not (carried and own):
        return [], 0
    paths = tuple(dict.fromkeys(map(file_of, own)))
    run = harness.run(harness.trial(carried, tests=paths, timeout=harness.budget.total / 4))
    return [f for f in run.failures if passing_under(f, own)], run.seconds


def passing_under(failure: Failure, passed: Sequence[str]) -> list[str]:
    """The passing tests that a failure stood for: itself, or those that it kept from loading."""
    return [test for test in passed if holds(scope_of(failure.test), test)]


def _named_goal(named: list[str], diff: Diff, harness: Harness) -> Goal | None:
    """If the base's own tests pass, the patch's version of the tests is tried on the base."""
    tests, patched = run_named(named, harness, diff.changes, harness.budget.total / 4)
    for carried in dict.fromkeys([(), test_changes(diff)]):
        trial = harness.trial([*carried, *harness.waivers.lifted], tests=tests)
        if (run := harness.run(trial)).failures:
            break
    else:
        if not (run.results or patched.results):
            raise no_such_test(tests)
        return None
    note_unknown([test for test in patched.unmatched if test in run.unmatched], harness)
    error = harness.request.error
    wanted = [f for f in run.failures if not error or shows_error(f, error)] or run.failures
    collects = all(failure.phase != "collect" for failure in run.failures)
    goal = _goal(wanted, run.seconds, harness, carried)
    goal = replace(goal, failing={failure.test: failure for failure in run.failures})
    goal = replace(goal, tests=tuple(goal.failing) if collects else tests)
    if _renames_rows(goal, diff, harness):
        goal = goal.by_function()
    # The ticket is not about another error, nor about all that a broken import hid.
    others = goal.failing.keys() - {failure.test for failure in wanted}
    hidden = {f.test for f in patched.failures if f.phase != "collect" and not goal.names(f.test)}
    red = {failure.test for failure in patched.failures}
    # One that passed on the base is not "still" failing: it must pass, as the others must.
    lost = sorted(red.intersection(run.passed_tests))
    goal = replace(goal, tests=tuple(dict.fromkeys([*goal.tests, *lost])))
    return goal.excusing(sorted(red & (others | (hidden - {*goal.failing, *lost}))))


def _renames_rows(goal: Goal, diff: Diff, harness: Harness) -> bool:
    """Whether the patch gives a failing row of parameters another id, and deletes no row."""
    functions = goal.by_function().tests
    if functions == goal.tests or not any(file.is_test for file in diff.files):
        return False
    listings = [
        harness.trial(side, tests=functions, collect_only=True) for side in ((), diff.changes)
    ]
    before, after = (set(run.collected) for run in harness.run_all(listings))
    return len(after) >= len(before) and not after.issuperset(goal.tests)


def _cured_goal(diff: Diff, harness: Harness, related: Related) -> Goal | None:
    _, before, after = suite_runs(diff, related)
    if not (before and after):
        return None
    passed = after.passed_tests
    failures, seconds = [f for f in before.failures if passing_under(f, passed)], before.seconds
    carried = () if failures else test_changes(diff)
    if not failures:
        failures, seconds = new_failures(diff, after, harness)
    if not failures:
        return None
    tests = dict.fromkeys(test for failure in failures for test in passing_under(failure, passed))
    return replace(_goal(failures, seconds, harness, carried), tests=tuple(tests))


def _goal(
    failures: Sequence[Failure], seconds: float, harness: Harness, carried: tuple[Change, ...]
) -> Goal:
    return Goal(
        failure=failures[0],
        tests=tuple(failure.test for failure in failures),
        seconds=seconds,
        is_slow=seconds > harness.options.slow_after,
        failing={failure.test: failure for failure in failures},
        carried=carried,
    )
