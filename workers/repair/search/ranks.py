"""Runs the search rank by rank, and picks the one patch to offer."""

from collections.abc import Sequence
from dataclasses import replace

from fixers.fixer import Fixer
from fixers.problem import Problem
from fixers.proposal import Kind
from workers.failures.machine import may_be_drift
from workers.repair.report import Intent
from workers.repair.search.answers import Answers
from workers.repair.search.caller_first import unless_a_symptom
from workers.repair.search.loading import authors, load_fixers
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.rivals import survivors
from workers.repair.search.walk import Search
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal


def best_patch(
    problem: Problem, goal: Goal | None, search: Search, intent: Intent | None = None
) -> ProvedPatch | None:
    """Asks the fixers kind by kind, and returns the first kind's one patch.

    Raises `Stop` where a person must choose.
    """
    fixers, unloadable = load_fixers(goal, search.harness)
    search.rejected += unloadable
    if search.blames_upgrade:
        # The code was right, so a guess could only bend it to fit the test.
        fixers = [fixer for fixer in fixers if fixer.kind != Kind.GUESS]

    def find(kinds: set[Kind], goal: Goal | None) -> list[ProvedPatch]:
        chosen = [fixer for fixer in fixers if fixer.kind in kinds]
        if chosen and Kind.EXPECTATION in kinds:
            # A test may lag behind in its calls as well as in what it expects.
            chosen += [fixer for fixer in fixers if fixer.kind == Kind.DRIFT]
        if chosen and kinds <= {Kind.REVERT, Kind.GUESS} and authors(goal, search.harness):
            return _in_short_time(chosen, problem, goal, search)
        return _rivals(chosen, problem, goal, search)

    if goal and may_be_drift(goal.failure):
        return search.only(find({Kind.DRIFT}, goal))
    culprit = search.culprit
    winner = unless_a_symptom(search.only(find({Kind.PATTERN, Kind.DRIFT}, goal)), fixers, search)
    if goal and culprit:
        # To bring tests up to date is to follow the change, which the person may have ruled out.
        is_test = search.harness.source.is_test
        if not winner or (intent == "unintended" and all(map(is_test, winner.candidate.paths))):
            return Answers(search, goal, culprit, find).decide(intent)
    if search.partly_cured and not winner:
        return None  # A rule explains the error, so the tests are tried apart before any guess.
    if goal and intent == "intended" and not winner:
        # An undo or a guess could take back the very change that was meant.
        search.harness.notes.append(
            "No test was updated for `--intended`: no commit was found that changed its result."
        )
        return None
    # Only a plug-in is of the kind `MODEL` here: `agents.ask` asks the bot's own model afterwards.
    for kind in (Kind.REVERT, Kind.GUESS, Kind.MODEL, Kind.SEED):
        winner = winner or search.only(find({kind}, goal))
    return winner


def _in_short_time(
    fixers: Sequence[Fixer], problem: Problem, goal: Goal | None, search: Search
) -> list[ProvedPatch]:
    """`_rivals` within a share of the budget, which leaves time for a model or an agent."""
    harness, is_guess = search.harness, fixers[0].kind == Kind.GUESS
    try:
        with harness.budget.stage(fixers[0].kind, share=0.15 if is_guess else 0.3):
            return _rivals(fixers, problem, goal, search)
    except OutOfTime:
        if not is_guess:
            raise
        harness.notes.append("Guesses were cut short, to leave time for a model or an agent.")
        return []


def _rivals(
    fixers: Sequence[Fixer], problem: Problem, goal: Goal | None, search: Search
) -> list[ProvedPatch]:
    """The proved patches that none outranks."""
    try:
        found = search.run(fixers, problem, goal)
    except OutOfTime:
        found, search.was_cut = search.found, True
        # A guess is only as good as the search for its rivals.
        if not found or any(Kind.GUESS in proved.candidate.kinds for proved in found):
            for proved in found:
                search.reject(proved, "It passes, but there was no time to look for rivals.")
            raise
        doubt = "The budget ran out before every rival of this patch was tried."
        found = [replace(proved, doubts=(doubt,)) for proved in found]
    return survivors(found)
