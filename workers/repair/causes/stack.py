"""Takes the causes one by one. Each patch stands on those before it, and may reveal more causes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fixers.lab import Culprit
from fixers.node_ids import holds
from fixers.problem import Failure
from fixers.proposal import Kind
from fixers.wording import count, listing, quoted
from workers.failures.comparison import place, recurrence
from workers.git.commits import scratch_commit
from workers.repair.causes.grouping import by_error, next_cause
from workers.repair.causes.scope import Scope, failures_of
from workers.repair.report import Intent, Outcome, RepairRequest, Report, Upgrade
from workers.repair.state import RepairState
from workers.repair.stop import Stop
from workers.runner.guest.selection import scope_of
from workers.runner.trial import Run
from workers.trials.budget import OutOfTime
from workers.trials.earlier import EarlierPatch
from workers.trials.harness import Harness, Obstacle

_SHARE_FOR_LAST_PROOF = 0.12
# With less, a cause would get as far as a patch, and have no time to prove it.
_LEAST_SHARE = 0.3


class CauseSteps(NamedTuple):
    """The repair of one cause."""

    attempt: Callable[[Harness], RepairState]
    report: Callable[[RepairState], Report]


@dataclass(eq=False)
class TriedCause:
    failures: list[Failure]
    state: RepairState
    report: Report
    seconds: float
    """The time that it was given."""


@dataclass
class Stack:
    request: RepairRequest
    base: Harness
    scope: Scope
    steps: CauseSteps
    first: Run
    """The scope's run on the base."""
    is_wanted: Callable[[Failure], bool] = lambda _: True
    fixed: list[TriedCause] = field(default_factory=list)
    given_up: list[TriedCause] = field(default_factory=list)
    _patches: list[EarlierPatch] = field(default_factory=list)
    _split: list[TriedCause] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.last = self.first
        """The scope's run with all the patches."""

    @property
    def waiting(self) -> list[Failure]:
        tried = (failure for cause in self.given_up for failure in cause.failures)
        settled = {failure.test for failure in tried if recurrence(failure, self.last)}
        return [f for f in failures_of(self.last) if f.test not in settled and self.is_wanted(f)]

    def work(self) -> None:
        """Repairs cause after cause, until none is left or only the time for the last proof is."""
        while (spare := self._spare_seconds()) > 0 and (self.waiting or self._reopen(spare)):
            failures = next_cause(self.waiting, self._apart, self.on_top())
            others = len(by_error(f for f in self.waiting if f not in failures))
            # Most causes end early, so each may take about twice its equal part.
            seconds = max(2 * spare / (others + 2), _LEAST_SHARE * self.base.budget.total)
            self._take_up(failures, min(seconds, spare))
        for whole in self._split:
            self._rejoin(whole)

    def settle(self, failures: list[Failure], state: RepairState, seconds: float) -> None:
        """Keep an attempt's patch, or split its failures for another try, or give them up."""
        with self.base.budget.at_most(seconds):
            state = self._with_fewer_tests(state)
            tried = TriedCause(failures, state, self.steps.report(state), seconds)
        if state.proved and (why := self._why_doubtful(tried) or self._push(tried)):
            state.search.reject(state.proved, f"It cures these tests, but {why}")
            state.proved = None
            state.stop(Stop(Outcome.NO_FIX, f"A patch cures these tests, but {why}"))
            tried.report = state.report()
        if not state.proved:
            is_split = len(by_error(failures)) > 1 and not state.choices
            (self._split if is_split else self.given_up).append(tried)

    @property
    def _apart(self) -> set[str]:
        return {failure.test for whole in self._split for failure in whole.failures}

    def _reopen(self, spare: float) -> bool:
        """Give a cause whose share ran out the time that the others left."""
        for cause in [c for c in self.given_up if c.state.ran_out and 1.5 * c.seconds < spare]:
            self.given_up.remove(cause)
            if self.waiting:
                return True
        return False

    def _rejoin(self, whole: TriedCause) -> None:
        """Lists a split group as one cause, if its parts failed alike, at one line or culprit."""
        tests = {failure.test for failure in whole.failures}
        parts = [cause for cause in self.given_up if cause.failures[0].test in tests]
        is_one_line = len(set(map(place, whole.failures))) == 1
        is_alike = all(
            part.report.outcome == whole.report.outcome
            and (is_one_line or part.state.ran_out or culprit_of([part.report, whole.report]))
            and not part.report.choices
            for part in parts
        )
        if is_alike and all(recurrence(failure, self.last) for failure in whole.failures):
            self.given_up = [*(cause for cause in self.given_up if cause not in parts), whole]

    def on_top(self, tests: Sequence[str] = (), intent: Intent | None = None) -> Harness:
        asked = {"tests": tuple(tests), "error": None, "suite_from": None, "intent": intent}
        harness = self.base.after(self._patches, self.request.model_copy(update=asked))
        if self.fixed:
            earlier = count(len(self.fixed), "other cause")
            harness.notes.append(f"It ran on top of the patches for {earlier}.")
        return harness

    def _with_fewer_tests(self, state: RepairState) -> RepairState:
        """Tries again with only the tests that a candidate cured, if no patch cured all."""
        if state.proved or state.choices or not state.search.partly_cured:
            return state
        fewer = self._attempt(state.search.partly_cured)
        return fewer if fewer.proved or fewer.choices else state

    def _take_up(self, failures: list[Failure], seconds: float) -> None:
        number, first = len(self.fixed) + len(self.given_up) + 1, failures[0]
        where = count(len(failures), "file" if first.phase == "collect" else "test")
        about = f"{quoted(first.headline, 80)} in {where}"
        apart = ", apart from its group" if first.test in self._apart else ""
        self.base.host.announce("reproduce", f"Cause {number}{apart}: {about}")
        with self.base.budget.at_most(seconds):
            state = self._attempt(self.scope.selecting(failures))
        self.settle(failures, state, min(seconds, self._spare_seconds()))

    def _attempt(self, tests: Sequence[str]) -> RepairState:
        """Repairs one cause. Among several, an intent counts only where it picks a choice."""
        intent = self.request.intent
        is_alone = len(by_error(self.first.failures)) == 1 and not self.fixed
        if is_alone or intent not in ("intended", "unintended"):
            return self.steps.attempt(self.on_top(tests, intent))
        state = self.steps.attempt(self.on_top(tests))
        is_asked = any(choice.intent == intent for choice in state.choices)
        return self.steps.attempt(self.on_top(tests, intent)) if is_asked else state

    def _why_doubtful(self, tried: TriedCause) -> str:
        """Refuses a guess for a part of a group, as such guesses may add up to a wrong patch."""
        assert tried.report.patch
        is_guess = any(step.kind in (Kind.GUESS, Kind.MODEL) for step in tried.report.patch.steps)
        is_red = any(finding.check == "still-failing" for finding in tried.report.findings)
        if is_guess and is_red and tried.failures[0].test in self._apart:
            return "it is a guess, and other tests that run its lines still fail."
        return ""

    def _push(self, tried: TriedCause) -> str:
        """Put the patch on the stack, or say why not."""
        patch, culprit = tried.report.patch, tried.report.culprit
        assert patch
        commit = scratch_commit(self.base.repository, patch.tree, patch.base, "An earlier patch")
        since = culprit.commit.id if culprit else None
        self._patches.append(EarlierPatch(patch.base, commit, patch.changes, since))
        before, harness = self.last, self.on_top()
        try:
            with harness.stage("verify", "Running the tests with the patches so far"):
                after = self.scope.run(harness)
                why = _broken(before, after, harness)
        except (OutOfTime, Obstacle) as error:
            why = f"the others were not run with it. {str(error) or 'Raise `--budget`.'}"
        if why:
            self._patches.pop()
            return why
        self.last, passed = after, after.passed_tests
        gone = [failure for failure in before.failures if not recurrence(failure, after)]
        own = [failure for failure in gone if failure in tried.failures]
        others = (f for f in gone if any(holds(scope_of(f.test), test) for test in passed))
        cured = [*own, *(failure for failure in others if failure not in own)]
        self.fixed.append(replace(tried, failures=cured or tried.failures))
        return ""

    def _spare_seconds(self) -> float:
        budget = self.base.budget
        kept = _SHARE_FOR_LAST_PROOF * budget.total + 3 * self.last.seconds if self.fixed else 0
        return budget.left - min(kept + self.last.seconds, budget.total / 3)


def _broken(before: Run, after: Run, harness: Harness) -> str:
    """Which tests of the scope a patch breaks, in words. The gate may have run only some."""
    tests = sorted(
        {failure.test for failure in failures_of(after)}.intersection(before.passed_tests)
    )
    again = harness.run(harness.trial(tests=tests)).failures if tests else ()
    return f"it breaks {listing(failure.test for failure in again)}." if again else ""


def culprit_of(reports: Sequence[Report | None]) -> Culprit | None:
    """The culprit that all the reports name, if they agree."""
    culprits = [report.culprit if report else None for report in reports]
    is_shared = len({culprit and culprit.commit.id for culprit in culprits}) == 1
    return culprits[0] if is_shared else None


def upgrade_of(reports: Sequence[Report]) -> Upgrade | None:
    """The first upgrade that names a guilty release, or else the first of all."""
    found = (report.upgrade for report in reports if report.upgrade)
    return min(found, key=lambda upgrade: upgrade.culprit_package is None, default=None)
