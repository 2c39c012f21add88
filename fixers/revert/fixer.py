"""Searches for the fewest parts of the culprit whose undoing cures the test."""

from collections.abc import Iterator
from itertools import combinations

from fixers.lab import Culprit, Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.revert.hazards import hazard
from fixers.revert.undoing import Choice, Undoing
from fixers.source import Source
from fixers.syntax.names import body_lines
from fixers.syntax.words import title
from fixers.wording import abridged

_MOST_TRIALS_A_ROUND = 24


class Revert:
    """Undoes the fewest parts of the culprit commit that cure the test, and keeps the rest.

    A part is finer than a git hunk: a statement, a line, a keyword argument or a dict entry. It is
    carried over to today's code even if it has since moved, been indented, had a variable renamed,
    or had another part of its line changed. Parts that belong together go together: both ends of a
    moved statement, and the import or helper that restored code needs.

    The pull request is always a draft, since the commit's author may have meant the change.

    It does not undo a change to tests, delete the check that fails, let through what the commit
    says that it refuses, take away a name that other code uses, copy a definition that has moved,
    undo half of a change of unit, or bend product code to suit a test's fake.
    """

    name = "revert"
    kind = Kind.REVERT

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        culprit = lab.culprit() if isinstance(problem, Failure) else None
        if not isinstance(problem, Failure) or culprit is None or culprit.commit.parent is None:
            return
        undoing = Undoing(culprit, source, lab)
        search, reasons = Search(undoing, problem, lab), []
        offered = 0
        for choices in search.rounds():
            is_fallback = bool(offered)
            for choice in choices:
                reason = hazard(problem, source, undoing.edits(choice), undoing.remarks)
                if reason := reason or undoing.half_conversion(choice):
                    reasons.append(reason)
                else:
                    offered += 1
                    yield self._proposal(culprit, undoing, choice, is_fallback)
            if len(lab.rejections()) < offered:
                return
        if not offered and (undoing.code or undoing.lost):
            lost = f"; later commits rewrote {undoing.lost} of its parts" if undoing.lost else ""
            start = f"Undoing part of commit {culprit.commit.id[:8]}"
            lab.decline(
                f"{start} would {reasons[0]}."
                if reasons
                else f"{start} does not cure the test{lost}."
            )

    def _proposal(
        self, culprit: Culprit, undoing: Undoing, choice: Choice, is_fallback: bool
    ) -> Proposal:
        commit, edits = culprit.commit, undoing.edits(choice)
        files = [undoing.source[edit.path] for edit in edits]
        lines = [file.line_of(edit.start) for file, edit in zip(files, edits, strict=True)]
        places = ", ".join(
            dict.fromkeys(f"`{f.path}:{n}`" for f, n in zip(files, lines, strict=True))
        )
        function = files[0].function_at(lines[0])
        where, short = function.name if function else files[0].path, commit.id[:8]
        kept = len(undoing.code) + undoing.lost - len(choice)
        doubts = [f"This undoes a change that the author of commit {short} may have meant."]
        if twins := undoing.left_twins(choice):
            doubts.append(
                f"The commit made the same change at {abridged(twins, 5)}. No failing test needs "
                "that undone, so it stays: it may be the same fault."
            )
        return Proposal(
            fixer=self.name,
            title=title(f"Undo the change that {short} made to `{where}`", f"Undo part of {short}"),
            root_cause=f'Commit {short} ("{commit.subject}") broke {places}.',
            fix="Undo that part of the commit, and keep the rest."
            if kept
            else "Undo the commit's change to product code.",
            edits=(*undoing.cast(choice), *undoing.companions(choice)),
            doubts=tuple(doubts),
            notes=(f"Parts undone: {len(choice)} of the {len(choice) + kept} outside tests.",),
            fallback=is_fallback,
        )


class Search:
    """Tries single parts, then pairs, then narrows the whole commit down."""

    def __init__(self, undoing: Undoing, failure: Failure, lab: Lab) -> None:
        self._undoing, self._failure, self._lab = undoing, failure, lab
        self._cures: dict[Choice, bool] = {}

    def rounds(self) -> Iterator[list[Choice]]:
        """Groups of choices that cure the test. Those of one group are equally small."""
        parts = sorted(self._undoing.code, key=self._distance)
        near = [part for part in parts if self._distance(part) < 2] or parts
        found = self._curing([frozenset({part}) for part in near[:_MOST_TRIALS_A_ROUND]])
        yield from _by_size(found)
        rest = [part for part in near if frozenset({part}) not in found]
        if len(rest) * (len(rest) - 1) <= 2 * _MOST_TRIALS_A_ROUND:
            pairs = self._curing(list(map(frozenset, combinations(rest, 2))))
            yield from _by_size([pair for pair in pairs if not any(one <= pair for one in found)])
            found += pairs
        wholes = [] if found else self._curing([frozenset(near), frozenset(parts)])
        if wholes:
            yield [self._narrowed(wholes[0])]

    def _distance(self, part: int) -> int:
        """0 for a part whose statement the failing test ran, 1 for its function, else 2."""
        edit = self._undoing.parts[part][1]
        file = self._undoing.source[edit.path]
        ran = set(self._failure.executed.get(edit.path, ()))
        first, last = file.line_of(edit.start), file.line_of(max(edit.start, edit.end - 1))
        function = file.function_at(first) or file.function_at(max(first - 1, 1))
        if function and ran.isdisjoint(body_lines(function)):
            return 2
        return int(ran.isdisjoint(range(first, last + 1)))

    def _curing(self, choices: list[Choice]) -> list[Choice]:
        whole = list(dict.fromkeys(filter(None, map(self._undoing.completed, choices))))
        untried = [choice for choice in whole if choice not in self._cures]
        findings = (
            self._lab.trials([self._undoing.edits(choice) for choice in untried]) if untried else []
        )
        self._cures |= {choice: one.passed for choice, one in zip(untried, findings, strict=True)}
        return [choice for choice in whole if self._cures[choice]]

    def _narrowed(self, choice: Choice) -> Choice:
        """Leave out ever smaller runs of parts while the test still passes."""
        size = len(choice) // 2
        while size:
            parts = sorted(choice)
            runs = (parts[at : at + size] for at in range(0, len(parts), size))
            smaller = [c for c in self._curing([choice - set(run) for run in runs]) if c < choice]
            choice = min(smaller, key=len, default=choice)
            size = min(size, len(choice) - 1) if smaller else size // 2
        return choice


def _by_size(choices: list[Choice]) -> Iterator[list[Choice]]:
    for size in sorted(set(map(len, choices))):
        yield [choice for choice in choices if len(choice) == size]
