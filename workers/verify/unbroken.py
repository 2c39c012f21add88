"""Every related test that passed still passes, in the same order, and none vanishes."""

from dataclasses import dataclass

from fixers.node_ids import file_of, holds
from fixers.problem import Failure
from fixers.proposal import Kind
from fixers.wording import count, listing, quoted
from workers.failures.comparison import recurrence, same_failure
from workers.git import Change
from workers.repair.candidate import Candidate
from workers.repair.report import Check
from workers.repair.stop import Rejected
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness, record
from workers.trials.related import Related, Suite


@dataclass(frozen=True)
class Comparison:
    """The related tests, without and with some changes."""

    changes: tuple[Change, ...]
    suite: Suite
    before: Run | None = None
    after: Run | None = None

    @classmethod
    def of(
        cls, candidate: Candidate, changes: tuple[Change, ...], goal: Goal | None, related: Related
    ) -> "Comparison":
        # Tracing is slow, and only needed for edits that the failing tests need not execute.
        trace = goal is None or any(edit.role == "companion" for edit in candidate.edits)
        paths = candidate.paths if trace else ()
        return cls(
            changes, *related.compare(candidate.paths, changes, trace=trace, trace_paths=paths)
        )

    @property
    def uncovered(self) -> list[Failure]:
        """Failures that the changes brought to light: of tests that did not pass, nor fail so."""
        if not (self.before and self.after):
            return []
        before, passed = self.before, _passed(self.before)
        return [
            f for f in self.after.failures if f.test not in passed and not recurrence(f, before)
        ]


def unbroken(
    comparison: Comparison, candidate: Candidate, goal: Goal | None, harness: Harness
) -> Check:
    suite, before, after = comparison.suite, comparison.before, comparison.after
    doubts = []
    if suite.left_out:
        doubts.append(
            f"Related tests did not fit the time budget or this machine: {listing(suite.left_out)}."
        )
    if not (before and after):
        summary = "No related test was run."
        return Check(
            name="unbroken", passed=True, summary=summary, doubts=tuple(doubts) or (summary,)
        )

    if unsteady := _confirm_losses(comparison, before, after, harness):
        doubts.append(f"These related tests pass only some of the time: {listing(unsteady)}.")
    own = set(goal.failing) if goal else set()
    if not _passed(after).keys() - own:
        doubts.append("No other test passes, so none shows that the patch breaks nothing.")
    if goal and (alike := [f.test for f in after.failures if same_failure(f, goal.failure)]):
        text = f"The same failure remains in {listing(alike)}."
        if not candidate.kinds.isdisjoint({Kind.GUESS, Kind.MODEL}):
            raise Rejected(text)
        doubts.append(text)
    if goal and (relapsed := _relapsed(goal, after)):
        doubts.append(f"These pass alone, but fail among the related tests: {listing(relapsed)}.")
    if unrun := _unrun(before):
        doubts.append(f"These related tests did not run, or do not exist: {listing(unrun)}.")
    return Check(
        name="unbroken",
        passed=True,
        summary=_summary(suite, before, after, len(unsteady)),
        runs=(record(before, patched=False), record(after, patched=True)),
        doubts=tuple(doubts),
        notes=_notes(comparison, after),
    )


def _relapsed(goal: Goal, after: Run) -> list[str]:
    """The cured tests that fail in the suite, in another way than on the base."""
    cured = [test for test in goal.tests if test not in goal.excused]
    return [
        failure.test
        for failure in after.failures
        if any(holds(test, failure.test) for test in cured)
        and failure.test not in goal.excused
        and not same_failure(failure, goal.failure)
    ]


def _unrun(before: Run) -> list[str]:
    ended = {result.test for result in before.results}
    # A related file may well hold no test, but a test that is asked for by name must exist.
    named = [test for test in before.unmatched if "::" in test]
    return [*named, *(test for test in before.collected if test not in ended)]


def _passed(run: Run) -> dict[str, None]:
    return dict.fromkeys(result.test for result in run.results if result.status == "passed")


def _lost(before: Run, after: Run) -> list[str]:
    still = _passed(after)
    return [test for test in _passed(before) if test not in still]


def _reordered(before: Run, after: Run) -> bool:
    first, second = _passed(before), _passed(after)
    return [test for test in first if test in second] != [test for test in second if test in first]


def _confirm_losses(comparison: Comparison, before: Run, after: Run, harness: Harness) -> list[str]:
    """Reject the patch for a loss that shows twice, and return those that showed only once."""
    lost = _lost(before, after)
    if not lost and not _reordered(before, after):
        return []
    suite = comparison.suite
    # A few of the lost tests usually settle it; a break that depends on order needs them all.
    few = [{"tests": tuple(lost[:3])}] if lost else []
    for selection in (*few, {"tests": suite.tests, "args": suite.args}):
        limit = 30 + 10 * before.seconds
        trials = [
            harness.trial(changes, timeout=limit, take=1, **selection)
            for changes in ((), comparison.changes)
        ]
        without, patched = harness.run_all(trials)
        if broken := [test for test in _lost(without, patched) if test in lost]:
            result = next((r for r in patched.results if r.test == broken[0]), None)
            how = "no longer runs" if result is None else f"is now {result.status}"
            if result and result.failure:
                how = f"now fails with {quoted(result.failure.headline)}"
            raise Rejected(f"It breaks a test that passed: `{broken[0]}` {how}.")
    if _reordered(before, after) and _reordered(without, patched):
        raise Rejected("It changes the order in which the related tests run.")
    # An id that holds an address or a time differs in every run, patch or no patch.
    return [test for test in lost if test in without.collected]


def _summary(suite: Suite, before: Run, after: Run, unsteady: int) -> str:
    passed, now = _passed(before), _passed(after)
    files = count(len({file_of(result.test) for result in after.results}), "file")
    held = "none of them is broken" if unsteady else "all of them still pass"
    summary = f"In {suite.name} ({files}), {count(len(passed), 'test')} passed before, and {held}"
    if not passed:
        summary = f"In {suite.name} ({files}), no test passed before"
    gained = len(now.keys() - passed.keys())
    return (
        f"{summary}; {gained} more now {'passes' if gained == 1 else 'pass'}."
        if gained
        else f"{summary}."
    )


def _notes(comparison: Comparison, after: Run) -> tuple[str, ...]:
    uncovered = {failure.test: failure for failure in comparison.uncovered}
    old = [failure.test for failure in after.failures if failure.test not in uncovered]
    notes = []
    if uncovered:
        first = next(iter(uncovered.values())).headline
        notes.append(
            f"These did not pass before, and now get as far as another failure, such as "
            f"{quoted(first)}: {listing(uncovered, 10)}."
        )
    if old:
        notes.append(f"Failing with and without the patch: {listing(old, 3)}.")
    return tuple(notes)
