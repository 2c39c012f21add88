"""Judges a failure that is left after a step: is it further on, or no concern of this patch?"""

from collections.abc import Hashable

from fixers.problem import Failure
from fixers.source import is_test_path
from workers.repair.draft import Draft
from workers.repair.environment import environment_fault
from workers.repair.goal import Goal
from workers.repair.likeness import same_failure
from workers.runner.trial import Run

_PHASES = {"collect": 0, "setup": 1, "call": 2, "teardown": 3}


def landmark(failure: Failure, draft: Draft) -> Hashable:
    """Where a run stopped, in terms that hold across drafts."""
    way = tuple((f.path, draft.base_line(f.path, f.line)) for f in failure.frames[:8])
    return failure.test, failure.signature, way


def is_setback(old: Failure, new: Failure) -> bool:
    """Whether a step made things worse: an earlier phase, a hang, or a fault of its own."""
    if new.phase not in _PHASES or new.cause.type in ("RecursionError", "UnboundLocalError"):
        return True
    if old.phase == "collect":
        return False
    return new.phase == "collect" or (
        new.test == old.test and _PHASES[new.phase] < _PHASES.get(old.phase, 0)
    )


def is_excusable(failure: Failure, goal: Goal, draft: Draft, traced: Run) -> bool:
    """Whether a test of the ticket may stay red, since its failure has another cause."""
    known = goal.failing.get(failure.test)
    if failure.test in goal.optional and known and same_failure(known, failure):
        return True
    if known and known.phase != "collect" and failure.test not in goal.optional:
        return False
    if failure.test in goal.tests and failure.test not in goal.optional:
        return False
    if environment_fault(failure, draft.source):
        return True
    # Only now collected: a test's own assertion that fails without running any changed line.
    changed = {(p.edit.path, line) for p in draft.pieces for line in draft.lines(p)}
    result = next((result for result in traced.results if result.test == failure.test), None)
    ran = {
        (path, line)
        for path, lines in (result.executed if result else {}).items()
        for line in lines
    }
    own = failure.cause.type == "AssertionError" and any(
        is_test_path(f.path) for f in failure.frames[:1]
    )
    return own and changed.isdisjoint(ran)
