"""Measured answers, where no patch is right: failure rates, spreads and peak memory."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fixers.proposal import Exhibit
from workers.repair.explain.collectives import waiting_ranks
from workers.repair.measure.flakiness import condition_of, flakiness, late_pass
from workers.repair.measure.loosening import offer_looser_limit
from workers.repair.measure.memory import is_out_of_memory, peak_memory
from workers.repair.measure.polluter import blame_polluter
from workers.repair.measure.seeding import seeded
from workers.repair.measure.tolerance import spread
from workers.repair.report import Outcome
from workers.repair.state import RepairState
from workers.repair.stop import Stop
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Obstacle


def measure(state: RepairState) -> None:
    """Add to a repair with no patch whatever figures its failure calls for."""
    harness, outcome = state.harness, state.ending.outcome if state.ending else Outcome.NO_FIX
    if state.goal is None or outcome == Outcome.ENVIRONMENT:
        return
    goal, culprit = state.goal.focused_on(state.goal.failure), state.search.culprit
    if ranks := waiting_ranks(goal.failure, harness.source):
        state.measurements.append(ranks)
    with suppress(OutOfTime, Obstacle, Stop), harness.stage("measure", "Measuring the failure"):
        if not (state.ending or goal.predecessors) and (flaky := late_pass(goal, harness)):
            state.stop(flaky)
            outcome = flaky.outcome
        if goal.predecessors and not (state.ending and state.ending.runs):
            if not (state.ending and (state.ending.choices or outcome == Outcome.FLAKY)):
                state.stop(blame_polluter(state)[0])
            return
        if is_out_of_memory(goal.failure):
            state.measurements += peak_memory(goal, culprit, harness)
        if goal.is_slow:
            return
        if state.ending and outcome == Outcome.FLAKY:
            _measure_flakiness(goal, state.ending, state)
            return
        _measure_spread(goal, range(harness.repeats(goal, 1 / 40, 3, 20)), state)
        if goal.failure.phase == "call" and (found := condition_of(goal, harness)):
            state.measurements.append(Exhibit(title="What decides it", text=found.sentence))
            state.command = found.run.replay


def _measure_spread(goal: Goal, seeds: Sequence[int], state: RepairState) -> None:
    if values := spread(goal, tuple(seeds), state.search.culprit, state.harness):
        state.measurements.append(values.exhibit)
        offer_looser_limit(values, goal, state)


def _measure_flakiness(goal: Goal, ending: Stop, state: RepairState) -> None:
    if rate := flakiness(goal, ending.runs, state.harness):
        state.stop(replace(ending, summary=rate.summary, command=rate.command))
        _measure_spread(goal, sorted((*rate.failing, *rate.passing)), state)
        if rate.is_seeded:
            state.measurements.append(rate.exhibit)
            if state.harness.options.seed_flaky_tests and not state.proved:
                state.proved = seeded(goal, rate, state.search)
