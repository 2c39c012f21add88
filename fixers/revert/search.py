"""Finds the lines of the culprit that the failing test needs undone, and then less than those."""

from collections.abc import Iterator

from fixers.lab import Lab
from fixers.problem import Failure
from fixers.revert.parts import CulpritParts, PartSet
from fixers.revert.refine import Refiner
from fixers.revert.trials import Trials
from fixers.syntax.names import body_lines

_FEW = 8
_MOST_SINGLES = 24
_MOST_NARROWINGS = 2


class PartSearch:
    def __init__(self, undo: CulpritParts, failure: Failure, lab: Lab) -> None:
        self._undo, self._failure = undo, failure
        self._trials = Trials(undo, lab)
        self._refiner = Refiner(self._trials, lab)
        self.needed: list[PartSet] = []
        """The smallest sets of whole lines found so far that make the test pass."""

    def rounds(self) -> Iterator[list[PartSet]]:
        """Groups of choices that make the test pass, best first. Those of a group are rivals."""
        distances = {part: self._distance(part) for part in self._undo.code}
        parts = sorted(distances, key=distances.__getitem__)
        near = [part for part in parts if distances[part] < 2] or parts
        singles = [frozenset({part}) for part in near[:_MOST_SINGLES]]
        if len(near) <= _FEW:
            yield from self._refined(self._trials.passing(singles))
        for _ in range(_MOST_NARROWINGS):
            whole = self._whole(near, parts)
            yield from self._refined([self._trials.narrowed(whole)] if whole else [])
        if self.needed:
            yield self._trials.passing([self._undo.product or frozenset(parts)])
        elif len(near) <= _FEW or not self._fails_alike(frozenset(parts)):
            # Later code may rely on the rest of the commit, or the test on both old and new.
            yield from self._refined(self._trials.passing(singles))
            if not self.needed:
                yield from self._rounds_of([self._refiner.finer([*self._trials.run(singles)])])

    def _refined(self, choices: list[PartSet]) -> Iterator[list[PartSet]]:
        self.needed += choices
        for size in sorted(set(map(len, choices))):
            yield from self._rounds_of([self._refiner.ways(c) for c in choices if len(c) == size])

    def _rounds_of(self, places: list[list[PartSet]]) -> Iterator[list[PartSet]]:
        """The best way at each place, as rivals; then the others, one at a time."""
        best = [ways[0] for ways in places if ways]
        best = [way for way in best if way not in self.needed] or best
        ways = list(dict.fromkeys(way for ways in places for way in ways))
        best += [way for way in ways if any(self._refiner.are_two_orders(way, b) for b in best)]
        yield best
        yield from ([way] for way in ways if way not in best)

    def _whole(self, near: list[int], parts: list[int]) -> PartSet | None:
        """A passing undo of all that ran, less what was offered already. New names stay if they
        can, since tests may import them."""
        edited = [part for part in near if not self._undo.only_defines(part)]
        for some in (edited, near, parts):
            whole = self._undo.completed(frozenset(some).difference(*self.needed))
            is_new = whole and not any(one <= whole for one in self.needed)
            if whole and is_new and self._trials.passing([whole]):
                return whole
        return None

    def _fails_alike(self, choice: PartSet) -> bool:
        failures = (f for run in self._trials.run([choice]).values() for f in run.failures)
        return any(failure.signature == self._failure.signature for failure in failures)

    def _distance(self, part: int) -> int:
        """0 for a part whose statement the failing test ran, 1 for its function or data, else 2."""
        edit = self._undo.parts[part][1]
        ran = set(self._failure.executed.get(edit.path, ()))
        if not ran:
            return 2 if edit.path.endswith(".py") else 1
        file = self._undo.source[edit.path]
        first, last = file.line_of(edit.start), file.line_of(max(edit.start, edit.end - 1))
        function = file.function_at(first) or file.function_at(max(first - 1, 1))
        if function and ran.isdisjoint(body_lines(function)):
            return 2
        return int(ran.isdisjoint(range(first, last + 1)))
