"""The whole repair: reproduce, find the culprit, search, prove, report."""

from fixers.errors import BadInput
from fixers.problem import Problem
from workers.failures.machine import environment_fault
from workers.history.culprit import find_culprit
from workers.host import Host
from workers.repair.case import Case
from workers.repair.measure import measure
from workers.repair.report import Outcome, RepairRequest, Report
from workers.repair.reproduce.failure import named_tests, reproduce
from workers.repair.search.ranks import best_patch
from workers.repair.search.rebase import carried
from workers.repair.search.walk import Search
from workers.repair.stop import Stop
from workers.runner.runner import Runner
from workers.trials.budget import Budget, OutOfTime
from workers.trials.harness import Harness, Obstacle


def repair(request: RepairRequest, host: Host | None = None) -> Report:
    """Raises `BadInput` for a request that names nothing to repair, and `Cancelled`."""
    host = host or Host()
    with Runner(request.project, host) as runner:
        harness = Harness(request, runner, host, Budget(request.options.budget))
        case = Case(harness, Search(harness))
        try:
            _work_on(case)
        except Stop as stop:
            case.stop(stop)
        except Obstacle as obstacle:
            case.stop(Stop(Outcome.ENVIRONMENT, str(obstacle)))
        except OutOfTime:
            spent = f"The budget of {harness.budget.total:.0f} s ran out before a patch was proved."
            case.stop(Stop(Outcome.NO_FIX, f"{spent} A larger `--budget` lets the search go on."))
        if not (case.passed or request.patch or request.reproduce_only):
            measure(case)
        return case.report()


def _work_on(case: Case) -> None:
    harness, search, request = case.harness, case.search, case.harness.request
    with harness.stage("reproduce", "Reproducing the failure"):
        problem = _problem(case)
    if request.reproduce_only:
        raise Stop(Outcome.NO_FIX, "The failure was reproduced; no repair was asked for.")
    if case.goal:
        with harness.stage("culprit", "Looking for the commit that brought it in", share=0.35):
            search.culprit = find_culprit(case.goal, harness)
    with harness.stage("search", "Looking for a patch"):
        if request.patch:
            case.passed = carried(request.patch, case.goal, search)
        else:
            case.passed = best_patch(problem, case.goal, search)
    if (
        case.goal
        and not case.passed
        and (lack := environment_fault(case.goal.failure, harness.source))
    ):
        raise Stop(Outcome.ENVIRONMENT, lack)


def _problem(case: Case) -> Problem:
    harness, remark = case.harness, case.harness.request.remark
    if tests := named_tests(harness):
        case.tests = tuple(tests)
        case.goal, case.reproduced = reproduce(tests, harness)
        return case.goal.failure
    from fixers.analysis.remarks import points_at_code

    if remark is None or not points_at_code(remark, harness.source):
        raise BadInput(
            "The ticket leads to no test and no place in the code: name a test id, or a path:line."
        )
    case.remark = remark
    return remark
