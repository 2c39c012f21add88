"""Chooses which commit to test next. Commits are numbered from 0, the newest."""

from dataclasses import dataclass, field, replace
from typing import Literal

State = Literal["good", "bad", "skip"]
_MOST_SKIPS = 16
_STEPS_PAST_A_SKIP = (2, 3, 5, 9)


@dataclass
class Bisection:
    """Looks for the near end of the failure, as far commits may fail for reasons of their own."""

    size: int
    changes: list[int] = field(default_factory=list)
    """The commits that changed a file that ran, newest first. The search strides along them."""
    suspects: list[int] = field(default_factory=list)
    """Commits to try before all others."""
    states: dict[int, State] = field(default_factory=lambda: {0: "bad"})

    @property
    def good(self) -> int | None:
        """The newest commit known not to have the failure."""
        return min((at for at, state in self.states.items() if state == "good"), default=None)

    @property
    def bad(self) -> int:
        """The oldest commit known to fail that is newer than `good`."""
        limit = self.good or self.size
        return max(at for at, state in self.states.items() if state == "bad" and at < limit)

    def next(self) -> int | None:
        bad = self.bad
        end = min((at for at in self.states if at > bad), default=self.size)
        if list(self.states.values()).count("skip") >= _MOST_SKIPS:
            return None
        if end == bad + 1:
            return self._past_a_skip()
        suspects = [at for suspect in self.suspects for at in (suspect + 1, suspect)]
        # The first commit has no parent, and is tried itself.
        parents = [min(at + 1, self.size - 1) for at in self.changes if at >= min(self.states)]
        if end == self.size:
            # Strides that double reach a recent culprit sooner than halving the whole history.
            strides = [parents[2**power - 1] for power in range(len(parents).bit_length())]
            places = [*suspects, *strides, *parents[-1:]]
        else:
            between = [at for at in parents if bad < at < end]
            last_change = [end - 1] if end in parents else []
            places = [*suspects, *between[len(between) // 2 :], *last_change, (bad + end) // 2]
        return next((at for at in places if bad < at < end), None)

    def ahead(self, most: int) -> list[int]:
        """The next commits to test if each turns out bad, as most do until a good one is found."""
        future, found = replace(self, states=dict(self.states)), list[int]()
        while len(found) < most and (at := future.next()) is not None:
            future.states[at] = "bad"
            found.append(at)
        return found

    def _past_a_skip(self) -> int | None:
        if self.good is None:
            places = [self.bad + step for step in _STEPS_PAST_A_SKIP]
        else:
            middle = (self.bad + self.good) // 2
            places = sorted(range(self.bad, self.good), key=lambda at: abs(at - middle))
        return next((at for at in places if at < self.size and at not in self.states), None)
