"""Every related test that passed still passes, in the same order, and none vanishes."""

from collections.abc import Iterator

from fixers.node_ids import file_of, holds
from fixers.problem import Failure
from fixers.wording import count, listing, quoted
from workers.failures.comparison import recurrence, same_failure
from workers.runner.guest.selection import scope_of
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.verify.checks.cured import cold_trial
from workers.verify.context import RunContext, SuiteRuns
from workers.verify.evidence import Check, Finding, RunRecord
from workers.verify.losses import Losses, losses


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
    others = set(after.passed_tests).difference(context.goal.failing if context.goal else ())
    if not (lost.broken or others):
        text = "No other test passes, so none shows that the patch breaks nothing."
        yield Finding(check="not-run", level="doubt", text=text)
    yield Check(
        name="unbroken",
        summary=_summary(suite.name, before, after, lost),
        runs=(RunRecord.of(before, patched=False), RunRecord.of(after, patched=True)),
        notes=_notes(uncovered(context.suite_runs), before, after),
    )


def uncovered(runs: SuiteRuns) -> list[Failure]:
    """The new failures of tests that did not pass before either, as they now get further."""
    _, before, after = runs
    if not (before and after):
        return []
    passed = set(before.passed_tests)
    return [f for f in after.failures if f.test not in passed and not recurrence(f, before)]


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
    """The failing tests that run or import the changed code, and that no other finding names."""
    goal, diff = context.goal, context.diff
    before = context.suite_runs.before
    known = {*(before.passed_tests if before else ()), *(goal.excused if goal else ())}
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


def _summary(suite: str, before: Run, after: Run, lost: Losses) -> str:
    passed, now = set(before.passed_tests), set(after.passed_tests)
    files = count(len({file_of(result.test) for result in after.results}), "file")
    held = "all of them still pass" if passed <= now else "none of them is broken"
    if lost.broken:
        held = f"the patch breaks {len(lost.broken)} of them"
    summary = f"In {suite} ({files}), {count(len(passed), 'test')} passed before, and {held}"
    if not passed:
        summary = f"In {suite} ({files}), no test passed before"
    if gained := len(now - passed):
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
