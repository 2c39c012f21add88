"""Stops a repair whose failure comes from a variable that the person's shell has."""

from workers.failures.faults import NEED_VARIABLE, pass_variables
from workers.failures.machine import environment_fault
from workers.repair.report import Outcome
from workers.repair.stop import Stop
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness


def stop_for_variables(goal: Goal, first: Run, harness: Harness) -> None:
    """The real values may be secret, so a stand-in shows whether the failure depends on them."""
    failure = goal.failure
    if not (names := first.lacking.get(failure.test)):
        return
    if NEED_VARIABLE not in (environment_fault(failure, harness.source) or ""):
        if goal.is_slow:
            return
        trials = [
            harness.attempt(goal, take=1),
            harness.attempt(goal, env=dict.fromkeys(names, "1")),
        ]
        control, varied = (
            [f.signature for f in run.failures if f.test == failure.test]
            for run in harness.run_all(trials)
        )
        if control != [failure.signature] or varied == control:
            return
    raise Stop(Outcome.ENVIRONMENT, pass_variables(names), goal.tests, failure, first.command)
