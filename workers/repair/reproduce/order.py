"""Finds the earlier tests that make a test fail which passes alone."""

from collections.abc import Sequence
from contextlib import suppress

from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness

_MOST_PREDECESSORS = 2000


def failing_order(tests: Sequence[str], harness: Harness) -> tuple[tuple[str, ...], Run] | None:
    """The fewest predecessors found after which `tests` fail, and a run that shows it."""

    def after(predecessors: Sequence[str]) -> Run | None:
        run = harness.run(harness.trial(harness.waivers.lifted, tests=(*predecessors, *tests)))
        return run if any(failure.test in tests for failure in run.failures) else None

    found = None
    with suppress(OutOfTime), harness.budget.stage("order", share=0.25):
        suite = harness.run(harness.trial(args=harness.options.suite, collect_only=True)).collected
        last = max((at for at, test in enumerate(suite) if test in tests), default=0)
        earlier = tuple(test for test in suite[:last] if test not in tests)[-_MOST_PREDECESSORS:]
        halves = [earlier] if earlier else []
        while halves:
            half = halves.pop()
            if run := after(half):
                found, middle = (half, run), len(half) // 2
                halves = [half[:middle], half[middle:]] if middle else []
    return found
