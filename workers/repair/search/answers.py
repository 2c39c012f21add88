"""Was the culprit's change meant, or an accident? Works out both answers, and proves each."""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from fixers.analysis.numbers.reference import compares_with_a_reference
from fixers.analysis.typos import is_typo
from fixers.lab import Culprit
from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.words import likeness
from fixers.wording import listing
from workers.history.culprit import on_commit
from workers.history.intent import (
    FEW_CHANGES,
    CulpritDiff,
    Extent,
    Tokens,
    replaces_a_message,
    restores_a_detail,
)
from workers.history.slips import Undo, mends_a_hang
from workers.repair.explain.culprit_lines import explained
from workers.repair.explain.first_wrong_number import changes_a_type
from workers.repair.report import Intent, Outcome
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.stop import Stop
from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal

_MISSPELLING = 0.8
"""For long names, which may be wrong in several letters. `is_typo` covers short ones."""

Finder = Callable[[set[Kind], Goal], list[ProvedPatch]]
"""The patches that fixers of these kinds prove. Several are rivals that behave differently."""


@dataclass
class Answers:
    """The rows of the table in `docs/intent.md`, in its order."""

    search: Search
    goal: Goal
    culprit: Culprit
    find: Finder
    mends: list[ProvedPatch] = field(default_factory=list)
    """Patches to the product."""
    updates: list[ProvedPatch] = field(default_factory=list)
    """Patches that bring the tests' expectations up to date."""

    def decide(self, said: Intent | None) -> ProvedPatch | None:
        """The patch. Raises `Stop`, with choices, where the evidence is not clear."""
        try:
            if decided := self._decide(said):
                return decided
        except OutOfTime:
            if not (self.mends or self.updates):
                raise
            self.search.was_cut = True
        if self.search.was_cut:
            self._ask("the budget ran out before it was clear whether that was meant")
        self._ask("nothing shows whether that was meant")
        return None

    def _decide(self, said: Intent | None) -> ProvedPatch | None:
        # It is the cheaper answer, so it comes first.
        if said != "unintended":
            self._find_update()
        if said == "intended" and self.updates:
            return self._because(self.updates, "A person says that the change was meant.")
        self.culprit = self.search.culprit = explained(self.culprit, self.goal, self.search.harness)
        if said == "intended":
            return None
        # An update with a doubt of its own rewrites the test, which only a person can want.
        exact = [u for u in self.updates if not any(step.doubts for step in _updating(u))]
        is_complete = False
        # Time is kept for the verdict, and with no update, for guesses.
        with (
            suppress(OutOfTime),
            self.search.harness.budget.stage("undo", share=0.8 if exact else 0.5),
        ):
            self.mends, is_complete = self.find({Kind.REVERT}, self.goal), True
        if len(self.mends) == 1 and (why := self._why_an_accident(self.mends[0])):
            return replace(self.mends[0], reason=why)
        has_expectation = not _has_no_expectation(self.goal.failure, self.search.harness.source)
        if said == "unintended":
            if not (self.mends and has_expectation):
                self.mends = self._guesses() or self.mends
            return self._because(self.mends, "A person says that the change was not meant.")
        if is_complete and len(exact) == 1 and (why := self._why_meant(exact[0])):
            return self._because(exact, why)
        if not (exact or (self.mends and has_expectation)):
            guesses = self._guesses()
            if len(guesses) == 1 and (why := self._why_a_bug(guesses[0], has_expectation)):
                return replace(guesses[0], reason=why)
            self.mends = guesses or self.mends
        return None

    @cached_property
    def _diff(self) -> CulpritDiff:
        harness = self.search.harness
        return CulpritDiff(self.culprit, harness.repository, harness.source)

    @cached_property
    def _own_tests(self) -> tuple[str, ...]:
        """The culprit's tests that pass now and fail on its parent. They show what it is for."""
        harness = self.search.harness
        files = [p for p in self._diff.test_files if self.search.related.graph.tests_in.get(p)]
        if not (files and self.culprit.commit.parent) or self.goal.is_slow:
            return ()
        theirs = replace(self.goal, tests=tuple(files), predecessors=(), excused=frozenset())
        trials = [harness.attempt(theirs), on_commit(self.culprit.commit.parent, theirs, harness)]
        now, before = harness.run_all(trials, despite_obstacles=True)
        red = {failure.test for failure in before.failures}
        return tuple(test for test in now.passed_tests if not red.isdisjoint((test, file_of(test))))

    def _keeps_own_tests(self, mend: ProvedPatch) -> bool:
        """Whether the culprit's own tests pass with a patch. The gate may not have run them."""
        harness = self.search.harness
        trial = harness.trial(mend.patch.changes, tests=self._own_tests)
        return bool(self._own_tests) and harness.run(trial).passed

    def _extent(self, mend: ProvedPatch) -> Extent:
        return self._diff.extent_undone(mend.candidate.source, mend.candidate.paths)

    def _why_an_accident(self, mend: ProvedPatch) -> str | None:
        if self._own_tests and not self._keeps_own_tests(mend):
            return None
        if mends_a_hang(mend.patch.diff, self.goal.failure, self.culprit):
            return "The test ends before the commit, and hangs with it."
        diff, patched, paths = self._diff, mend.candidate.source, mend.candidate.paths
        if changes_a_type(mend.patch.changes, self.goal, self.culprit, self.search.harness):
            return None
        why = Undo(diff, self.culprit, self.goal.failure, patched, paths).why_a_slip()
        if not self._own_tests:
            return why
        kept = f", and its own tests still pass ({listing(self._own_tests, 2)})"
        if restores_a_detail(diff, patched, paths):
            return f"The commit lost a detail beside what it added. That addition stays{kept}."
        undone = diff.undone(patched, paths).values()
        if (
            self._extent(mend) == "part"
            and len(diff.code) <= FEW_CHANGES
            and not diff.is_contradicted(patched, paths)
            and not any(replaces_a_message(*sides) for sides in undone)
        ):
            return f"No test or doc of the commit asks for this change. The rest stays{kept}."
        return why

    def _why_meant(self, update: ProvedPatch) -> str | None:
        if not self.culprit.parent_passed:
            return None
        diff, candidate = self._diff, update.candidate
        for mend in self.mends:
            breaks_tests = self._own_tests and not self._keeps_own_tests(mend)
            if not (breaks_tests or diff.is_contradicted(mend.candidate.source, mend.patch.files)):
                return None
        # That no patch was found is not enough: a finer one may exist. The commit must say so.
        paths = {edit.path for step in _updating(update) for edit in step.edits}
        is_stated = all(
            diff.confirms(candidate.base[p].text, candidate.source[p].text) for p in paths
        )
        if is_stated and self._own_tests:
            tests = listing(self._own_tests, 2)
            return f"The commit wrote the same change into its docs or its own tests ({tests})."
        if is_stated and self.mends:
            return "The commit wrote the same change into its docs, which an undo would make false."
        if diff.replaces_one_token and self._own_tests:
            tests = listing(self._own_tests, 2)
            return f"The commit changed one value, and its own tests need that ({tests})."
        return None

    def _why_a_bug(self, guess: ProvedPatch, has_expectation: bool) -> str | None:
        """Why a guess is right, where the test has no expectation that could be updated."""
        undone = self._diff.undone(guess.candidate.source, guess.candidate.paths)
        if not undone and not (has_expectation and self.culprit.parent_passed):
            return "The patch undoes nothing of the commit, and there is no expectation to update."
        if (
            undone
            and not has_expectation
            and all(_is_a_misspelling(*sides) for sides in undone.values())
        ):
            return "The commit misspelt a name, and the code crashes on it."
        return self._why_an_accident(guess)

    def _guesses(self) -> list[ProvedPatch]:
        found = (self.find({kind}, self.goal) for kind in (Kind.GUESS, Kind.MODEL, Kind.SEED))
        return next(filter(None, found), [])

    def _find_update(self) -> None:
        """Finds updates of the tests, and keeps those that fail before the culprit.

        One that passes there too has only made the test weaker.
        """
        harness, parent = self.search.harness, self.culprit.commit.parent
        for update in self.find({Kind.EXPECTATION}, self.goal.by_function()) if parent else ():
            goal, changes = update.goal or self.goal, update.candidate.changes
            trial = on_commit(parent or "", goal, harness)
            trial = trial.model_copy(update={"changes": (*trial.changes, *changes)})
            # A doctest's file would carry the new code back with it.
            is_doctest = not all(harness.source.is_test(change.path) for change in changes)
            if is_doctest or _all_fail(goal, harness.run_all([trial], despite_obstacles=True)[0]):
                self.updates.append(update)
            else:
                self.search.reject(update, "The updated test does not fail before the culprit.")

    def _because(self, found: list[ProvedPatch], why: str) -> ProvedPatch | None:
        return replace(self._first(found), reason=why) if found else None

    def _first(self, found: list[ProvedPatch]) -> ProvedPatch:
        """The best of one answer's patches, with a doubt if it has rivals."""
        first, *rivals = found
        doubts = first.doubts
        for rival in rivals:
            self.search.reject(rival, "It passes the gate too, and behaves differently.")
            doubts = (*first.doubts, "Another patch passes every check, and behaves differently.")
        is_stopgap = found is self.mends and self._extent(first) in ("part", "all")
        return replace(first, doubts=doubts, is_stopgap=is_stopgap)

    def _ask(self, why: str) -> None:
        """Raises `Stop` with each proved answer as a choice, if there is any."""
        answers: dict[Intent, list[ProvedPatch]] = {
            "intended": self.updates,
            "unintended": self.mends,
        }
        choices = [self._first(found).choice(intent) for intent, found in answers.items() if found]
        if choices:
            did = "changed what the test sees"
            if not self.culprit.parent_passed:
                did = "brought the failure in"
            commit = self.culprit.commit
            who = "Your uncommitted work" if commit.is_uncommitted else f"Commit `{commit.id[:10]}`"
            summary = f"{who} {did}, and {why}."
            raise Stop(Outcome.NO_FIX, summary, choices=tuple(choices))


def _updating(update: ProvedPatch) -> list[Proposal]:
    return [step for step in update.candidate.steps if step.kind == Kind.EXPECTATION]


def _all_fail(goal: Goal, run: Run) -> bool:
    """Whether as many tests fail as were updated, whose ids may have changed, or none loads."""
    updated = goal.failing.keys() - goal.excused
    return len(run.failures) >= len(updated) or any(f.phase == "collect" for f in run.failures)


def _has_no_expectation(failure: Failure, source: Source) -> bool:
    """Whether the product crashes, or the test compares it with something that it computes."""
    frame = next((frame for frame in failure.frames if frame.path in source), None)
    statement = source[frame.path].statement_at(frame.line) if frame else None
    if frame is None or statement is None:
        return False
    if not source.is_test(frame.path):
        return not isinstance(statement, ast.Raise | ast.Assert)
    match statement:
        case _ if compares_with_a_reference(failure, source):
            return True
        case ast.Assert(ast.Compare(ast.Call(), _, [ast.Call()])) | ast.Assert(ast.Call()):
            return not any(isinstance(node, ast.Constant) for node in ast.walk(statement.test))
    return False


def _is_a_misspelling(old: str, new: str) -> bool:
    removed, added = (list(side) for side in Tokens.between(old, new))
    if not len(removed) == len(added) == 1:
        return False
    return likeness(*removed, *added) >= _MISSPELLING or is_typo(*added, *removed)
