"""Says what became of each cause, and of all of them."""

from collections.abc import Callable, Iterator

from fixers.problem import Failure
from fixers.wording import count
from workers.failures.comparison import recurrence
from workers.failures.machine import environment_fault
from workers.repair.causes.grouping import by_error
from workers.repair.causes.scope import failures_of, unfinished
from workers.repair.causes.stack import Stack, culprit_of, upgrade_of
from workers.repair.causes.together import proved_together
from workers.repair.report import CauseReport, Outcome, RepairRequest, Report
from workers.repair.search.walk import Search
from workers.repair.state import RepairState
from workers.repair.stop import Stop
from workers.trials.harness import Harness

_CUT_OFF = "Its share of the budget ran out before a patch was proved."
_NOT_REACHED = "The budget ran out before it was tried."
_NOT_ASKED = "It is not the failure that was asked for."
_PASSES_AGAIN = "It failed among the other tests, and passed when it was run again."


def report_of(stack: Stack, must_pass: Callable[[Failure], bool] = lambda _: True) -> Report:
    """`fixed` if no failure is left that must pass. With one cause, it is that cause's report."""
    together = proved_together(stack) if stack.fixed else None
    causes = [*_fixed(stack, together), *_left(stack)]
    cut_short = unfinished(stack.last)
    is_red = cut_short or any(map(must_pass, failures_of(stack.last)))
    is_flaky = any(cause.outcome == Outcome.FLAKY for cause in causes)
    common = {"causes": tuple(causes), "timings": stack.base.budget.timings}
    if isinstance(together, Report) and not (is_red or (is_flaky and not stack.scope.is_named)):
        return together.model_copy(update=common)

    outcomes = {cause.outcome for cause in causes}
    outcome = outcomes.pop() if len(outcomes) == 1 and not stack.fixed else Outcome.NO_FIX
    if len(causes) == 1 and not stack.fixed and (own := causes[0].report):
        summary = f"{causes[0].summary} {cut_short}".strip()
        return own.model_copy(update=common | {"outcome": outcome, "summary": summary})
    repaired = sum(cause.outcome == Outcome.FIXED for cause in causes)
    summary = f"Repaired {repaired} of {count(len(causes), 'cause')}." if causes else ""
    left = [cause.report for cause in causes if cause.report and not cause.report.patch]
    facts = {
        "tests": tuple(dict.fromkeys(test for cause in causes for test in cause.tests)),
        "failure": next(iter(failures_of(stack.last)), None),
        "culprit": culprit_of([cause.report for cause in causes]),
        "upgrade": upgrade_of([cause.report for cause in causes if cause.report]),
        "rejected": tuple(one for report in left for one in report.rejected),
        "suspects": tuple(one for report in left for one in report.suspects),
        "partial": together if isinstance(together, Report) else None,
        "command": stack.first.command,
    }
    ending = bare_report(stack.request, stack.base, outcome, f"{summary} {cut_short}".strip())
    return ending.model_copy(update=common | facts)


def bare_report(request: RepairRequest, harness: Harness, outcome: Outcome, summary: str) -> Report:
    return RepairState(request, harness, Search(harness), ending=Stop(outcome, summary)).report()


def _fixed(stack: Stack, together: Report | str | None) -> Iterator[CauseReport]:
    for cause in stack.fixed:
        if isinstance(together, str):
            summary = f"Its patch does not hold together with the others. {together}"
            yield _row(stack, cause.failures, Outcome.NO_FIX, summary)
        else:
            summary = " ".join(cause.report.repairs)
            yield _row(stack, cause.failures, Outcome.FIXED, summary, cause.report)


def _left(stack: Stack) -> Iterator[CauseReport]:
    named = set()
    for cause in stack.given_up:
        outcome, summary = cause.report.outcome, cause.report.summary
        if outcome == Outcome.NOT_REPRODUCED:
            outcome, summary = Outcome.FLAKY, f"{_PASSES_AGAIN} {summary}"
        # A later patch may have cured it.
        failures = [
            f for f in cause.failures if outcome == Outcome.FLAKY or recurrence(f, stack.last)
        ]
        named |= {failure.test for failure in failures}
        if failures:
            row = _row(stack, failures, outcome, summary, cause.report)
            yield row.model_copy(update=_out_of_time(_CUT_OFF)) if cause.state.ran_out else row
    for group in by_error(f for f in failures_of(stack.last) if f.test not in named):
        if lack := environment_fault(group[0], stack.base.source):
            yield _row(stack, group, Outcome.ENVIRONMENT, lack)
        else:
            row = _row(stack, group, Outcome.NO_FIX, _NOT_ASKED)
            is_wanted = stack.is_wanted(group[0])
            yield row.model_copy(update=_out_of_time(_NOT_REACHED)) if is_wanted else row


def _out_of_time(summary: str) -> dict[str, object]:
    return {"summary": summary, "ran_out": True}


def _row(
    stack: Stack,
    failures: list[Failure],
    outcome: Outcome,
    summary: str,
    report: Report | None = None,
) -> CauseReport:
    was_hidden = not any(recurrence(failure, stack.first) for failure in failures)
    return CauseReport.of(failures, outcome, summary, report=report, was_hidden=was_hidden)
