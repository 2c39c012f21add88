"""How often a flaky test fails, and what makes it fail every time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil, log

from fixers.proposal import Exhibit
from workers.failures.comparison import repetition
from workers.repair.reproduce.conditions import Trigger, trigger
from workers.repair.stop import Stop
from workers.runner.execution.seeds import FIRST_FRESH, hash_seed, varied_seeds
from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_REPLAYS = 3
_MISSED = 0.001


@dataclass(frozen=True)
class Rate:
    failing: tuple[int, ...]
    passing: tuple[int, ...]
    summary: str
    """The only count of failed runs that a report gives, and the cause."""
    command: str
    is_seeded: bool = False
    """The seed decides the result."""

    @property
    def text(self) -> str:
        runs = len(self.failing) + len(self.passing)
        return f"{len(self.failing)} of {runs} runs ({len(self.failing) / runs:.0%})"

    @property
    def exhibit(self) -> Exhibit:
        seeds = ", ".join(map(str, self.failing[:20]))
        return Exhibit(title="Seeds", text=f"Failing seeds: {seeds}")


def flakiness(goal: Goal, earlier: Sequence[Run], harness: Harness) -> Rate | None:
    """None if the test does not fail again. `earlier` runs count too."""
    runs = {run.seed: run for run in earlier}
    wanted = varied_seeds(harness.options.runs or harness.repeats(goal, 1 / 10, 6, 24))
    with suppress(OutOfTime):
        fresh = harness.attempt(goal, seeds=tuple(seed for seed in wanted if seed not in runs))
        runs |= {run.seed: run for run in harness.run_all([fresh])}
    failing = [run for run in runs.values() if goal.failure.test in [f.test for f in run.failures]]
    if not failing:
        return None
    passing = tuple(seed for seed, run in runs.items() if run not in failing)
    summary = goal.flakiness(len(failing), len(runs))
    if not passing:
        summary = f"`{goal.failure.test}` failed in all {len(runs)} runs, but not in one way."
    # Enough tries that a person all but surely sees it fail.
    tries = ceil(log(_MISSED) / log(1 - len(failing) / (2 * len(runs))))
    loop = f"(for _ in $(seq {tries}); do {failing[0].command} || exit; done)"
    rate = Rate(tuple(run.seed for run in failing), passing, summary, loop)
    with suppress(OutOfTime):
        return _with_cause(rate, goal, harness) if passing else rate
    return rate


def late_pass(goal: Goal, harness: Harness) -> Stop | None:
    """A test that fails two times in three often fails the three runs that reproduce it."""
    # Fresh seeds would each start an interpreter, for every failure that has no patch.
    seeds = tuple(range(harness.repeats(goal, 1 / 80, 0, 10)))
    runs = harness.run_all([harness.attempt(goal, seeds=seeds)])
    if not any(run.passed for run in runs):
        return None
    failed = sum(not run.passed for run in runs)
    return Stop.flaky(goal, goal.flakiness(failed, len(runs)), runs[0].command, runs)


def condition_of(goal: Goal, harness: Harness) -> Trigger | None:
    return trigger(harness.attempt(goal), lambda run: bool(repetition(goal.failure, run)), harness)


def _with_cause(rate: Rate, goal: Goal, harness: Harness) -> Rate:
    if found := condition_of(goal, harness):
        return replace(rate, summary=f"{rate.summary} {found.sentence}", command=found.run.replay)
    # The last seeds ran this test alone. One replay is cold, as the reader's own will be.
    bad, good = (
        harness.run_all(
            [
                harness.attempt(goal, seeds=seeds[-1:], cold=n == 1, take=n + 1)
                for n in range(_REPLAYS)
            ]
        )
        for seeds in (rate.failing, rate.passing)
    )
    if not all(map(goal.failures, bad)) or any(map(goal.failures, good)):
        cause = (
            "Neither a seed nor a fixed clock or order of threads decided it: look for a source "
            "that no seed sets, such as `uuid4`, `secrets` or another process."
        )
        return replace(rate, summary=f"{rate.summary} {cause}")
    summary = f"{rate.summary} It depends on {_seeded_part(rate, bad[0], harness)}."
    return replace(rate, summary=summary, command=bad[0].replay, is_seeded=True)


def _seeded_part(rate: Rate, run: Run, harness: Harness) -> str:
    warm = [
        {hash_seed(s) for s in seeds if s < FIRST_FRESH} for seeds in (rate.failing, rate.passing)
    ]
    if warm[0] & warm[1]:
        return "unseeded random numbers"
    files = (harness.source.read(path) for path in run.imported if path in harness.source)
    if any(re.search(rb"\b(rand|torch\b)", data) for data in files):
        return "random numbers or on the order of a set"
    return "the order of a set, which `PYTHONHASHSEED` decides"
