"""Searches for the fewest parts of the culprit that must be undone for the test to pass."""

from collections.abc import Iterator
from itertools import combinations

from fixers.lab import Culprit, Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.revert.hazards import hazard
from fixers.revert.parts import CulpritParts, PartSet
from fixers.source import Source
from fixers.syntax.names import body_lines
from fixers.syntax.words import title
from fixers.wording import abridged

_MOST_TRIALS_A_ROUND = 24


class Revert:
    """Undoes the fewest parts of the culprit commit that fix the test, and keeps the rest.

    A part is finer than a git hunk: a statement, a line, a keyword argument or a dict entry. It is
    found in today's code even if it has since moved, been indented, had a variable renamed, or had
    another part of its line changed. Parts that belong together go together: both ends of a moved
    statement, and the import or helper that restored code needs.

    The pull request is always a draft, since the commit's author may have meant the change.

    It does not undo a change to tests, delete the check that fails, let through what the commit
    says that it refuses, undo half of a change of unit, or bend product code to suit a test's fake.
    """

    name = "revert"
    kind = Kind.REVERT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        culprit = lab.culprit() if isinstance(problem, Failure) else None
        if not isinstance(problem, Failure) or culprit is None or culprit.commit.parent is None:
            return
        undo = CulpritParts(culprit, source, lab)
        search, reasons = PartSearch(undo, problem, lab), []
        offered = 0
        for choices in search.rounds():
            is_fallback = bool(offered)
            for choice in choices:
                reason = hazard(problem, source, undo.edits(choice), undo.comments)
                if reason := reason or undo.half_unit_change(choice):
                    reasons.append(reason)
                else:
                    offered += 1
                    yield self._proposal(culprit, undo, choice, is_fallback)
            if len(lab.rejections()) < offered:
                return
        if not offered and (undo.code or undo.lost):
            lost = f"; later commits rewrote {undo.lost} of its parts" if undo.lost else ""
            why = f"would {reasons[0]}" if reasons else f"does not cure the test{lost}"
            lab.decline(f"Undoing part of commit {culprit.commit.id[:8]} {why}.")

    def _proposal(
        self, culprit: Culprit, undo: CulpritParts, choice: PartSet, is_fallback: bool
    ) -> Proposal:
        commit, edits = culprit.commit, undo.edits(choice)
        places = ", ".join(dict.fromkeys(map(undo.place, sorted(choice))))
        file = undo.source[edits[0].path]
        function = file.function_at(file.line_of(edits[0].start))
        where, short = function.name if function else file.path, commit.id[:8]
        kept = len(undo.code) + undo.lost - len(choice)
        doubts = [f"This undoes a change that the author of commit {short} may have meant."]
        if same := undo.same_changes_kept(choice):
            doubts.append(
                f"The commit made the same change at {abridged(same, 5)}. No failing test needs "
                "that undone, so it stays: it may be the same fault."
            )
        return Proposal(
            fixer=self.name,
            title=title(f"Undo the change that {short} made to `{where}`", f"Undo part of {short}"),
            root_cause=f'Commit {short} ("{commit.subject}") broke {places}.',
            fix="Undo that part of the commit, and keep the rest."
            if kept
            else "Undo the commit's change to product code.",
            edits=(*undo.with_roles(choice), *undo.cleanups(choice)),
            doubts=tuple(doubts),
            notes=(f"Parts undone: {len(choice)} of the {len(choice) + kept} outside tests.",),
            fallback=is_fallback,
        )


class PartSearch:
    """Tries single parts, then pairs, then narrows the whole commit down."""

    def __init__(self, undo: CulpritParts, failure: Failure, lab: Lab) -> None:
        self._undo, self._failure, self._lab = undo, failure, lab
        self._passes: dict[PartSet, bool] = {}

    def rounds(self) -> Iterator[list[PartSet]]:
        """Groups of choices that make the test pass. Those of one group are equally small."""
        parts = sorted(self._undo.code, key=self._distance)
        near = [part for part in parts if self._distance(part) < 2] or parts
        found = self._passing([frozenset({part}) for part in near[:_MOST_TRIALS_A_ROUND]])
        yield from _by_size(found)
        rest = [part for part in near if frozenset({part}) not in found]
        if len(rest) * (len(rest) - 1) <= 2 * _MOST_TRIALS_A_ROUND:
            pairs = self._passing(list(map(frozenset, combinations(rest, 2))))
            yield from _by_size([pair for pair in pairs if not any(one <= pair for one in found)])
            found += pairs
        wholes = [] if found else self._passing([frozenset(near), frozenset(parts)])
        if wholes:
            yield [self._narrowed(wholes[0])]

    def _distance(self, part: int) -> int:
        """0 for a part whose statement the failing test ran, 1 for its function, else 2."""
        edit = self._undo.parts[part][1]
        file = self._undo.source[edit.path]
        ran = set(self._failure.executed.get(edit.path, ()))
        first, last = file.line_of(edit.start), file.line_of(max(edit.start, edit.end - 1))
        function = file.function_at(first) or file.function_at(max(first - 1, 1))
        if function and ran.isdisjoint(body_lines(function)):
            return 2
        return int(ran.isdisjoint(range(first, last + 1)))

    def _passing(self, choices: list[PartSet]) -> list[PartSet]:
        whole = list(dict.fromkeys(filter(None, map(self._undo.completed, choices))))
        untried = [choice for choice in whole if choice not in self._passes]
        findings = self._lab.trials(list(map(self._undo.edits, untried))) if untried else []
        self._passes |= {choice: one.passed for choice, one in zip(untried, findings, strict=True)}
        return [choice for choice in whole if self._passes[choice]]

    def _narrowed(self, choice: PartSet) -> PartSet:
        """Leave out ever smaller runs of parts while the test still passes."""
        size = len(choice) // 2
        while size:
            parts = sorted(choice)
            runs = (parts[at : at + size] for at in range(0, len(parts), size))
            smaller = [c for c in self._passing([choice - set(run) for run in runs]) if c < choice]
            choice = min(smaller, key=len, default=choice)
            size = min(size, len(choice) - 1) if smaller else size // 2
        return choice


def _by_size(choices: list[PartSet]) -> Iterator[list[PartSet]]:
    for size in sorted(set(map(len, choices))):
        yield [choice for choice in choices if len(choice) == size]
