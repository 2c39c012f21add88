"""Decides which waiver lines go with a fix: exactly those whose tests now pass."""

from fixers.waivers.waiver import Waiver
from fixers.wording import count, quoted
from workers.repair.draft import Draft
from workers.repair.goal import Goal
from workers.repair.report import WaiverRuling
from workers.repair.workbench import Workbench
from workers.runner.trial import Run


def rule_on_waivers(draft: Draft, goal: Goal | None, bench: Workbench) -> tuple[WaiverRuling, ...]:
    rulings = []
    for line, waiver in sorted(bench.waivers.concerned.items()) if goal else ():
        assert goal
        seeds = (0,) if goal.is_slow else (0, 1, 2)
        objection = _objection(waiver, bench) or _retest(waiver, seeds, draft, bench)
        passes = f"passed {count(len(seeds), 'time')} of {len(seeds)} with the waiver lifted"
        rulings.append(
            WaiverRuling(
                path=waiver.path,
                line=line,
                test=waiver.test,
                text=waiver.text,
                removed=objection is None,
                why=objection or passes,
            )
        )
    return tuple(rulings)


def _objection(waiver: Waiver, bench: Workbench) -> str | None:
    """A reason to keep a line that needs no run."""
    if bench.request.bug and waiver not in bench.waivers.of_bug:
        return f"it stands under bug {waiver.bug}" if waiver.bug else "it does not cite this bug"
    if waiver.platform and not bench.runs_on(waiver.platform):
        return f"it is for {waiver.platform}, where the test was not run"
    return None


def _retest(waiver: Waiver, seeds: tuple[int, ...], draft: Draft, bench: Workbench) -> str | None:
    assert bench.waivers.file
    selection = bench.waivers.file.selection(waiver)
    if selection.missing or not selection.tests:
        return "its test does not exist"
    trial = bench.trial(
        [*draft.changes, *bench.waivers.lifted],
        tests=selection.tests,
        args=selection.args,
        seeds=seeds,
        timeout=bench.budget.total / 4,
    )
    return next(filter(None, map(_fault, bench.run_all([trial], despite_obstacles=True))), None)


def _fault(run: Run) -> str | None:
    if run.obstacle:
        return f"it cannot run here: {run.obstacle}"
    for result in run.results:
        if result.failure:
            return f"it still fails, with {quoted(result.failure.headline)}"
        if result.status != "passed":
            return f"it is {result.status}, which is no pass"
    return None if run.passed and not run.unmatched else "its test does not exist"
