"""Makes one patch of a stack's, and has the gate judge that against the base."""

from collections.abc import Sequence
from dataclasses import replace

from workers.repair.candidate import Candidate, edits_between
from workers.repair.causes.stack import Stack, culprit_of, upgrade_of
from workers.repair.offer import doubts_of
from workers.repair.report import Report
from workers.repair.search.proof import ProvedPatch, patch_of
from workers.repair.search.walk import Search
from workers.repair.state import RepairState
from workers.trials.goal import Goal
from workers.verify.context import RunContext
from workers.verify.diff import Diff
from workers.verify.evidence import Verdict
from workers.verify.together import judge_together


def proved_together(stack: Stack) -> Report | str:
    """The report of all the patches as one; or why they do not hold together."""
    if len(stack.fixed) == 1:
        return stack.fixed[0].report
    states = [cause.state for cause in stack.fixed]
    parts = [state.proved for state in states if state.proved]
    harness = stack.base.after((), stack.request)
    goal = _joined_goal(parts, set(stack.last.passed_tests))
    harness.waivers.lift_for(goal.tests)
    changes = {change.path: change for part in parts for change in part.patch.changes}
    diff = Diff(harness.source, tuple(changes[path] for path in sorted(changes)))
    search = Search(harness)
    context = RunContext(diff, goal, harness=harness, related=search.related)
    with harness.stage("verify", "Proving the patches together"):
        evidence = judge_together(context, [part.evidence for part in parts])
    if evidence.verdict == Verdict.INSUFFICIENT:
        return evidence.findings[0].sentence

    paths = sorted({path for part in parts for path in part.candidate.paths})
    edits = [edit for path in paths for edit in edits_between(diff.before, diff.after[path])]
    steps = tuple(step for part in parts for step in part.patch.steps)
    candidate = Candidate.of(harness.source, edits, steps)
    proved = ProvedPatch(
        candidate,
        goal,
        patch_of(candidate, diff, evidence, harness),
        evidence,
        waivers=tuple(waiver for part in parts for waiver in part.waivers),
        doubts=tuple(d for part in parts for d in (*doubts_of(part.patch.steps), *part.doubts)),
        reason=" ".join(dict.fromkeys(part.reason for part in parts if part.reason)) or None,
        is_stopgap=any(part.is_stopgap for part in parts),
    )
    search.culprit = culprit_of([cause.report for cause in stack.fixed])
    state = RepairState(stack.request, harness, search, reproduced=states[0].reproduced)
    state.proved = proved
    upgrade = upgrade_of([cause.report for cause in stack.fixed])
    return state.report().model_copy(update={"upgrade": upgrade})


def _joined_goal(parts: Sequence[ProvedPatch], passed: set[str]) -> Goal:
    first, *_ = goals = [part.goal for part in parts if part.goal]
    return replace(
        first,
        tests=tuple(dict.fromkeys(test for goal in goals for test in goal.tests)),
        seconds=sum(goal.seconds for goal in goals),
        is_slow=any(goal.is_slow for goal in goals),
        predecessors=tuple(dict.fromkeys(test for goal in goals for test in goal.predecessors)),
        failing={test: failure for goal in goals for test, failure in goal.failing.items()},
        excused=frozenset(test for goal in goals for test in goal.excused) - passed,
    )
