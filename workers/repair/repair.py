"""The whole repair: reproduce, find the culprit, search, prove, report."""

from functools import partial

from fixers.errors import BadInput
from fixers.problem import Problem
from workers.failures.machine import environment_fault
from workers.host import Host
from workers.repair.agents.ask import anyones_patch
from workers.repair.agents.ticket_test import needs_a_test, repair_with_a_new_test
from workers.repair.causes.stack import CauseSteps
from workers.repair.causes.start import repair_named, repair_suite, seconds_for_one_patch
from workers.repair.explain.first_wrong_number import first_wrong_number
from workers.repair.measure import measure
from workers.repair.measure.polluter import stop_for_polluter
from workers.repair.report import Outcome, RepairRequest, Report
from workers.repair.reproduce.failure import reproduce
from workers.repair.search.rebase import rebased
from workers.repair.search.walk import Search
from workers.repair.state import RepairState
from workers.repair.stop import Stop
from workers.repair.suspect_lines import tell_known
from workers.repair.upgrade.inquiry import UpgradeInquiry
from workers.runner.runner import Runner
from workers.trials.budget import OutOfTime
from workers.trials.harness import Harness, Obstacle
from workers.trials.selection import named_tests


def repair(request: RepairRequest, host: Host | None = None) -> Report:
    """Reproduces a failure, finds its culprit, and looks for a patch that passes the gate.

    Raises `BadInput` for a request that names nothing to repair, and `Cancelled`.
    """
    host = host or Host()
    with Runner(request.project, host) as runner:
        harness = Harness.start(request, runner, host)
        if request.patch or request.reproduce_only:
            return _attempt(harness).report()
        steps = CauseSteps(_attempt, _explained)
        if request.suite_from and not request.tests:
            return repair_suite(request, harness, steps)
        return repair_named(harness, steps)


def _attempt(harness: Harness) -> RepairState:
    """Look for one patch for the tests of the harness's request."""
    assert isinstance(harness.request, RepairRequest)
    state = RepairState(harness.request, harness, Search(harness))
    try:
        if needs_a_test(state):
            repair_with_a_new_test(state)
            return state
        with harness.stage("reproduce", "Reproducing the failure"):
            problem = _problem(state)
        with harness.budget.at_most(seconds_for_one_patch(state)):
            _work_on(problem, state)
    except Stop as stop:
        state.stop(stop)
    except Obstacle as obstacle:
        state.stop(Stop(Outcome.ENVIRONMENT, str(obstacle)))
    except OutOfTime:
        state.run_out()
    return state


def _explained(state: RepairState) -> Report:
    """The report, with measurements if there is no patch."""
    if not state.proved:
        measure(state)
    return state.report()


def _work_on(problem: Problem, state: RepairState) -> None:
    """Explains a problem that is reproduced, and searches for its patch. Raises `Stop`."""
    harness, search, request = state.harness, state.search, state.request
    if request.reproduce_only:
        raise Stop(Outcome.NO_FIX, "The failure was reproduced; no repair was asked for.")
    if state.goal:
        stop_for_polluter(state)
        state.inquiry = UpgradeInquiry(request, state.goal, search)
        search.culprit = state.inquiry.culprit()
        tell_known(state.goal.failure, harness, search.culprit)
        state.divergence, search.culprit = first_wrong_number(state.goal, search.culprit, harness)
        if state.divergence:
            tell_known(state.goal.failure, harness, search.culprit)
    with harness.stage("search", "Looking for a patch"):
        if request.patch:
            find = partial(rebased, request.patch, state.goal, search)
        else:
            find = partial(anyones_patch, problem, state.goal, search, request)
        state.proved = state.inquiry.patch(find) if state.inquiry else find()
    if (
        state.goal
        and not state.proved
        and (lack := environment_fault(state.goal.failure, harness.source))
    ):
        raise Stop(Outcome.ENVIRONMENT, lack)


def _problem(state: RepairState) -> Problem:
    """The failure of the named tests, once reproduced; or with no test, the ticket's remark."""
    harness, remark = state.harness, state.request.remark
    if tests := named_tests(harness):
        state.named = state.tests = tuple(tests)
        state.goal, state.reproduced = reproduce(tests, harness)
        tell_known(state.goal.failure, harness)
        return state.goal.failure
    from fixers.analysis.remarks import points_at_code

    if remark is None or not points_at_code(remark, harness.source):
        raise BadInput(
            "The ticket leads to no test and no place in the code: name a test id, or a path:line."
        )
    state.remark = remark
    return remark
