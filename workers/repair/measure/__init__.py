"""Measured answers, where no patch is right: failure rates, spreads and peak memory."""

from contextlib import suppress

from workers.repair.case import Case
from workers.repair.measure.flakiness import flakiness, ordering
from workers.repair.measure.memory import is_out_of_memory, peak_memory
from workers.repair.measure.seeding import seeded
from workers.repair.measure.tolerance import spread
from workers.repair.report import Outcome
from workers.trials.budget import OutOfTime
from workers.trials.harness import Obstacle


def measure(case: Case) -> None:
    """Add to a case with no patch whatever figures its failure calls for."""
    harness, outcome = case.harness, case.ending.outcome if case.ending else Outcome.NO_FIX
    if case.goal is None or outcome == Outcome.ENVIRONMENT:
        return
    goal, culprit = case.goal.focused_on(case.goal.failure), case.search.culprit
    with suppress(OutOfTime, Obstacle), harness.stage("measure", "Measuring the failure"):
        if goal.predecessors and (order := ordering(goal, harness)):
            case.measurements.append(order)
        if is_out_of_memory(goal.failure):
            case.measurements.append(peak_memory(goal, culprit, harness))
        if goal.is_slow:
            return
        if exhibit := spread(goal, culprit, harness):
            case.measurements.append(exhibit)
        if outcome == Outcome.FLAKY:
            rate = flakiness(goal, harness)
            case.measurements.append(rate.exhibit)
            case.command = rate.command or case.command
            if harness.options.seed_flaky_tests:
                case.passed = seeded(goal, rate, case.search)
