"""Finds the earlier tests that make a test fail which passes alone."""

from collections.abc import Sequence
from contextlib import suppress

from fixers.node_ids import file_of
from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness

_MOST_PREDECESSORS = 2000
Order = tuple[str, ...]


def failing_order(
    tests: Sequence[str], harness: Harness, earlier: Order | None = None
) -> tuple[Order, Run] | None:
    """The fewest of `earlier` found after which `tests` fail, and a run that shows it.

    By default, `earlier` holds the tests that the suite runs before them.
    """
    found: list[tuple[Order, Run]] = []

    def fails_after(order: Order) -> bool:
        run = harness.run(harness.trial(harness.waivers.lifted, tests=(*order, *tests)))
        if fails := any(failure.test in tests for failure in run.failures):
            found.append((order, run))
        return fails

    def needed(before: Order, some: Order, after: Order) -> Order:
        if len(some) == 1:
            return some
        left, right = some[: len(some) // 2], some[len(some) // 2 :]
        for half in (right, left):
            if fails_after(before + half + after):
                return needed(before, half, after)
        left = needed(before, left, right + after)
        return left + needed(before + left, right, after)

    with suppress(OutOfTime), harness.budget.stage("order", share=0.5):
        earlier = _suite_before(tests, harness) if earlier is None else earlier
        if earlier and fails_after(earlier):
            needed((), earlier, ())
    return min(found, key=lambda pair: len(pair[0]), default=None)


def _suite_before(tests: Sequence[str], harness: Harness) -> Order:
    """With the later files too, as pytest imports them all before it runs any."""
    suite = harness.run(harness.trial(args=harness.options.suite, collect_only=True)).collected
    last = max((at for at, test in enumerate(suite) if test in tests), default=0)
    later = dict.fromkeys(map(file_of, suite[last:])).keys() - map(file_of, suite[: last + 1])
    earlier = tuple(test for test in suite[:last] if test not in tests)[-_MOST_PREDECESSORS:]
    return (*map(only_imported, sorted(later)), *earlier)


def only_imported(file: str) -> str:
    """An id that names no test, so that its file is imported and nothing of it runs."""
    return f"{file}::_"
