"""Runs the search rank by rank, and picks the one patch to offer."""

from collections.abc import Sequence
from dataclasses import replace

from fixers.fixer import Fixer
from fixers.problem import Problem
from fixers.proposal import Kind
from workers.failures.machine import missing_module
from workers.repair.report import Outcome, Rejection
from workers.repair.search.loading import load_fixers
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.rivals import may_treat_a_symptom, survivors
from workers.repair.search.walk import Search
from workers.repair.stop import Stop
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal


def best_patch(problem: Problem, goal: Goal | None, search: Search) -> ProvedPatch | None:
    ranks, unloadable = load_fixers(goal, search.harness)
    search.rejected += unloadable
    if goal and missing_module(goal.failure):
        ranks = [[fixer for rank in ranks for fixer in rank if fixer.kind == Kind.DRIFT]]
    for fixers in ranks:
        if winner := _winner(fixers, problem, goal, search):
            if may_treat_a_symptom(winner.candidate, search.culprit, search.harness):
                reverters = [fixer for rank in ranks for fixer in rank if fixer.kind == Kind.REVERT]
                if revert := _winner(reverters, problem, goal, search):
                    why = "It treats a symptom: the culprit changed the value, not the check."
                    search.rejected.append(_rejection(winner, why))
                    return revert
            return winner
    return None


def _winner(
    fixers: Sequence[Fixer], problem: Problem, goal: Goal | None, search: Search
) -> ProvedPatch | None:
    try:
        found = search.run(fixers, problem, goal)
    except OutOfTime:
        found = search.found
        # A guess is only as good as the search for its rivals.
        if not found or any(Kind.GUESS in passed.candidate.kinds for passed in found):
            why = "It passes, but there was no time to look for rivals."
            search.rejected += [_rejection(passed, why) for passed in found]
            raise
        doubt = "The budget ran out before every rival of this patch was tried."
        found = [replace(passed, doubts=(doubt,)) for passed in found]
    rivals = survivors(found)
    if len(rivals) > 1:
        why = "It passes the gate, but so does a patch that behaves differently."
        search.rejected[:0] = [_rejection(rival, why) for rival in rivals]
        summary = (
            f"{len(rivals)} patches pass every check but behave differently, and no test tells "
            "them apart. Choose one, or add a test that does."
        )
        raise Stop(Outcome.NO_FIX, summary)
    return next(iter(rivals), None)


def _rejection(passed: ProvedPatch, why: str) -> Rejection:
    step = passed.candidate.steps[0]
    return Rejection(fixer=step.fixer, title=step.title, why=why, diff=passed.candidate.diff)
