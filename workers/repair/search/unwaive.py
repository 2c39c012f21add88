"""Decides which waiver lines go with a fix: exactly those whose tests now pass."""

from fixers.wording import count, quoted
from workers.repair.candidate import Candidate
from workers.repair.report import WaiverRuling
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.waivers.waiver import Waiver


def decide_on_waivers(
    candidate: Candidate, goal: Goal, harness: Harness
) -> tuple[WaiverRuling, ...]:
    decisions = []
    for line, waiver in sorted(harness.waivers.concerned.items()):
        seeds = (0,) if goal.is_slow else (0, 1, 2)
        objection = _objection(waiver, harness) or _retest(waiver, seeds, candidate, harness)
        passes = f"passed {count(len(seeds), 'time')} of {len(seeds)} with the waiver lifted"
        decisions.append(
            WaiverRuling(
                path=waiver.path,
                line=line,
                test=waiver.test,
                text=waiver.text,
                removed=objection is None,
                why=objection or passes,
            )
        )
    return tuple(decisions)


def _objection(waiver: Waiver, harness: Harness) -> str | None:
    """A reason to keep a line that needs no run."""
    if harness.request.bug and waiver not in harness.waivers.cited:
        return f"it stands under bug {waiver.bug}" if waiver.bug else "it does not cite this bug"
    if waiver.platform and not harness.runs_on(waiver.platform):
        return f"it is for {waiver.platform}, where the test was not run"
    return None


def _retest(
    waiver: Waiver, seeds: tuple[int, ...], candidate: Candidate, harness: Harness
) -> str | None:
    assert harness.waivers.file
    selection = harness.waivers.file.selection(waiver)
    if selection.missing or not selection.tests:
        return "its test does not exist"
    trial = harness.trial(
        [*candidate.changes, *harness.waivers.lifted],
        tests=selection.tests,
        args=selection.args,
        seeds=seeds,
        timeout=harness.budget.total / 4,
    )
    return next(filter(None, map(_fault, harness.run_all([trial], despite_obstacles=True))), None)


def _fault(run: Run) -> str | None:
    if run.obstacle:
        return f"it cannot run here: {run.obstacle}"
    for result in run.results:
        if result.failure:
            return f"it still fails, with {quoted(result.failure.headline)}"
        if result.status != "passed":
            return f"it is {result.status}, which is no pass"
    return None if run.passed and not run.unmatched else "its test does not exist"
