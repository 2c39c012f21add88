"""Looks inside lines that must be undone for details that do as well and keep more."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

from fixers.lab import Lab
from fixers.revert.details.detail import TOKEN, Detail
from fixers.revert.details.masking import is_masked
from fixers.revert.details.tree import details
from fixers.revert.parts import PartSet
from fixers.revert.trials import Trials

_MOST_DETAILS = 20
_MOST_PAIRS = 8
# These come and go with the layout.
_PUNCTUATION = frozenset("()[]{},.:'\"")


class Cost(NamedTuple):
    """In tokens. Less is better."""

    lost: int
    added: int


class Refiner:
    def __init__(self, trials: Trials, lab: Lab) -> None:
        self._trials, self._undo, self._lab = trials, trials.undo, lab

    def ways(self, choice: PartSet) -> list[PartSet]:
        """A passing choice and its passing details, by how much of the culprit they keep."""
        whole = self._undo.result(choice)
        ways = (choice if self._undo.result(one) == whole else one for one in self.finer([choice]))
        return sorted(dict.fromkeys([*ways, choice]), key=self._is_masked)

    def finer(self, choices: list[PartSet]) -> list[PartSet]:
        """The details of these choices that make the test pass: alone, in pairs, or together."""
        undo, trials = self._undo, self._trials
        # What a line lost may belong in a line that the culprit added beside it.
        views = dict.fromkeys([*choices, *map(undo.with_neighbours, choices)])
        pool = dict.fromkeys(n for view in views for n in self._details_of(view))
        alone = [frozenset({n}) for n in pool if not undo.details[n].is_support]
        singles = sorted(alone, key=self._cost)[:_MOST_DETAILS]
        found = trials.passing(singles)
        least = min((self._cost(one).lost for one in found), default=None)
        failed = [one for one in singles if undo.completed(one) and not trials.passing([one])]
        pairs = (one | other for one, other in combinations(failed, 2))
        cheaper = [pair for pair in pairs if least is None or self._cost(pair).lost < least]
        found += trials.passing(
            sorted(filter(undo.are_apart, cheaper), key=self._cost)[:_MOST_PAIRS]
        )
        if not found:
            together: PartSet = frozenset()
            for one in failed:
                together |= one if undo.are_apart(together | one) else frozenset()
            found = list(map(trials.narrowed, trials.passing([together])))
        return sorted(found, key=self._cost)

    def are_two_orders(self, one: PartSet, other: PartSet) -> bool:
        """Whether both combine the same terms, in orders that give different results."""
        ours, theirs = (
            {(detail.start, detail.says) for detail in self._in(choice) if detail.is_ambiguous}
            for choice in (one, other)
        )
        return one != other and bool(ours & theirs)

    def _in(self, choice: PartSet) -> list[Detail]:
        return [self._undo.details[n] for n in choice if n in self._undo.details]

    def _is_masked(self, choice: PartSet) -> bool:
        return any(one.formulas and is_masked(*one.formulas, self._lab) for one in self._in(choice))

    def _details_of(self, choice: PartSet) -> list[int]:
        undo = self._undo
        # Half of a move would only copy or lose a statement.
        edits = undo.edits(choice.difference(undo.other_ends))
        undone, paths = undo.source.after(edits), dict.fromkeys(edit.path for edit in edits)
        return [undo.add(p, one) for p in paths for one in details(undone[p], undo.source[p])]

    def _cost(self, choice: PartSet) -> Cost:
        lost = added = 0
        for n in choice:
            hunk = self._undo.parts[n][0]
            was, now = _tokens(hunk.old), _tokens(hunk.new)
            gone, back = now - was, was - now
            # To swap one of a function's old names for another, a wrong variable, loses nothing.
            is_swap = gone.total() == back.total() == 1 and all(map(str.isidentifier, gone))
            if not (is_swap and gone.keys() <= self._undo.old_tokens(n)):
                lost += gone.total()
            added += back.total()
        return Cost(lost, added)


def _tokens(text: str) -> Counter[str]:
    return Counter(token for token in TOKEN.findall(text) if token not in _PUNCTUATION)
