"""How often a flaky test fails, and what makes it fail every time."""

from dataclasses import dataclass

from fixers.proposal import Exhibit
from workers.runner.execution.seeds import fresh_seeds
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_REPLAYS = 3


@dataclass(frozen=True)
class Rate:
    failing: tuple[int, ...]
    passing: tuple[int, ...]
    command: str | None
    """One that failed in every replay."""

    @property
    def text(self) -> str:
        runs = len(self.failing) + len(self.passing)
        return f"{len(self.failing)} of {runs} runs ({len(self.failing) / runs:.0%})"

    @property
    def exhibit(self) -> Exhibit:
        lines = [f"Failed in {self.text}, each under a seed of its own."]
        if self.command:
            lines.append(f"Failing seeds: {', '.join(map(str, self.failing))}")
            lines.append(f"This failed {_REPLAYS} times of {_REPLAYS}:\n  {self.command}")
        elif self.failing:
            lines.append(
                "A failing seed did not fail in every replay: look at timing or outside state."
            )
        return Exhibit(title="Failure rate", text="\n".join(lines))


def flakiness(goal: Goal, harness: Harness) -> Rate:
    seeds = tuple(range(harness.repeats(goal, 1 / 20, 3, 25)))
    runs = harness.run_all([harness.attempt(goal, seeds=(*seeds, *fresh_seeds(len(seeds) // 5)))])
    failing = tuple(run.seed for run in runs if goal.failures(run))
    replays: list[Run] = []
    if failing:
        # Cold, as the reader's own run of the command will be.
        replays = harness.run_all(
            [harness.attempt(goal, seeds=failing[:1], cold=True, take=n) for n in range(_REPLAYS)]
        )
    is_pinned = bool(replays) and all(goal.failures(run) for run in replays)
    passing = tuple(run.seed for run in runs if goal.shortfall(run) is None)
    return Rate(failing, passing, replays[0].replay if is_pinned else None)


def ordering(goal: Goal, harness: Harness) -> Exhibit | None:
    run = harness.run(harness.attempt(goal, seeds=(1,)))
    if not goal.failures(run):
        return None
    order = "\n".join(f"  {test}" for test in goal.selection)
    text = f"It fails in this order:\n{order}\nThe command for that:\n  {run.command}"
    return Exhibit(title="Order of tests", text=text)
