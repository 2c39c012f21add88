"""The two ways in: a whole suite, and named tests, which one patch is first asked to cure."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from fixers.errors import BadInput
from fixers.problem import Failure
from workers.failures.machine import environment_fault
from workers.repair.causes.grouping import by_error, distinct_errors, next_cause
from workers.repair.causes.outcome import bare_report, report_of
from workers.repair.causes.scope import Scope, failures_of, unfinished
from workers.repair.causes.stack import CauseSteps, Stack
from workers.repair.report import CauseReport, Outcome, RepairRequest, Report
from workers.repair.state import RepairState
from workers.repair.suspect_lines import tell_known
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness, Obstacle

_MOST_TOLD_AT_FIRST = 5


def repair_suite(request: RepairRequest, harness: Harness, steps: CauseSteps) -> Report:
    folder, ending = request.suite_from or ".", partial(bare_report, request, harness)
    try:
        with harness.stage("reproduce", "Running the suite"):
            scope = Scope.of_suite(folder, harness)
            run = scope.run(harness)
    except Obstacle as obstacle:
        return ending(Outcome.ENVIRONMENT, str(obstacle))
    except OutOfTime:
        return ending(Outcome.NO_FIX, "The budget ran out before the suite did: raise `--budget`.")
    if not (run.results or run.timed_out):
        where = "" if folder == "." else f" in {folder}"
        raise BadInput(f"pytest finds no test{where}: name a test, or give --suite or --ticket.")
    if failures_of(run) or unfinished(run):
        for group in by_error(failures_of(run))[:_MOST_TOLD_AT_FIRST]:
            tell_known(group[0], harness)
        stack = Stack(request, harness, scope, steps, run)
        stack.work()
        return report_of(stack)
    statuses = Counter(result.status for result in run.results)
    counts = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    return ending(Outcome.NOT_REPRODUCED, f"No test fails at `{harness.base[:10]}`: {counts}.")


def repair_named(harness: Harness, steps: CauseSteps) -> Report:
    state = steps.attempt(harness)
    stack = _stack_for(state, steps)
    if stack is None:
        return _with_errors_listed(steps.report(state), state)
    if state.request.one_patch:
        return _with_errors_listed(steps.report(state), state, stack.waiting)
    required = [f for f in stack.first.failures if _must_pass(f, state)]
    if state.proved or (required and len(next_cause(required, (), harness)) == len(required)):
        stack.settle(required, state, harness.budget.left)
    stack.work()
    report = report_of(stack, lambda failure: _must_pass(failure, state))
    # One patch may have been enough, whatever became of the others.
    return state.report() if state.proved and not report.patch else report


def seconds_for_one_patch(state: RepairState) -> float:
    """The time for a single patch: half of what is left, if the tests show several errors."""
    goal, harness = state.goal, state.harness
    required = [f for f in goal.failing.values() if f.test not in goal.optional] if goal else []
    may_split = not (state.request.patch or state.request.one_patch)
    has_several = may_split and len(distinct_errors(required, harness.source)) > 1
    return harness.budget.left / (2 if has_several else 1)


def _stack_for(state: RepairState, steps: CauseSteps) -> Stack | None:
    """The stack that takes the causes one by one. None if the first attempt settled it."""
    harness, ending = state.harness, state.ending
    is_unseen = ending and ending.outcome == Outcome.NOT_REPRODUCED
    if is_unseen or state.choices or not state.named:
        return None
    goal = state.proved.goal if state.proved else None
    if goal and not any(test in state.named for test in goal.excused):
        return None
    scope = Scope(state.named, is_named=True)
    try:
        run = scope.run(harness)
    except (OutOfTime, Obstacle):
        return None
    if not (goal or state.search.partly_cured or len(by_error(run.failures)) > 1):
        return None

    def is_wanted(failure: Failure) -> bool:
        return failure.test in state.named or _must_pass(failure, state)

    return Stack(state.request, harness, scope, steps, run, is_wanted)


def _must_pass(failure: Failure, state: RepairState) -> bool:
    """Whether a failure must be cured: not one with another error, or that this machine causes."""
    goal = state.proved.goal if state.proved else state.goal
    if goal and failure.test in goal.optional | goal.excused:
        return False
    is_named = failure.test in state.named or goal is None or goal.names(failure.test)
    return is_named or not environment_fault(failure, state.harness.source)


def _with_errors_listed(
    report: Report, state: RepairState, failures: Sequence[Failure] = ()
) -> Report:
    """A patch of several steps may have cured several causes. Other `failures` are listed too."""
    goal = state.proved.goal if state.proved else None
    cured = [f for f in goal.failing.values() if f.test not in goal.excused] if goal else []
    groups = distinct_errors(cured, state.harness.source)
    if len(groups) < 2 or not (report.patch and len(report.patch.steps) > 1):
        groups = [cured] if cured else []
    rows = [CauseReport.of(group, Outcome.FIXED, " ".join(report.repairs)) for group in groups]
    left = [f for f in failures if not goal or f.test in goal.excused]
    while left:
        group = next_cause(left, (), state.harness)
        rows.append(CauseReport.of(group, Outcome.NO_FIX, "It was not tried by itself."))
        left = [failure for failure in left if failure not in group]
    return report.model_copy(update={"causes": tuple(rows)}) if len(rows) > 1 else report
