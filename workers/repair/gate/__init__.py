"""The gate: it alone decides that a patch is a fix, and it decides by running tests."""

from dataclasses import dataclass

from fixers.node_ids import file_of
from fixers.proposal import Kind
from fixers.source import is_test_path
from fixers.wording import listing
from workers.repair.draft import Draft
from workers.repair.gate.cured import cold_trial, cured, proved
from workers.repair.gate.exercised import exercised, require_cures_run, trimmed
from workers.repair.gate.tidy import polished, tidy
from workers.repair.gate.unbroken import Comparison, unbroken
from workers.repair.gate.unwaive import rule_on_waivers
from workers.repair.goal import Goal
from workers.repair.policy import faults
from workers.repair.policy.fakes import bends_for_fake
from workers.repair.related import Related
from workers.repair.report import Check, Patch, WaiverRuling
from workers.repair.stop import Rejected
from workers.repair.workbench import Workbench


@dataclass(frozen=True)
class Passed:
    """A patch, and the evidence for its tree."""

    draft: Draft
    goal: Goal | None
    patch: Patch
    checks: tuple[Check, ...]
    waivers: tuple[WaiverRuling, ...]
    doubts: tuple[str, ...] = ()
    """Those of the search, beside the checks' own."""


class Gate:
    def __init__(self, bench: Workbench, related: Related) -> None:
        self._bench = bench
        self._related = related

    def judge(self, draft: Draft, goal: Goal | None, cure: Check | None = None) -> Passed:
        """Raises `Rejected`. The cheap checks, and those that most often fail, come first.

        `cure` stands in for the usual runs where the test does not fail every time.
        """
        bench = self._bench
        if goal:
            require_cures_run(draft, goal, bench)
        policy, tidiness = self.policy(draft, goal), tidy(draft)
        rulings = rule_on_waivers(draft, goal, bench)
        removed = bench.waivers.without(ruling.line for ruling in rulings if ruling.removed)
        if goal and not (cure or goal.is_slow):
            bench.foresee(cold_trial(draft, goal, bench))
        comparison = Comparison.of(draft, (*draft.changes, *removed), goal, self._related)
        intact = unbroken(comparison, draft, goal, bench)
        reach = exercised(draft, goal, comparison, bench)
        cure = cure or (cured(draft, goal, bench) if goal else proved(draft))

        tree = bench.repository.write_tree(bench.base, comparison.changes)
        patch = Patch(
            base=bench.base,
            tree=tree,
            changes=comparison.changes,
            diff=bench.repository.diff(bench.base, tree),
            edits=draft.edits,
            steps=draft.steps,
        )
        return Passed(draft, goal, patch, (cure, intact, policy, reach, tidiness), rulings)

    def finished(self, draft: Draft, goal: Goal | None) -> Draft:
        """The draft with no needless cure, in the repository's style."""
        return polished(trimmed(draft, goal, self._bench) if goal else draft, self._bench)

    @staticmethod
    def policy(draft: Draft, goal: Goal | None) -> Check:
        found = faults(draft, [file_of(test) for test in goal.tests] if goal else [])
        if goal and (bent := bends_for_fake(draft, goal.failure)):
            found.append(bent)
        if found:
            raise Rejected(f"Against policy: {'; '.join(found)}.")
        summary = "No expectation of a test and no pytest or CI setting is changed, and "
        if draft.kinds == {Kind.REVERT}:
            summary += "the patch only restores earlier code."
        else:
            summary += (
                "no skip, swallowed exception, fixed condition or test-specific constant is added."
            )
        tests = [path for path in draft.paths if is_test_path(path)]
        notes = (f"Test code changes in {listing(tests)}, but not what it expects.",)
        return Check(name="policy", passed=True, summary=summary, notes=notes if tests else ())
