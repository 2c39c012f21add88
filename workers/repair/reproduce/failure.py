"""Makes the ticket's failure happen, again and again, or says why it does not."""

from collections.abc import Sequence
from dataclasses import replace

from fixers.wording import count, listing, quoted
from workers.failures.comparison import place, recurrence, shows_error
from workers.failures.machine import environment_fault, may_be_drift
from workers.repair.report import Check, Outcome, RunRecord
from workers.repair.reproduce.order import failing_order
from workers.repair.stop import Stop
from workers.runner.execution.seeds import fresh_seeds
from workers.runner.trial import Run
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
    _stop_for_environment(goal, first, harness)

    logged = goal.is_slow and harness.request.error is not None
    seeds = tuple(range(1, 1 if logged else 2 if goal.is_slow else _SEEDS))
    trace = [] if goal.is_slow else [harness.attempt(goal, trace=True)]
    later = harness.run_all([harness.attempt(goal, seeds=seeds), *trace])
    again, traced = later[: len(seeds)], later[len(seeds) :]
    if again and len(goal.tests) < len(first.results) and not any(run.failures for run in again):
        goal = _with_predecessors(goal, first)
        again = harness.run_all([harness.attempt(goal, seeds=seeds)])
        traced = []
    goal = _steady_part(goal, [first, *again], harness)
    if detailed := next(
        (found for run in traced if (found := recurrence(goal.failure, run))), None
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
    """The tests did not fail: try other seeds, then their predecessors."""
    idle = [result for result in first.results if result.status != "passed"]
    if len(idle) == len(first.results):
        why = f" ({quoted(idle[0].reason)})" if idle[0].reason else ""
        summary = (
            f"`{idle[0].test}` is {idle[0].status} here{why}, so it shows nothing. "
            "Run it on a machine, or a commit, where it is not."
        )
        raise Stop(Outcome.ENVIRONMENT, summary, tests, command=first.command)

    fitting = int(harness.budget.total / 20 / max(first.seconds, 0.01))
    is_slow = first.seconds > harness.options.slow_after
    seeds = tuple(range(1, 1 if is_slow else max(_SEEDS, min(_MOST_SEEDS, fitting))))
    # Only fresh seeds vary the order of sets much.
    seeds = (*fresh_seeds(len(seeds) // 3), *seeds)
    again = harness.trial(harness.waivers.lifted, tests=tests, seeds=seeds)
    cold = again.model_copy(update={"seeds": seeds[:1], "cold": True})
    runs = [first, *harness.run_all([cold, again])]
    if failed := [run for run in runs if run.failures]:
        goal = _goal_of(tests, (), failed[0], harness)
        raise Stop.flaky(goal, goal.flakiness(len(failed), len(runs)), first.command)
    if not is_slow and (found := failing_order(first.collected, harness)):
        return found
    passed = [result.test for result in first.results if result.status == "passed"]
    summary = (
        f"{listing(passed)} passed {count(len(runs), 'time')} of {len(runs)} "
        f"at `{harness.base[:10]}`, under different seeds."
    )
    if idle:
        summary += f" Not run: {listing(result.test for result in idle)}."
    raise Stop(Outcome.NOT_REPRODUCED, summary, tests, command=first.command)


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


def _with_predecessors(goal: Goal, first: Run) -> Goal:
    """The failing tests pass by themselves, so keep the tests that ran before them."""
    order = [result.test for result in first.results]
    earlier = order[: order.index(goal.failure.test)]
    return replace(goal, predecessors=tuple(test for test in earlier if test not in goal.failing))


def _steady_part(goal: Goal, runs: list[Run], harness: Harness) -> Goal:
    """The goal without its flaky tests. If the ticket's own failure is one, the repair stops."""
    times = sum(recurrence(goal.failure, run) is not None for run in runs)
    if times < len(runs):
        raise Stop.flaky(goal, goal.flakiness(times, len(runs)), runs[0].command)
    unsteady = [t for t, f in goal.failing.items() if not all(recurrence(f, run) for run in runs)]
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
