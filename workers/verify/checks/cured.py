"""The failing tests pass with the patch, and fail without it, again and again."""

from collections.abc import Iterator
from contextlib import suppress

from fixers.node_ids import holds
from fixers.wording import count, listing, quoted
from workers.failures.comparison import repetition
from workers.runner.execution.seeds import fresh_seeds
from workers.runner.trial import Run, Trial
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Obstacle
from workers.trials.selection import named_tests, run_named
from workers.verify.context import RunContext
from workers.verify.evidence import Check, Finding, RunRecord
from workers.verify.goal import new_failures, passing_under
from workers.verify.replay.runs import replay_of

# A search runs under seed 0 and the reproduction under 0 to 2, so these runs are new evidence.
_FIRST_SEED = 3
_SHARE_FOR_REPEATS = 1 / 200


def cold_trial(goal: Goal, context: RunContext) -> Trial:
    # It starts an interpreter anyway, so it may as well try another hash seed.
    return context.harness.attempt(goal, context.changes, seeds=fresh_seeds(1), cold=True)


def hang(context: RunContext) -> Iterator[Finding]:
    """Blocks a patch whose tests hang. It runs early, as each later run would wait as long."""
    goal, harness = context.goal, context.harness
    if goal is None:
        return
    run = harness.run(harness.attempt(goal, context.changes))
    if run.timed_out or any(failure.phase == "timeout" for failure in goal.failures(run)):
        text = f"With the patch, {goal.shortfall(run) or 'the tests do not end'}."
        yield Finding(check="not-cured", level="blocks", text=text)


def check(context: RunContext) -> Iterator[Finding | Check]:
    goal, harness = context.goal, context.harness
    if goal is None:
        yield from _named_tests_pass(context)
        return
    most = harness.options.max_repeats
    repeats = 1 if goal.is_slow else harness.repeats(goal, _SHARE_FOR_REPEATS, 3, most)
    repeats = max(repeats, harness.options.runs or 0)
    seeds = goal.failing_seeds[:repeats] or range(_FIRST_SEED, _FIRST_SEED + repeats)
    trials = [
        harness.attempt(goal, changes, seeds=(seed,))
        for seed in seeds
        for changes in (context.changes, ())
    ]
    trials[0] = cold_trial(goal, context)
    if not any(map(goal.shortfall, harness.run_all(trials[1:])[1::2])):
        with suppress(Obstacle, OutOfTime):
            replay_of(context)  # A later check needs it, and the cold run is still under way.
    runs = harness.run_all(trials)
    patched, unpatched = runs[::2], runs[1::2]

    failed = sum(repetition(goal.failure, run) is not None for run in unpatched)
    passed = [run for run in patched if not goal.shortfall(run)]
    if failed < len(seeds):
        yield Finding(check="flaky", level="doubt", text=goal.flakiness(failed, len(seeds)))
    if bad := next((run for run in patched if run not in passed), None):
        where = "in a cold interpreter" if bad.cold else f"under seed {bad.seed}"
        text = f"With the patch, {f'{where}, ' if passed else ''}{goal.shortfall(bad)}."
        yield Finding(check="not-cured", level="blocks", text=text)
    elif idle := _without_a_pass(goal, patched[0]):
        text = f"Skipped with the patch, so not shown to be cured: {listing(idle)}."
        yield Finding(check="not-cured", level="doubt", text=text)
    if goal.excused:
        text = f"Still failing with the patch: {listing(sorted(goal.excused))}."
        yield Finding(check="still-failing", level="doubt", text=text)

    summary = (
        f"Passed {count(len(passed), 'time')} of {len(seeds)} with the patch, one run in a cold "
        f"interpreter, and failed {failed} of {len(seeds)} without it, interleaved under varied "
        "seeds."
    )
    if goal.is_slow and passed and failed:
        summary = "Passed once with the patch and failed once more without it: the test is slow."
    records = (RunRecord.of(run, patched=at % 2 == 0) for at, run in enumerate(runs))
    yield Check(name="cured", summary=summary, runs=tuple(records))


def cured_tests(context: RunContext) -> tuple[str, ...]:
    """The tests that fail on the base and pass with the patch, new ones included."""
    _, before, after = context.suite_runs
    failures = [
        *(before.failures if before else ()),
        *(context.goal.failing.values() if context.goal else ()),
    ]
    runs = [after]
    # The checks may have stopped short of these runs, which cannot be made now either.
    with suppress(Obstacle, OutOfTime):
        runs.insert(0, context.traced)
        failures += new_failures(context.diff, after, context.harness)[0]
    passed = [test for run in runs if run for test in run.passed_tests]
    return tuple(dict.fromkeys(t for failure in failures for t in passing_under(failure, passed)))


def _named_tests_pass(context: RunContext) -> Iterator[Finding]:
    """The findings for named tests that did not fail on the base."""
    if named := named_tests(context.harness, context.diff.after):
        tests, run = run_named(named, context.harness, context.changes)
        for failure in run.failures[:1]:
            text = f"With the patch, `{failure.test}` fails with {quoted(failure.headline)}."
            yield Finding(check="not-cured", level="blocks", text=text)
        text = f"Nothing is cured: {listing(tests)} did not fail on the base."
        yield Finding(check="not-reproduced", level="doubt", text=text)


def _without_a_pass(goal: Goal, run: Run) -> list[str]:
    """The goal's ids of which no test ran with the patch, as all were skipped."""
    ran = [result.test for result in run.results if result.status in ("passed", "failed")]
    left = (one for one in goal.tests if one not in goal.excused)
    return [one for one in left if not any(holds(one, test) for test in ran)]
