"""Makes the ticket's failure happen, again and again, or says why it does not."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fixers.wording import count, listing, quoted
from workers.failures.comparison import place, repetition, shows_error
from workers.failures.faults import pass_variables
from workers.failures.machine import environment_fault, may_be_drift
from workers.repair.report import Check, Outcome, RunRecord
from workers.repair.reproduce.conditions import Trigger, trigger
from workers.repair.reproduce.order import failing_order
from workers.repair.reproduce.variables import stop_for_variables
from workers.repair.stop import Stop
from workers.runner.execution.seeds import varied_seeds
from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.selection import no_such_test, run_named

# Seeds 0 to 2 reproduce; a test that passes gets more, to tell `flaky` from `not_reproduced`.
_SEEDS = 3
_MOST_SEEDS = 20


def reproduce(tests: Sequence[str], harness: Harness) -> tuple[Goal, Check]:
    tests, first = _first_run(tests, harness)
    predecessors: tuple[str, ...] = ()
    if not first.failures:
        predecessors, first = _provoke(tests, first, harness)
    goal = _goal_of(tests, predecessors, first, harness)
    stop_for_variables(goal, first, harness)
    _stop_for_environment(goal, first, harness)

    logged = goal.is_slow and harness.request.error is not None
    usual = 1 if logged else 2 if goal.is_slow else _SEEDS
    seeds = varied_seeds(harness.options.runs or usual)[1:]
    trace = [] if goal.is_slow else [harness.attempt(goal, trace=True)]
    later = harness.run_all([harness.attempt(goal, seeds=seeds), *trace])
    again, traced = later[: len(seeds)], later[len(seeds) :]
    if again and len(goal.tests) < len(first.results) and not any(run.failures for run in again):
        goal = _with_predecessors(goal, first, harness)
        traced = []
    if goal.predecessors and not goal.is_slow:
        # Among the many orders that were tried, a flaky test could have failed by chance.
        seeds = tuple(dict.fromkeys([*seeds, *range(1, 2 * _SEEDS)]))
    again = harness.run_all([harness.attempt(goal, seeds=seeds)])
    goal = _steady_part(goal, [first, *again], harness)
    if detailed := next(
        (found for run in traced if (found := repetition(goal.failure, run))), None
    ):
        goal = replace(goal, failure=detailed)
    if again:
        goal = replace(goal, seconds=min(run.seconds for run in again))
    return goal, _check(goal, [first, *again], logged=logged)


def _first_run(tests: Sequence[str], harness: Harness) -> tuple[tuple[str, ...], Run]:
    # A repair needs at least one more run, with the patch.
    limit = harness.budget.left / 2
    tests, run = run_named(tests, harness, timeout=limit)
    if not run.results:
        raise no_such_test(tests)
    if run.timed_out and limit < harness.request.project.options.timeout and run.seconds >= limit:
        raise Stop(
            Outcome.NO_FIX,
            f"The tests were stopped after {limit:.0f} s, half of the budget. "
            "If they are only slow, raise `--budget`.",
            tests,
            next(iter(run.failures), None),
            run.command,
        )
    if run.hung and not run.timed_out:
        harness.notes.append(
            f"Taken to hang: {listing(run.hung)}. The first to hang was given "
            f"{harness.patience:.0f} s, and later runs less. For a slow test, raise `--budget`."
        )
    return tests, run


def _provoke(tests: tuple[str, ...], first: Run, harness: Harness) -> tuple[tuple[str, ...], Run]:
    """Tries to make passing tests fail: by seeds, earlier tests, the clock and threads."""
    idle = [result for result in first.results if result.status != "passed"]
    if len(idle) == len(first.results):
        why = f" ({quoted(idle[0].reason)})" if idle[0].reason else ""
        names = first.lacking.get(idle[0].test)
        way = (
            pass_variables(names) if names else "Run it on a machine, or a commit, where it is not."
        )
        summary = f"`{idle[0].test}` is {idle[0].status} here{why}, so it shows nothing. {way}"
        raise Stop(Outcome.ENVIRONMENT, summary, tests, command=first.command)

    runs = _until_a_failure(tests, first, harness)
    if failed := [run for run in runs if run.failures]:
        goal = _goal_of(tests, (), failed[0], harness)
        raise Stop.flaky(goal, goal.flakiness(len(failed), len(runs)), first.command, runs)
    summary = f"{listing(first.passed_tests)} passed {len(runs)} of {count(len(runs), 'run')}"
    if first.seconds <= harness.options.slow_after:
        if found := failing_order(first.collected, harness):
            return found
        if cause := _trigger(tests, harness):
            goal = _goal_of(tests, (), cause.run, harness)
            summary += f" as things are. {cause.sentence}"
            raise Stop(Outcome.FLAKY, summary, goal.tests, goal.failure, cause.run.replay)
    summary += (
        f" at `{harness.base[:10]}`, under different seeds. The chance of having missed a failure "
        f"is {_chance(3, len(runs))} if it comes one time in 3, and {_chance(20, len(runs))} if "
        "one in 20: `--runs N` tries more often."
    )
    if idle:
        summary += f" Not run: {listing(result.test for result in idle)}."
    raise Stop(Outcome.NOT_REPRODUCED, summary, tests, command=first.command)


def _until_a_failure(tests: tuple[str, ...], first: Run, harness: Harness) -> list[Run]:
    """As many runs as were asked for, or else as fit a quarter of the budget."""
    options, runs = harness.options, [first]
    usual = 1 if first.seconds > options.slow_after else _MOST_SEEDS
    seeds, end = varied_seeds(options.runs or usual), harness.budget.left - harness.budget.total / 4
    try:
        while batch := seeds[len(runs) : len(runs) + max(_SEEDS - 1, harness.runner.slots)]:
            lifted = harness.waivers.lifted
            runs += harness.run_all(
                [harness.trial(lifted, tests=tests, seeds=(s,), cold=s == 1) for s in batch]
            )
            if any(run.failures for run in runs) or (
                not options.runs and harness.budget.left < end
            ):
                break
    except OutOfTime:
        harness.notes.append("The budget ran out before all runs were made: raise `--budget`.")
    return runs


def _chance(one_in: int, runs: int) -> str:
    percent = 100 * (1 - 1 / one_in) ** runs
    if percent >= 1:
        return f"{percent:.0f}%"
    return f"{percent:.1g}%" if percent > 0.01 else "under 0.01%"


def _trigger(tests: tuple[str, ...], harness: Harness) -> Trigger | None:
    """The clock or order of threads under which the tests fail, if there is one."""
    error = harness.request.error

    def fails(run: Run) -> bool:
        return any(shows_error(f, error) if error else f.phase != "timeout" for f in run.failures)

    trial = harness.trial(harness.waivers.lifted, tests=tests)
    with suppress(OutOfTime), harness.budget.stage("conditions", share=0.5):
        return trigger(trial, fails, harness, has_failed=False)
    return None


def _goal_of(
    tests: tuple[str, ...], predecessors: tuple[str, ...], run: Run, harness: Harness
) -> Goal:
    error = harness.request.error
    failures = [failure for failure in run.failures if failure.test not in predecessors]
    matching = [failure for failure in failures if not error or shows_error(failure, error)]
    if not matching:
        other = failures[0]
        lack = environment_fault(other, harness.source)
        summary = lack or (
            f"`{other.test}` fails with {quoted(other.headline)}, "
            f"which is not the ticket's {quoted(error or '')}."
        )
        outcome = Outcome.ENVIRONMENT if lack else Outcome.NOT_REPRODUCED
        raise Stop(outcome, summary, tests, other, run.command)

    failure = min(matching, key=lambda f: environment_fault(f, harness.source) is not None)
    # A test that is asked for by name must pass, unless the ticket is about another error.
    named = () if error or not harness.request.tests else tests
    collects = all(failure.phase != "collect" for failure in failures)
    return Goal(
        failure=failure,
        tests=tuple(failure.test for failure in failures) if collects else tests,
        seconds=run.seconds,
        is_slow=run.seconds > harness.options.slow_after,
        predecessors=predecessors,
        failing={failure.test: failure for failure in failures},
        optional=frozenset(
            other.test
            for other in failures
            if place(other) != place(failure)
            and other.test not in named
            and (error or not harness.request.tests or environment_fault(other, harness.source))
        ),
    )


def _stop_for_environment(goal: Goal, run: Run, harness: Harness) -> None:
    lack = environment_fault(goal.failure, harness.source)
    if lack and not may_be_drift(goal.failure):
        raise Stop(Outcome.ENVIRONMENT, lack, goal.tests, goal.failure, run.command)


def _with_predecessors(goal: Goal, first: Run, harness: Harness) -> Goal:
    """The failing tests pass by themselves, so keep the tests that ran before them."""
    order = [result.test for result in first.results]
    earlier = order[: order.index(goal.failure.test)]
    others = tuple(test for test in earlier if test not in goal.failing)
    fewest = failing_order(goal.tests, harness, others)
    return replace(goal, predecessors=fewest[0] if fewest else others)


def _steady_part(goal: Goal, runs: list[Run], harness: Harness) -> Goal:
    """The goal without its flaky tests. If the ticket's own failure is one, the repair stops."""
    times = sum(repetition(goal.failure, run) is not None for run in runs)
    if times < len(runs):
        raise Stop.flaky(goal, goal.flakiness(times, len(runs)), runs[0].command, runs)
    unsteady = [t for t, f in goal.failing.items() if not all(repetition(f, run) for run in runs)]
    if unsteady:
        harness.notes.append(f"Left out, as they do not fail every time: {listing(unsteady)}.")
    failing = {test: failure for test, failure in goal.failing.items() if test not in unsteady}
    return replace(goal, failing=failing, tests=tuple(t for t in goal.tests if t not in unsteady))


def _check(goal: Goal, runs: list[Run], *, logged: bool) -> Check:
    summary = (
        f"Failed {count(len(runs), 'time')} of {len(runs)} in fresh processes, "
        f"with {quoted(goal.failure.headline)}."
    )
    if goal.predecessors:
        summary += f" It fails only after {listing(goal.predecessors)}."
    if goal.is_slow:
        summary += f" One run takes {goal.seconds / 60:.1f} minutes, so it was repeated less."
    if logged:
        summary += " The ticket's log shows the same error, and counts as one more failure."
    records = tuple(RunRecord.of(run, patched=False) for run in runs)
    return Check(name="reproduced", passed=True, summary=summary, runs=records)
