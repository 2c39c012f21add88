"""The patch cures the failure, and nothing else does; or for a remark, a proof stands in."""

from fixers.node_ids import holds
from fixers.wording import count, listing
from workers.failures.comparison import recurrence
from workers.repair.candidate import Candidate
from workers.repair.report import Check
from workers.repair.stop import Rejected, Stop
from workers.runner.execution.seeds import fresh_seeds
from workers.runner.trial import Run, Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness, record

# The search ran under seed 0 and the reproduction under 0 to 2, so these runs are new evidence.
_FIRST_SEED = 3
_SHARE_FOR_REPEATS = 1 / 200


def cold_trial(candidate: Candidate, goal: Goal, harness: Harness) -> Trial:
    # It starts an interpreter anyway, so it may as well try another hash seed.
    return harness.attempt(goal, candidate.changes, seeds=fresh_seeds(1), cold=True)


def cured(candidate: Candidate, goal: Goal, harness: Harness) -> Check:
    repeats = (
        1
        if goal.is_slow
        else harness.repeats(goal, _SHARE_FOR_REPEATS, 3, harness.options.max_repeats)
    )
    seeds = range(_FIRST_SEED, _FIRST_SEED + repeats)
    trials = [
        harness.attempt(goal, changes, seeds=(seed,))
        for seed in seeds
        for changes in (candidate.changes, ())
    ]
    trials[0] = cold_trial(candidate, goal, harness)
    runs = harness.run_all(trials)
    patched, unpatched = runs[::2], runs[1::2]

    failed = sum(recurrence(goal.failure, run) is not None for run in unpatched)
    if failed < repeats:
        raise Stop.flaky(goal, failed, repeats, unpatched[0].command)
    for run in patched:
        if shortfall := goal.shortfall(run):
            where = "in a cold interpreter" if run.cold else f"under seed {run.seed}"
            raise Rejected(f"With the patch, {where}, {shortfall}.")

    summary = (
        f"Passed {count(repeats, 'time')} of {repeats} with the patch, once in a cold "
        f"interpreter, and failed {failed} of {repeats} without it, interleaved under varied seeds."
    )
    if goal.is_slow:
        summary = "Passed once with the patch and failed once more without it: the test is slow."
    doubts = []
    if goal.excused:
        doubts.append(f"Still failing, for another reason: {listing(sorted(goal.excused))}.")
    if idle := _without_a_pass(goal, patched[0]):
        doubts.append(f"Skipped with the patch, so not shown to be cured: {listing(idle)}.")
    return Check(
        name="cured",
        passed=True,
        summary=summary,
        runs=tuple(record(run, patched=at % 2 == 0) for at, run in enumerate(runs)),
        doubts=tuple(doubts),
    )


def _without_a_pass(goal: Goal, run: Run) -> list[str]:
    """What the ticket selects and could not be collected, and is now collected but not run."""
    ran = [result.test for result in run.results if result.status in ("passed", "failed")]
    left = (one for one in goal.tests if one not in goal.excused)
    return [one for one in left if not any(holds(one, test) for test in ran)]


def proved(candidate: Candidate) -> Check:
    proofs = [step.proof for step in candidate.steps if step.proof]
    if len(proofs) < len(candidate.steps):
        raise Rejected("No test fails, and nothing proves that the change is safe.")
    return Check(name="proved", passed=True, summary=" ".join(proofs))
