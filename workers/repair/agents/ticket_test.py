"""For a ticket with no test: has a model or an agent write the test, and then the patch."""

import ast
from dataclasses import replace

from fixers.problem import Failure
from fixers.source import Source
from fixers.wording import count, listing, quoted
from workers.failures.comparison import recurrence, shows_error
from workers.git import Change
from workers.repair.agents import brief
from workers.repair.agents.ask import ask, written_patch
from workers.repair.agents.assignment import Assignment
from workers.repair.candidate import Candidate
from workers.repair.offer import refusal
from workers.repair.report import Check, Outcome, RunRecord
from workers.repair.search.loading import authors
from workers.repair.search.rebase import carried_over, rebased
from workers.repair.state import RepairState
from workers.repair.stop import Rejected, Stop
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.selection import named_tests
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.verify import static_findings

_SHARE_FOR_THE_TEST = 0.45
_WRITTEN = (
    "The ticket named no test, so a language model wrote one: check that it asks the right thing."
)


def needs_a_test(state: RepairState) -> bool:
    """Whether a ticket reports a bug with no test, and a model or an agent can write one."""
    request, harness = state.request, state.harness
    is_a_report = (
        request.remark and request.description and (request.error or not request.remark.line)
    )
    return bool(is_a_report and authors(None, harness)) and not named_tests(harness)


def repair_with_a_new_test(state: RepairState) -> None:
    request, harness, search = state.request, state.harness, state.search
    if request.reproduce_only:
        state.remark = request.remark
        raise Stop(Outcome.NO_FIX, "The ticket names no test; a repair would have one written.")
    with harness.stage("reproduce", "Writing a test for the ticket"):
        state.goal, state.reproduced = _failing_test(state)
    with harness.stage("search", "Looking for a patch"):
        if request.patch:
            proved = rebased(request.patch, state.goal, search)
        else:
            proved = written_patch(state.goal, search, request)
    if proved is None:
        raise Stop(Outcome.NO_FIX, "A new test shows the ticket's failure, and no patch cures it.")
    state.proved = replace(proved, doubts=(*proved.doubts, _WRITTEN))


def _failing_test(state: RepairState) -> tuple[Goal, Check]:
    request, harness = state.request, state.harness
    if patch := request.patch:
        try:
            changes = carried_over(patch, harness).changes
            return _reproduced(tuple(one for one in changes if patch.is_test(one.path)), harness)
        except Rejected as why:
            raise Stop(Outcome.NOT_REPRODUCED, str(why)) from None

    def judge(candidate: Candidate) -> tuple[tuple[Goal, Check], str]:
        for path in candidate.paths:
            if not harness.source.is_test(path):
                raise Rejected(f"`{path}` is no file of tests: write only the test for now.")
        context = StaticContext(Diff(candidate.base, candidate.changes), waivers=request.waivers)
        if why := refusal(candidate.steps, context, static_findings(context)):
            raise Rejected(why)
        goal, check = _reproduced(candidate.changes, harness)
        return (goal, check), check.summary

    tests = listing(filter(harness.source.is_test, harness.source.paths), 40)
    task = f"{brief.fenced('The ticket', request.description)}\n\nThe files of tests: {tests}"
    found = ask(Assignment(brief.WRITE_TEST, task, judge), state.search, _SHARE_FOR_THE_TEST)
    if found is None:
        raise Stop(Outcome.NO_FIX, "The ticket names no test, and none was written that shows it.")
    return found


def _reproduced(changes: tuple[Change, ...], harness: Harness) -> tuple[Goal, Check]:
    """Raises `Rejected` unless a new test fails in the product, as the ticket says, every time."""
    error, limit = harness.request.error, harness.budget.total / 4
    files = tuple(change.path for change in changes if change.path.endswith(".py"))
    older = tuple(path for path in files if path in harness.source)
    if not files:
        raise Rejected("It holds no test.")
    run = harness.run(harness.trial(changes, tests=files, timeout=limit))
    known = {r.test for r in harness.run(harness.trial(tests=older)).results} if older else set()
    failures = [failure for failure in run.failures if failure.test not in known]
    if not failures:
        raise Rejected("No new test fails on the base.")
    failure = next((f for f in failures if not error or shows_error(f, error)), None)
    if failure is None or failure.phase == "collect":
        wanted = f"the ticket's {quoted(error)}" if error else "the bug"
        raise Rejected(f"A new test must run and show {wanted}.\n{brief.described(failures[0])}")
    failing = {failure.test: failure for failure in failures}
    goal = Goal(failure, tuple(failing), run.seconds, failing=failing, carried=changes)
    runs = harness.run_all([harness.attempt(goal, seeds=(1, 2)), harness.attempt(goal, trace=True)])
    again = [recurrence(failure, one) for one in runs]
    if not (all(again) and (traced := again[-1])):
        raise Rejected(f"`{failure.test}` does not fail every time.")
    patched = harness.source.with_files({change.path: change.content for change in changes})
    if not _comes_from_the_product(traced, patched):
        raise Rejected(f"`{failure.test}` fails by itself: the product must give that error.")
    summary = (
        f"The new test failed {count(len(runs) + 1, 'time')} of {len(runs) + 1} on the base, in "
        f"fresh processes, with {quoted(failure.headline)}."
    )
    records = tuple(RunRecord.of(one, patched=False) for one in (run, *runs))
    return replace(goal, failure=traced), Check(name="reproduced", summary=summary, runs=records)


def _comes_from_the_product(failure: Failure, source: Source) -> bool:
    frame = next((frame for frame in failure.frames if frame.path in source), None)
    is_in_a_test = frame and source.is_test(frame.path)
    if (
        frame
        and is_in_a_test
        and isinstance(source[frame.path].statement_at(frame.line), ast.Raise)
    ):
        return False
    return not all(map(source.is_test, failure.executed))
