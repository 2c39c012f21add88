"""Runs the failing test beside a reference, to name the first tensor that goes wrong."""

from collections.abc import Iterator
from contextlib import suppress

from fixers.analysis.numbers.comparison import SideBySide, bad_index, index_source
from fixers.analysis.numbers.divergence import Divergence, first_divergence, refused_index
from fixers.analysis.numbers.steps import (
    HALF,
    Step,
    Variant,
    is_numeric,
    mentions,
    recording,
    steps_of,
)
from fixers.lab import Culprit
from workers.git import Change
from workers.history.culprit import on_last_good
from workers.repair.explain.probing import source_of
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_LAST_GOOD = "the last good commit"


def first_wrong_number(
    goal: Goal, culprit: Culprit | None, harness: Harness
) -> tuple[Divergence | None, Culprit | None]:
    """The first tensor that goes wrong, and the culprit with that tensor's line added."""
    failure, source = goal.failure, harness.source
    if goal.is_slow or not (is_numeric(failure) and mentions(failure, source, "torch", "numpy")):
        return None, culprit
    goal = goal.focused_on(failure)
    with suppress(OutOfTime), harness.budget.stage("numbers", share=0.25):
        steps = _steps(goal, harness)
        for name, reference in _references(steps, goal, culprit, harness):
            pair = SideBySide(steps, reference)
            found = first_divergence(pair, name, source)
            if found and _is_repeatable(pair, goal, harness):
                if name == _LAST_GOOD:
                    culprit = _blamed(culprit, steps[pair.first or 0], _is_fault(pair))
                return found, culprit
        if (at := bad_index(steps)) is not None:
            # The operation that made the indices may be new, and so have no partner.
            maker = index_source(steps[at])[1]
            culprit = _blamed(culprit, steps[at if maker < 0 else maker], is_fault=True)
            return refused_index(steps, at, source), culprit
    return None, culprit


def changes_a_type(
    changes: tuple[Change, ...], goal: Goal, culprit: Culprit, harness: Harness
) -> bool:
    """Whether a function that returns half precision, now and before the culprit, no longer does.

    To undo half of a moved cast cures a test by leaving all that follows wide.
    """
    failure, source = goal.failure, harness.source
    if goal.is_slow or not (is_numeric(failure) and mentions(failure, source, "torch")):
        return False
    goal = goal.focused_on(failure)
    steps = _steps(goal, harness)
    narrow = {step.key for step in steps if step.is_result and step.dtype in HALF}
    if not narrow:
        return False
    name, older = next(_references(steps, goal, culprit, harness), ("", []))
    narrow -= {step.key for step in older if name == _LAST_GOOD and step.dtype not in HALF}
    trial = harness.attempt(goal, changes, probes=recording(failure, source))
    patched = steps_of(harness.run_all([trial], despite_obstacles=True)[0], failure)
    return any(s.key in narrow and s.is_outer and s.dtype not in HALF for s in patched)


def _references(
    steps: list[Step], goal: Goal, culprit: Culprit | None, harness: Harness
) -> Iterator[tuple[str, list[Step]]]:
    if steps and culprit and culprit.commit.parent and culprit.parent_passed:
        trial = on_last_good(culprit.commit.parent, goal, harness)
        probes = tuple(recording(goal.failure, source_of(trial, harness)))
        trial = trial.model_copy(update={"probes": probes})
        (run,) = harness.run_all([trial], despite_obstacles=True)
        yield _LAST_GOOD, steps_of(run, goal.failure)
    if any(step.call.startswith("replay") for step in steps):
        yield "eager execution", _steps(goal, harness, "eager")
    if any(step.dtype in HALF for step in steps):
        yield "a run in float32", _steps(goal, harness, "wide")


def _steps(goal: Goal, harness: Harness, variant: Variant = "", take: int = 0) -> list[Step]:
    if not (probes := recording(goal.failure, harness.source, variant)):
        return []
    trial = harness.attempt(goal, probes=probes, take=take)
    return steps_of(harness.run_all([trial], despite_obstacles=True)[0], goal.failure)


def _is_repeatable(pair: SideBySide, goal: Goal, harness: Harness) -> bool:
    """Whether a second run of the same code comes much nearer than the reference does."""
    again, at = SideBySide(pair.steps, _steps(goal, harness, take=1)), pair.first or 0
    return at in again.errors and again.errors[at] <= min(pair.errors[at], 1) / 10


def _is_fault(pair: SideBySide) -> bool:
    last = pair.last or 0
    has_nan = pair.gains_infinities(last) and pair.steps[last].nans + pair.steps[last].overflows
    return bool(has_nan) or bad_index(pair.steps) is not None


def _blamed(culprit: Culprit | None, step: Step, is_fault: bool) -> Culprit | None:
    if not (culprit and culprit.parent_passed):
        return culprit
    place = (step.path, step.line)
    return culprit.model_copy(update={"first_wrong_line": place, "is_numeric_fault": is_fault})
