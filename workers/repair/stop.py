"""The two ways in which work on a repair is cut short."""

from collections.abc import Sequence
from dataclasses import dataclass

from fixers.problem import Failure
from workers.repair.report import Choice, Outcome
from workers.runner.trial import Run
from workers.trials.goal import Goal


class Rejected(Exception):
    """One patch is turned down. The message says why, to a maintainer and to its fixer."""


@dataclass
class Stop(Exception):
    """The whole repair ends, with no patch."""

    outcome: Outcome
    summary: str
    tests: tuple[str, ...] = ()
    failure: Failure | None = None
    command: str = ""
    goal: Goal | None = None
    """Set where there is a failure to measure."""
    choices: tuple[Choice, ...] = ()
    runs: tuple[Run, ...] = ()
    """Those that showed a test to be flaky. They count towards its rate."""

    @classmethod
    def flaky(cls, goal: Goal, summary: str, command: str, runs: Sequence[Run] = ()) -> "Stop":
        return cls(
            Outcome.FLAKY, summary, goal.tests, goal.failure, command, goal, runs=tuple(runs)
        )
