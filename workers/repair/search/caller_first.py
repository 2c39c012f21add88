"""Prefers a patch to a check's callers over one that widens the check."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fixers.analysis.widenings.failed_check import FailedCheck, failed_check
from fixers.analysis.widenings.origin import rejects_tests_own_input
from fixers.fixer import Fixer
from fixers.lab import Findings, Lab
from fixers.problem import Problem
from fixers.proposal import Edit, Kind, Proposal
from fixers.source import Source
from fixers.syntax.names import body_lines
from workers.repair.candidate import Candidate
from workers.repair.search.lab import TrialLab
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.verify import widenings
from workers.verify.context import StaticContext
from workers.verify.diff import Diff

Place = tuple[str, int]


def unless_a_symptom(
    winner: ProvedPatch | None, fixers: Sequence[Fixer], search: Search
) -> ProvedPatch | None:
    """`winner`; or None if it widens a check, and an undo or a guess can mend the value instead.

    That other patch is not returned: its own rank finds it later, and may turn it down.
    """
    if not (winner and winner.goal and any(step.widening for step in winner.candidate.steps)):
        return winner
    goal, rejected = winner.goal, list(search.rejected)
    check = failed_check(goal.failure, winner.candidate.base)
    why = None
    try:
        if check and (mend := _mend(winner.candidate, check, goal, fixers, search)):
            edit = mend.edits[0]
            place = f"{edit.path}:{mend.base[edit.path].line_of(edit.start)}"
            why = f"It treats a symptom: a change at `{place}` cures the test and keeps the check."
    except OutOfTime:
        why = "It passes, but there was no time to look for a fault in the check's callers."
    search.rejected[:] = rejected
    if why:
        search.reject(winner, why)
    return None if why else winner


def _mend(
    widening: Candidate, check: FailedCheck, goal: Goal, fixers: Sequence[Fixer], search: Search
) -> Candidate | None:
    callers = _callers(goal, check, widening.base)
    undoers = [fixer for fixer in fixers if fixer.kind == Kind.REVERT and search.culprit]
    guessers: list[Fixer] = [
        _InCallers(f, callers) for f in fixers if f.kind == Kind.GUESS and callers
    ]
    for rank in filter(None, (undoers, guessers)):
        for mend in (proved.candidate for proved in search.run(rank, goal.failure, goal)):
            # An undo may take a caller's code away. A guess that does so skips the work.
            work = _executed(widening, goal, search) & callers if rank is guessers else set()
            work.add((check.file.path, check.condition.lineno))
            if _keeps(check, mend, goal) and work <= _executed(mend, goal, search):
                return mend
    return None


def _callers(goal: Goal, check: FailedCheck, source: Source) -> set[Place]:
    """The lines of the product's functions that led to the check.

    Empty if the check refused the test's own input.
    """
    if rejects_tests_own_input(check, goal.failure, source):
        return set()
    frames = [frame for frame in goal.failure.frames if frame.path in source]
    # The frames below the check are a helper that raises for it, and no callers.
    statements = [source[frame.path].statement_at(frame.line) for frame in frames]
    below = statements.index(check.statement) if check.statement in statements else 0
    return {
        (frame.path, line)
        for frame in frames[below:]
        if not source.is_test(frame.path)
        if (function := source[frame.path].function_at(frame.line))
        for line in body_lines(function)
    }


def _keeps(check: FailedCheck, mend: Candidate, goal: Goal) -> bool:
    is_written = ast.dump(check.statement) in map(ast.dump, mend.source[check.file.path].parents)
    return is_written and not widenings.changed(StaticContext(Diff(mend.base, mend.changes), goal))


def _executed(candidate: Candidate, goal: Goal, search: Search) -> set[Place]:
    """The lines that the tests run with a candidate, numbered as on the base."""
    run = search.harness.run(search.harness.attempt(goal, candidate.changes, trace=True))
    return {
        (path, candidate.base_line(path, line))
        for path, lines in run.executed.items()
        for line in lines
    }


@dataclass
class _CallersLab(TrialLab):
    """Runs only the guesses about the callers, and keeps those that pass."""

    callers: set[Place] = field(default_factory=set)
    passing: list[tuple[Edit, ...]] = field(default_factory=list)

    def trials(self, rivals: Sequence[Sequence[Edit]]) -> list[Findings]:
        tried = [tuple(edits) for edits in rivals if self.is_in_callers(edits)]
        found = dict(zip(tried, super().trials(tried), strict=True))
        self.passing += [edits for edits, findings in found.items() if findings.passed]
        return [found.get(tuple(edits), Findings()) for edits in rivals]

    def is_in_callers(self, edits: Sequence[Edit]) -> bool:
        source = self.candidate.source
        return any((e.path, source[e.path].line_of(e.start)) in self.callers for e in edits)


class _InCallers:
    """A fixer's passing guesses about the callers, even those that it would not offer."""

    def __init__(self, fixer: Fixer, callers: set[Place]) -> None:
        self.name, self.kind = fixer.name, fixer.kind
        self._fixer, self._callers = fixer, callers

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        assert isinstance(lab, TrialLab)
        own = _CallersLab(**vars(lab), callers=self._callers)
        yield from (
            p for p in self._fixer.propose(problem, source, own) if own.is_in_callers(p.edits)
        )
        for edits in own.passing:
            title = "Change a caller of the check"
            yield Proposal(fixer=self.name, title=title, root_cause="", fix="", edits=edits)
