"""The gate: it alone decides that a patch is a fix, and it decides by running tests."""

from dataclasses import dataclass

from fixers.node_ids import file_of
from fixers.proposal import Kind
from fixers.source import is_test_path
from fixers.wording import listing
from workers.repair.candidate import Candidate
from workers.repair.policy import faults
from workers.repair.policy.fakes import bends_for_fake
from workers.repair.report import Check, Patch, WaiverRuling
from workers.repair.stop import Rejected
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.related import Related
from workers.verify.cured import cold_trial, cured, proved
from workers.verify.exercised import exercised, require_cures_run, trimmed
from workers.verify.tidy import polished, tidy
from workers.verify.unbroken import Comparison, unbroken
from workers.verify.unwaive import rule_on_waivers


@dataclass(frozen=True)
class Passed:
    """A patch, and the evidence for its tree."""

    candidate: Candidate
    goal: Goal | None
    patch: Patch
    checks: tuple[Check, ...]
    waivers: tuple[WaiverRuling, ...]
    doubts: tuple[str, ...] = ()
    """Those of the search, beside the checks' own."""


class Gate:
    def __init__(self, harness: Harness, related: Related) -> None:
        self._harness = harness
        self._related = related

    def judge(self, candidate: Candidate, goal: Goal | None, cure: Check | None = None) -> Passed:
        """Raises `Rejected`. The cheap checks, and those that most often fail, come first.

        `cure` stands in for the usual runs where the test does not fail every time.
        """
        harness = self._harness
        if goal:
            require_cures_run(candidate, goal, harness)
        policy, tidiness = self.policy(candidate, goal), tidy(candidate)
        rulings = rule_on_waivers(candidate, goal, harness)
        removed = harness.waivers.without(ruling.line for ruling in rulings if ruling.removed)
        if goal and not (cure or goal.is_slow):
            harness.foresee(cold_trial(candidate, goal, harness))
        comparison = Comparison.of(candidate, (*candidate.changes, *removed), goal, self._related)
        intact = unbroken(comparison, candidate, goal, harness)
        reach = exercised(candidate, goal, comparison, harness)
        cure = cure or (cured(candidate, goal, harness) if goal else proved(candidate))

        tree = harness.repository.write_tree(harness.base, comparison.changes)
        patch = Patch(
            base=harness.base,
            tree=tree,
            changes=comparison.changes,
            diff=harness.repository.diff(harness.base, tree),
            edits=candidate.edits,
            steps=candidate.steps,
        )
        return Passed(candidate, goal, patch, (cure, intact, policy, reach, tidiness), rulings)

    def finished(self, candidate: Candidate, goal: Goal | None) -> Candidate:
        """The draft with no needless cure, in the repository's style."""
        return polished(
            trimmed(candidate, goal, self._harness) if goal else candidate, self._harness
        )

    @staticmethod
    def policy(candidate: Candidate, goal: Goal | None) -> Check:
        found = faults(candidate, [file_of(test) for test in goal.tests] if goal else [])
        if goal and (bent := bends_for_fake(candidate, goal.failure)):
            found.append(bent)
        if found:
            raise Rejected(f"Against policy: {'; '.join(found)}.")
        summary = "No expectation of a test and no pytest or CI setting is changed, and "
        if candidate.kinds == {Kind.REVERT}:
            summary += "the patch only restores earlier code."
        else:
            summary += (
                "no skip, swallowed exception, fixed condition or test-specific constant is added."
            )
        tests = [path for path in candidate.paths if is_test_path(path)]
        notes = (f"Test code changes in {listing(tests)}, but not what it expects.",)
        return Check(name="policy", passed=True, summary=summary, notes=notes if tests else ())
