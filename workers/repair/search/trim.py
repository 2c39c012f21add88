"""Finds the edits that the failing tests do not need."""

from dataclasses import replace

from workers.repair.candidate import Candidate, StepEdit
from workers.repair.offer import RULE_BASED
from workers.repair.stop import Rejected
from workers.trials.goal import Goal
from workers.trials.harness import Harness


def needless_edits(candidate: Candidate, goal: Goal, harness: Harness) -> list[StepEdit]:
    """The required edits without which the tests pass all the same."""
    needless: list[StepEdit] = []
    for part in reversed(candidate.required):
        if len(candidate.required) - len(needless) > 1 and not goal.is_slow:
            without = candidate.without([*needless, part])
            if goal.shortfall(harness.run(harness.attempt(goal, without.changes))) is None:
                needless.append(part)
    return needless


def trimmed(candidate: Candidate, goal: Goal, harness: Harness) -> Candidate:
    """The candidate with no required edit that the tests do not need.

    A rule's edits belong together, so a needless one stays as an optional edit, unless its whole
    step is needless. Any other fixer's is dropped.
    """
    if not candidate.required:
        raise Rejected("None of its edits is a required one.")
    needless = needless_edits(candidate, goal, harness)
    if not candidate.kinds <= RULE_BASED:
        return candidate.without(needless)
    idle = {step for part in needless for step in part.steps}
    candidate = candidate.with_optional(needless)
    idle -= {step for part in candidate.required for step in part.steps}
    return _without_steps(candidate, idle) if idle else candidate


def _without_steps(candidate: Candidate, idle: set[int]) -> Candidate:
    theirs = [part for part in candidate.parts if part.steps & idle]
    if any(part.steps - idle for part in theirs):
        return candidate
    kept = [at for at in range(len(candidate.steps)) if at not in idle]
    parts = (
        part._replace(steps=frozenset(map(kept.index, part.steps)))
        for part in candidate.without(theirs).parts
    )
    return replace(candidate, parts=tuple(parts), steps=tuple(candidate.steps[at] for at in kept))
