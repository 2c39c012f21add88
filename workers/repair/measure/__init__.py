"""Measured answers, where no patch is right: failure rates, spreads and peak memory."""

from contextlib import suppress

from workers.repair.measure.flakiness import flakiness, ordering
from workers.repair.measure.memory import is_out_of_memory, peak_memory
from workers.repair.measure.seeding import seeded
from workers.repair.measure.tolerance import spread
from workers.repair.report import Outcome
from workers.repair.state import RepairState
from workers.trials.budget import OutOfTime
from workers.trials.harness import Obstacle


def measure(state: RepairState) -> None:
    """Add to a repair with no patch whatever figures its failure calls for."""
    harness, outcome = state.harness, state.ending.outcome if state.ending else Outcome.NO_FIX
    if state.goal is None or outcome == Outcome.ENVIRONMENT:
        return
    goal, culprit = state.goal.focused_on(state.goal.failure), state.search.culprit
    with suppress(OutOfTime, Obstacle), harness.stage("measure", "Measuring the failure"):
        if goal.predecessors and (order := ordering(goal, harness)):
            state.measurements.append(order)
        if is_out_of_memory(goal.failure):
            state.measurements.append(peak_memory(goal, culprit, harness))
        if goal.is_slow:
            return
        if exhibit := spread(goal, culprit, harness):
            state.measurements.append(exhibit)
        if outcome == Outcome.FLAKY:
            rate = flakiness(goal, harness)
            state.measurements.append(rate.exhibit)
            state.command = rate.command or state.command
            if harness.options.seed_flaky_tests:
                state.passed = seeded(goal, rate, state.search)
