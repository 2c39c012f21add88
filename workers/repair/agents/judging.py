"""Holds a model's or an agent's patch to the gate, and to the limits on the bot's own patches."""

from dataclasses import dataclass, field, replace

from fixers.lab import Culprit
from fixers.proposal import Kind
from workers.history.intent import CulpritDiff
from workers.repair.candidate import Candidate
from workers.repair.offer import UNDOES_A_COMMIT
from workers.repair.report import Choice, Intent
from workers.repair.search.answers import Answers
from workers.repair.search.polish import polished
from workers.repair.search.progress import is_excusable
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.stop import Rejected, Stop
from workers.trials.goal import Goal
from workers.verify.checks import expectations
from workers.verify.context import StaticContext
from workers.verify.diff import Diff

_ONLY_A_CHOICE = (
    "It {}, and nothing shows that this is wanted, so it is kept as a choice for the commit's "
    "author. Find a patch that keeps both the commit's purpose and the test, or give up."
)


@dataclass
class PatchJudge:
    search: Search
    goal: Goal
    intent: Intent | None = None
    choices: list[Choice] = field(default_factory=list)
    """Patches that are right only if a person says so."""

    def __call__(self, candidate: Candidate) -> tuple[ProvedPatch, str]:
        self._require_waivers_and_test_kept(candidate)
        if self.goal.carried:
            self._check_against_the_written_test(candidate)
        candidate, culprit = self._polished(candidate), self.search.culprit
        if culprit and self._only_updates_expectations(candidate):
            proved = self._as_an_update(candidate, culprit)
        else:
            proved = self._prove(candidate, self.goal)
            self._require_product_mended(proved)
            if culprit and self._undoes(candidate, culprit):
                proved = self._as_an_undo(proved, culprit)
        evidence = proved.evidence
        lines = [f"The gate accepts it, as `{evidence.verdict}`.", evidence.support or ""]
        lines += [f"Doubt: {finding.sentence}" for finding in evidence.findings]
        lines += [f"Changed: {e.call} gave {e.before}, now {e.after}" for e in evidence.examples]
        return proved, "\n".join(filter(None, lines))

    def _prove(self, candidate: Candidate, goal: Goal) -> ProvedPatch:
        harness = self.search.harness
        self.search.gate.check_text(candidate, goal)
        run = harness.run(harness.attempt(goal, candidate.changes))
        if run.failures and not run.timed_out:
            traced = harness.run(harness.attempt(goal, candidate.changes, trace=True))
            others = [
                f.test
                for f in goal.failures(run)
                if is_excusable(f, goal, candidate, lambda: traced)
            ]
            goal = goal.excusing([test for test in others if test != goal.failure.test])
        if shortfall := goal.shortfall(run):
            raise Rejected(f"With it, {shortfall}.")
        harness.host.announce("verify", f"Proving: {candidate.steps[0].title}")
        goal = goal.taking(sum(r.seconds for r in run.results), harness.options.slow_after)
        return self.search.gate.prove(candidate, goal)

    def _polished(self, candidate: Candidate) -> Candidate:
        """Polishes all but new files and the written test, which must stay as it failed."""
        base, fixed = candidate.base, {change.path for change in self.goal.carried}
        others = [p for p in candidate.parts if p.edit.path not in base or p.edit.path in fixed]
        tidy = polished(candidate.without(others), self.search.harness)
        return replace(tidy, parts=(*tidy.parts, *others))

    def _require_waivers_and_test_kept(self, candidate: Candidate) -> None:
        if (waivers := self.search.harness.waivers.file) and waivers.path in candidate.paths:
            raise Rejected(f"Leave `{waivers.path}` alone: the bot removes cured tests' waivers.")
        for change in self.goal.carried:
            if change not in candidate.changes:
                raise Rejected(f"`{change.path}` holds the failing test, and must stay as it was.")

    def _check_against_the_written_test(self, candidate: Candidate) -> None:
        """Checks the text as if the written test were older, so that special cases show."""
        written = {change.path: change.content for change in self.goal.carried}
        edits = (edit for edit in candidate.edits if edit.path not in written)
        rest = Candidate.of(candidate.base.with_files(written), edits, candidate.steps)
        self.search.gate.check_text(rest, replace(self.goal, carried=()))

    def _only_updates_expectations(self, candidate: Candidate) -> bool:
        base = candidate.base
        return (
            self.intent != "unintended"
            and all(path in base and base.is_test(path) for path in candidate.paths)
            and any(expectations.check(StaticContext(Diff(base, candidate.changes), self.goal)))
        )

    def _require_product_mended(self, proved: ProvedPatch) -> None:
        """Rejects a patch that needs its edits to the tests, unless the gate supports them."""
        harness, changes = self.search.harness, proved.candidate.changes
        product = [change for change in changes if not harness.source.is_test(change.path)]
        goal = proved.goal or self.goal
        if len(product) + len(goal.carried) == len(changes) or proved.evidence.support:
            return
        if goal.shortfall(harness.run(harness.attempt(goal, product))):
            raise Rejected(
                "The tests pass only through its edits to them, and nothing shows that those "
                "follow a change in the product."
            )

    def _undoes(self, candidate: Candidate, culprit: Culprit) -> bool:
        """Whether it takes back a change of the culprit.

        To mend a detail inside what the commit added does not count, unless a person meant that.
        """
        diff = CulpritDiff(culprit, self.search.harness.repository, candidate.base)
        extent = diff.extent_undone(candidate.source, candidate.paths)
        if extent == "detail" and self.intent != "intended":
            return diff.is_contradicted(candidate.source, candidate.paths)
        return extent != "nothing"

    def _as_an_undo(self, proved: ProvedPatch, culprit: Culprit) -> ProvedPatch:
        try:
            decided = self._answers(proved, Kind.REVERT, culprit).decide(self.intent)
        except Stop as question:
            self.choices += question.choices
            raise Rejected(_ONLY_A_CHOICE.format("undoes a change of the culprit")) from None
        if decided is None:
            raise Rejected("It undoes a change that a person says was meant.")
        return replace(decided, doubts=(*decided.doubts, UNDOES_A_COMMIT))

    def _as_an_update(self, candidate: Candidate, culprit: Culprit) -> ProvedPatch:
        """Proves a change of expectations. It stays a choice unless a person says `intended`."""
        step = candidate.steps[0].model_copy(update={"kind": Kind.EXPECTATION})
        proved = self._prove(replace(candidate, steps=(step,)), self.goal.by_function())
        decided = self._answers(proved, Kind.EXPECTATION, culprit).decide("intended")
        if decided is None:
            raise Rejected("The updated test does not fail before the culprit, so it is weaker.")
        if self.intent != "intended":
            self.choices.append(proved.choice("intended"))
            raise Rejected(_ONLY_A_CHOICE.format("changes what a test expects"))
        return decided

    def _answers(self, proved: ProvedPatch, kind: Kind, culprit: Culprit) -> Answers:
        """Weighs the patch as if a fixer of that kind had found it."""
        return Answers(self.search, self.goal, culprit, lambda kinds, _: [proved] * (kind in kinds))
