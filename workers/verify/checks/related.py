"""Every related test that passed still passes, in the same order, and none vanishes."""

from collections.abc import Iterator
from typing import NamedTuple

from fixers.node_ids import file_of, holds
from fixers.problem import Failure
from fixers.syntax.names import function_of_test
from fixers.wording import count, listing, quoted
from workers.failures.comparison import recurrence, same_failure
from workers.runner.guest.selection import scope_of
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.verify.checks.cured import cold_trial
from workers.verify.context import RunContext, SuiteRuns
from workers.verify.evidence import Check, Finding, RunRecord


class Losses(NamedTuple):
    """The tests that passed on the base and did not with the patch."""

    broken: dict[str, str]
    """Lost twice, each with what became of it."""
    deleted: list[str]
    unsteady: list[str]
    reordered: bool = False


def check(context: RunContext) -> Iterator[Finding | Check]:
    if context.goal and not context.goal.is_slow:
        context.harness.start_early(cold_trial(context.goal, context))
    suite, before, after = context.suite_runs
    if suite.left_out:
        text = (
            f"Related tests did not fit the time budget or this machine: {listing(suite.left_out)}."
        )
        yield Finding(check="not-run", level="doubt", text=text)
    if not (before and after):
        yield Finding(check="not-run", level="doubt", text="No related test was run.")
        yield Check(name="unbroken", passed=False, summary="No related test was run.")
        return
    lost = losses(context)
    for test, how in list(lost.broken.items())[:5]:
        text = f"It breaks a test that passed: `{test}` {how}."
        yield Finding(check="broken-test", level="blocks", text=text)
    if lost.reordered:
        text = "It changes the order in which the related tests run."
        yield Finding(check="test-order", level="doubt", text=text)
    for name, tests, text in (
        *_doubts(context.goal, lost, before, after),
        *_still_red(context, after),
    ):
        if tests:
            yield Finding(check=name, level="doubt", text=f"{text} {listing(tests)}.")
    if not lost.broken and not _passed(after).keys() - set(
        context.goal.failing if context.goal else ()
    ):
        text = "No other test passes, so none shows that the patch breaks nothing."
        yield Finding(check="not-run", level="doubt", text=text)
    yield Check(
        name="unbroken",
        summary=_summary(suite.name, before, after, lost),
        runs=(RunRecord.of(before, patched=False), RunRecord.of(after, patched=True)),
        notes=_notes(uncovered(context.suite_runs), before, after),
    )


def uncovered(runs: SuiteRuns) -> list[Failure]:
    """Failures that the patch brought to light: of tests that did not pass, nor fail so."""
    _, before, after = runs
    if not (before and after):
        return []
    passed = _passed(before)
    return [f for f in after.failures if f.test not in passed and not recurrence(f, before)]


def losses(context: RunContext) -> Losses:
    """A loss counts as broken only if it shows again, in fewer tests or in the same order."""
    suite, before, after = context.suite_runs
    if not (before and after):
        return Losses({}, [], [])
    deleted = [test for test in _lost(before, after) if _is_deleted(test, after, context)]
    lost = [test for test in _lost(before, after) if test not in deleted]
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
    """A test that the trace itself upsets is lost on the base too, whatever the patch."""
    if not tests:
        return []
    harness, paths = context.harness, context.diff.paths
    run = harness.run(harness.trial(tests=tests, trace=True, trace_paths=paths, timeout=limit))
    return [test for test in tests if test in _passed(run)]


def _is_deleted(test: str, after: Run, context: RunContext) -> bool:
    """Whether the patch edits the test away, and does not just stop it running."""
    diff, path = context.diff, file_of(test)
    if any(holds(result.test, test) for result in after.results):
        return False
    if path not in diff.after or (
        function_of_test(diff.before, test) and not function_of_test(diff.after, test)
    ):
        return True
    # A row of parameters has no definition of its own, nor has a doctest or an inherited test.
    function = test.partition("[")[0]
    is_edited = path in diff.paths or any(file.is_test for file in diff.files)
    others_remain = any(holds(function, other) for other in after.collected)
    return is_edited and (others_remain or not function_of_test(diff.before, test))


def _fate(test: str, patched: Run) -> str:
    result = next((r for r in patched.results if holds(r.test, test)), None)
    if result and result.failure:
        return f"now fails with {quoted(result.failure.headline)}"
    return f"is now {result.status}" if result else "no longer runs"


def _doubts(
    goal: Goal | None, lost: Losses, before: Run, after: Run
) -> Iterator[tuple[str, list[str], str]]:
    yield "removed-test", lost.deleted, "These tests passed, and are deleted or renamed:"
    yield "flaky-related", lost.unsteady, "These related tests pass only some of the time:"
    if goal:
        alike = [f.test for f in after.failures if same_failure(f, goal.failure)]
        yield "same-failure", alike, "The same failure remains in"
        cured = [test for test in goal.tests if test not in goal.excused]
        relapsed = [
            test
            for test in (failure.test for failure in after.failures)
            if any(holds(one, test) for one in cured) and test not in (*goal.excused, *alike)
        ]
        yield "still-failing", relapsed, "These pass alone, but fail among the related tests:"
    ended = {result.test for result in before.results}
    # A related file may well hold no test, but a test that is asked for by name must exist.
    named = [test for test in before.unmatched if "::" in test]
    unrun = [*named, *(test for test in before.collected if test not in ended)]
    yield "not-run", unrun, "These related tests did not run, or do not exist:"


def _still_red(context: RunContext, after: Run) -> Iterator[tuple[str, list[str], str]]:
    """The failures that no other finding names, and that the patch has a bearing on."""
    goal, diff = context.goal, context.diff
    before = context.suite_runs.before
    known = {*(_passed(before) if before else ()), *(goal.excused if goal else ())}
    results = [
        result
        for result in after.results
        if result.failure and not any(holds(result.test, test) for test in known)
        if not (goal and (goal.names(result.test) or same_failure(result.failure, goal.failure)))
    ]
    running = [r.test for r in results if any(f.is_run_by(r.executed) for f in diff.files)]
    yield "still-failing", running, "These tests run the changed code, and fail:"
    unloaded = [r.test for r in results if r.failure and r.failure.phase == "collect"]
    reaching = context.related.graph.tests_reaching(diff.paths) if unloaded else []
    scopes = {test: scope_of(file_of(test)) for test in unloaded}
    uncollected = [t for t in unloaded if any(holds(scopes[t], file) for file in reaching)]
    yield "not-collected", uncollected, "These related tests could not be collected:"


def _passed(run: Run) -> dict[str, None]:
    return dict.fromkeys(result.test for result in run.results if result.status == "passed")


def _lost(before: Run, after: Run) -> list[str]:
    still = _passed(after)
    return [test for test in _passed(before) if test not in still]


def _reordered(before: Run, after: Run) -> bool:
    first, second = _passed(before), _passed(after)
    return [test for test in first if test in second] != [test for test in second if test in first]


def _summary(suite: str, before: Run, after: Run, lost: Losses) -> str:
    passed, now = _passed(before), _passed(after)
    files = count(len({file_of(result.test) for result in after.results}), "file")
    held = "all of them still pass" if passed.keys() <= now.keys() else "none of them is broken"
    if lost.broken:
        held = f"the patch breaks {len(lost.broken)} of them"
    summary = f"In {suite} ({files}), {count(len(passed), 'test')} passed before, and {held}"
    if not passed:
        summary = f"In {suite} ({files}), no test passed before"
    if gained := len(now.keys() - passed.keys()):
        summary += f"; {gained} more now {'passes' if gained == 1 else 'pass'}"
    return f"{summary}."


def _notes(new: list[Failure], before: Run, after: Run) -> tuple[str, ...]:
    tests = [failure.test for failure in new]
    notes = []
    if new:
        notes.append(
            f"These did not pass before, and now get as far as another failure, such as "
            f"{quoted(new[0].headline)}: {listing(tests, 10)}."
        )
    if old := [failure.test for failure in after.failures if recurrence(failure, before)]:
        notes.append(f"Failing with and without the patch: {listing(old, 3)}.")
    return tuple(notes)
