"""The bounded, depth-first walk from a problem to the patches that pass the gate.

Each fixer's proposals are tried in the order given. One that moves the failure further on is
followed to its end before the next is tried.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from fixers.fixer import Fixer
from fixers.lab import Culprit, OldWarning
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.wording import quoted
from workers.failures.comparison import place, recurrence
from workers.git import GitError
from workers.history.culprit import last_good_source
from workers.host import Cancelled
from workers.repair.candidate import Candidate
from workers.repair.offer import RULE_BASED
from workers.repair.report import Outcome, Rejection
from workers.repair.search.lab import TrialLab
from workers.repair.search.polish import polished
from workers.repair.search.progress import (
    CuredPart,
    cured_part,
    is_excusable,
    is_setback,
    meets_another_name,
    position,
    untried_part,
)
from workers.repair.search.proof import Gatekeeper, ProvedPatch
from workers.repair.search.rivals import is_settled, outranks
from workers.repair.search.trim import trimmed
from workers.repair.search.watchdog import interrupted_when_late
from workers.repair.stop import Rejected, Stop
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness, Obstacle
from workers.trials.related import Related
from workers.verify.checks.related import uncovered
from workers.verify.context import suite_runs

_MOST_STEPS = 24
_MOST_NODES = 80
_MOST_PROPOSALS = 300
_MOST_UNCOVERED = 8


@dataclass(frozen=True)
class Node:
    """A candidate, and the problem that it leaves."""

    candidate: Candidate
    problem: Problem
    goal: Goal | None
    seen_failures: frozenset[Hashable] = frozenset()
    is_follow_on: bool = False
    """It mends a failure that another patch uncovered, and faces the gate only with that."""
    focus: Goal | None = None
    """The tests for a fixer's runs, where the goal is whole files that now can be collected."""


@dataclass
class Search:
    harness: Harness
    culprit: Culprit | None = None
    blames_upgrade: bool = False
    old_warnings: tuple[OldWarning, ...] = ()
    rejected: list[Rejection] = field(default_factory=list)
    found: list[ProvedPatch] = field(default_factory=list)
    fixers_asked: list[str] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    """Why a model or an agent gave no patch."""
    was_cut: bool = False
    """Whether time ran out on any fixer."""
    _tried: set[Hashable] = field(default_factory=set)
    _parts: list[CuredPart] = field(default_factory=list)
    _nodes: int = 0

    def __post_init__(self) -> None:
        self.related = Related(self.harness)

    @cached_property
    def gate(self) -> Gatekeeper:
        last_good = last_good_source(self.culprit, self.harness.repository)
        return Gatekeeper(self.harness, self.related, self.culprit, last_good)

    @property
    def partly_cured(self) -> tuple[str, ...]:
        """The most tests that a candidate cured, or may cure, while others hit another cause."""
        parts = (part for part in self._parts if part.tests)
        return max(parts, key=lambda p: (p.is_shown, len(p.tests)), default=CuredPart()).tests

    def run(
        self, fixers: Sequence[Fixer], problem: Problem, goal: Goal | None
    ) -> list[ProvedPatch]:
        """The patches of these fixers, all of one rank, that pass the gate."""
        # The policy differs by rank, so a text that one rank was refused is new to the next.
        self.found, self._tried, self._nodes = [], set(), 0
        self.fixers_asked += [fixer.name for fixer in fixers]
        candidate = Candidate(self.harness.source)
        start = frozenset([position(goal.failure, candidate)] if goal else [])
        self._expand(Node(candidate, problem, goal, start), fixers)
        return self.found

    def only(self, rivals: Sequence[ProvedPatch]) -> ProvedPatch | None:
        """The one patch, if any. Raises `Stop` if the tests cannot decide among several."""
        if len(rivals) > 1:
            for rival in reversed(rivals):
                self.reject(
                    rival, "It passes the gate, but so does a patch that behaves differently."
                )
            summary = (
                f"{len(rivals)} patches pass every check but behave differently, and no test tells "
                "them apart. Choose one, or add a test that does."
            )
            raise Stop(Outcome.NO_FIX, summary)
        return next(iter(rivals), None)

    def reject(self, patch: ProvedPatch | Candidate, why: str) -> None:
        """Turn down a patch that cures the tests. It stands first among those that were tried."""
        candidate = patch if isinstance(patch, Candidate) else patch.candidate
        step, diff = candidate.steps[0], candidate.diff
        self.rejected.insert(0, Rejection(fixer=step.fixer, title=step.title, why=why, diff=diff))

    def _expand(self, node: Node, fixers: Sequence[Fixer]) -> list[Candidate]:
        """The candidates below `node` that reach the goal."""
        self._nodes += 1
        if len(node.candidate.steps) >= _MOST_STEPS or self._nodes > _MOST_NODES:
            return []
        reached: list[Candidate] = []
        for fixer in fixers:
            self.harness.budget.check()
            focus = node.focus or node.goal
            if focus and isinstance(node.problem, Failure):
                focus = focus.focused_on(node.problem)
            lab = TrialLab(
                self.harness, self.related, node.candidate, focus, self.culprit, self.old_warnings
            )
            own: list[Candidate] = []
            for proposal in self._proposals(fixer, node, lab):
                if own and proposal.fallback:
                    break
                own += self._try(proposal, node, fixers, lab)
                if (node.is_follow_on and own) or is_settled(self.found):
                    return [*reached, *own]
            reached += own
        return reached

    def _proposals(self, fixer: Fixer, node: Node, lab: TrialLab) -> Iterator[Proposal]:
        try:
            offers = iter(fixer.propose(node.problem, node.candidate.source, lab))
            for _ in range(_MOST_PROPOSALS):
                with interrupted_when_late(self.harness.budget):
                    proposal = next(offers, None)
                if proposal is None:
                    return
                yield proposal.model_copy(update={"fixer": fixer.name, "kind": fixer.kind})
        except (OutOfTime, Obstacle, Cancelled, OSError, GitError):
            raise
        except Exception as error:
            lab.decline(f"The fixer crashed: {quoted(f'{type(error).__name__}: {error}')}.")
        finally:
            if not node.is_follow_on:
                self.rejected += [Rejection(fixer=fixer.name, why=why) for why in lab.declined]

    def _try(
        self, proposal: Proposal, node: Node, fixers: Sequence[Fixer], lab: TrialLab
    ) -> list[Candidate]:
        self.harness.budget.check()
        candidate = node.candidate
        try:
            candidate = _applied(proposal, node.candidate)
            if (candidate.changes, node.is_follow_on) in self._tried:
                lab.rejected.append("The same patch was tried before.")
                return [
                    found.candidate
                    for found in self.found
                    if found.candidate.changes == candidate.changes
                ]
            self._tried.add((candidate.changes, node.is_follow_on))
            if any(outranks(found.candidate, candidate) for found in self.found):
                return []
            self.gate.check_text(candidate, node.goal)
            self.harness.host.announce("search", f"Trying {proposal.fixer}: {proposal.title}")
            return self._follow(replace(node, candidate=candidate), fixers)
        except Rejected as why:
            lab.rejected.append(str(why))
            if not node.is_follow_on:
                rejection = Rejection(
                    fixer=proposal.fixer, why=str(why), title=proposal.title, diff=candidate.diff
                )
                self.rejected.append(rejection)
            return []

    def _follow(self, node: Node, fixers: Sequence[Fixer]) -> list[Candidate]:
        """Run a new candidate; then finish it, or go on from the failure that it leaves."""
        candidate, goal, harness = node.candidate, node.goal, self.harness
        if goal is None or not isinstance(node.problem, Failure):
            return self._finish(node, fixers)
        run = harness.run(harness.attempt(goal, candidate.changes))
        shortfall = goal.shortfall(run)
        if shortfall is None:
            goal = goal.taking(sum(r.seconds for r in run.results), harness.options.slow_after)
            return self._finish(replace(node, goal=goal), fixers)
        trace = partial(harness.run, harness.attempt(goal, candidate.changes, trace=True))
        if not node.is_follow_on:
            self._parts.append(cured_part(goal, candidate, run, trace))
        failure = next(iter(goal.failures(run)), None)
        if failure is None or position(failure, candidate) in node.seen_failures:
            raise Rejected(f"With it, {shortfall}.")
        is_explained = candidate.kinds <= RULE_BASED | {Kind.EXPECTATION}
        is_explained |= meets_another_name(goal, candidate, run)
        may_go_on = is_explained and not is_setback(node.problem, failure)
        if not may_go_on and failure.test in goal.failing.keys() - goal.optional:
            raise Rejected(f"With it, {shortfall}.")

        # A trace is slow, and the next step needs only this test's, if it fails alone too.
        alone = (*goal.predecessors, failure.test) if failure.phase != "collect" else goal.selection
        traced = harness.run(harness.attempt(goal, candidate.changes, trace=True, tests=alone))
        by_itself = recurrence(failure, traced)
        failure = by_itself or recurrence(failure, trace()) or failure
        alike = [other for other in goal.failures(run) if place(other) == place(failure)]
        seen = node.seen_failures | {position(failure, candidate)}
        is_new = by_itself and goal.failure.phase == "collect" != failure.phase
        failing = {other.test: other for other in alike}
        focus = replace(goal, failure=failure, tests=tuple(failing), failing=failing).by_function()
        onward = replace(node, problem=failure, seen_failures=seen, focus=focus if is_new else None)
        if may_go_on and (reached := self._expand(onward, fixers)):
            return reached
        if not all(is_excusable(other, goal, candidate, trace) for other in alike):
            if candidate.kinds == {Kind.DRIFT} and not node.is_follow_on:
                self._parts.append(untried_part(goal, alike))
            after = str(shortfall).rstrip(".")
            raise Rejected(f"It moves the failure, and no fixer mends the next one: {after}.")
        return self._follow(replace(onward, goal=goal.excusing([f.test for f in alike])), fixers)

    def _finish(self, node: Node, fixers: Sequence[Fixer]) -> list[Candidate]:
        if node.is_follow_on:
            return [node.candidate]
        self.harness.host.announce("verify", f"Proving: {node.candidate.steps[0].title}")
        try:
            with self.harness.budget.proving():
                return [self._proved(node, fixers)]
        except OutOfTime:
            self.reject(node.candidate, "It cures the tests, but time ran out during its proof.")
            raise

    def _proved(self, node: Node, fixers: Sequence[Fixer]) -> Candidate:
        candidate = (
            trimmed(node.candidate, node.goal, self.harness) if node.goal else node.candidate
        )
        candidate = polished(candidate, self.harness)
        wider = self._with_uncovered_mended(candidate, node.goal, fixers)
        proved = None
        if wider is not candidate:
            with suppress(Rejected):
                proved = self.gate.prove(polished(wider, self.harness), node.goal)
        self.found.append(proved or self.gate.prove(candidate, node.goal))
        return candidate

    def _with_uncovered_mended(
        self, candidate: Candidate, goal: Goal | None, fixers: Sequence[Fixer]
    ) -> Candidate:
        """Add optional edits for the drift that the patch brings to light in related tests."""
        drifters = [fixer for fixer in fixers if fixer.kind == Kind.DRIFT]
        if not goal or goal.is_slow or Kind.DRIFT not in candidate.kinds:
            return candidate
        harness, seen = self.harness, set[str]()
        with suppress(OutOfTime), harness.budget.stage("uncovered", share=0.4):
            for _ in range(_MOST_UNCOVERED):
                runs = suite_runs(self.gate.diff(candidate.base, candidate.changes), self.related)
                failure = next((f for f in uncovered(runs) if f.signature not in seen), None)
                if failure is None:
                    break
                seen.add(failure.signature)
                aside = Goal(
                    failure, (failure.test,), goal.seconds, failing={failure.test: failure}
                )
                traced = harness.run(harness.attempt(aside, candidate.changes, trace=True))
                problem = recurrence(failure, traced) or failure
                node = Node(
                    candidate, problem, aside, frozenset([position(failure, candidate)]), True
                )
                for mended in self._expand(node, drifters)[:1]:
                    own = set(range(len(candidate.steps)))
                    candidate = mended.with_optional(
                        p for p in mended.parts if p.steps.isdisjoint(own)
                    )
        return candidate


def _applied(proposal: Proposal, candidate: Candidate) -> Candidate:
    try:
        extended = candidate.then(proposal)
    except ValueError as error:
        raise Rejected(f"Its edits cannot be applied: {error}.") from None
    if extended.changes == candidate.changes:
        raise Rejected("It changes nothing.")
    return extended
