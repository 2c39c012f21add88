"""Sorts a run's failures into the sets that one patch is asked to cure."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from fixers.problem import Failure
from fixers.source import Source
from workers.failures.comparison import Cause, cause_of, place
from workers.failures.machine import environment_fault
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness, Obstacle


def by_error(failures: Iterable[Failure]) -> list[list[Failure]]:
    """The groups that `triage` makes of a CI run."""
    groups: dict[Cause, list[Failure]] = defaultdict(list)
    for failure in failures:
        groups[cause_of(failure.test, failure.cause)].append(failure)
    return list(groups.values())


def is_wrong_result(failure: Failure, source: Source) -> bool:
    """Whether a test's own check failed, which does not show where the fault lies."""
    in_test = all(source.is_test(frame.path) for frame in failure.frames[:1])
    return in_test and failure.cause.type in ("AssertionError", "Failed")


def distinct_errors(failures: Collection[Failure], source: Source) -> list[list[Failure]]:
    """With no run to tell them apart, all the wrong results count as one error."""
    wrong = [failure for failure in failures if is_wrong_result(failure, source)]
    crashes = (failure for failure in failures if not is_wrong_result(failure, source))
    return [*by_error(crashes), *filter(None, [wrong])]


def next_cause(
    failures: Collection[Failure], apart: Collection[str], harness: Harness
) -> list[Failure]:
    """The failures to take up next. The tests in `apart` have been tried with others, in vain."""
    source = harness.source

    def urgency(group: list[Failure]) -> tuple[object, ...]:
        # An error at collection hides tests, and a crash says more of its cause than a result does.
        first = group[0]
        is_lack = environment_fault(first, source) is not None
        return is_lack, first.phase != "collect", is_wrong_result(first, source), -len(group)

    first, *others = sorted(by_error(failures), key=urgency)
    others = [group for group in others if {first[0].test, group[0].test}.isdisjoint(apart)]
    if not is_wrong_result(first[0], source):
        # The messages of one line may differ only in the values that they quote.
        return [*first, *(f for group in others for f in group if place(f) == place(first[0]))]
    if others := [group for group in others if is_wrong_result(group[0], source)]:
        with suppress(OutOfTime, Obstacle):
            return _with_same_code(first, others, harness)
    return first


def _with_same_code(
    first: list[Failure], others: list[list[Failure]], harness: Harness
) -> list[Failure]:
    """Adds the groups that run product lines which `first` runs too.

    One slip can upset many tests, and a patch for only some of them may be a wrong one.
    """
    tests = tuple(group[0].test for group in (first, *others))
    run = harness.run(harness.trial(tests=tests, trace=True, timeout=harness.budget.left / 8))
    lines = defaultdict[str, set[tuple[str, int]]](set)
    for result in run.results:
        for path, numbers in result.executed.items():
            if not harness.source.is_test(path):
                lines[result.test].update((path, number) for number in numbers)
    alike = (group for group in others if lines[group[0].test] & lines[first[0].test])
    return [*first, *(failure for group in alike for failure in group)]
