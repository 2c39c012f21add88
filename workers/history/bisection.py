"""Chooses which commit to test next. Commits are numbered from 0, the newest, which is bad."""

from dataclasses import dataclass, field
from typing import Literal

State = Literal["good", "bad", "skip"]
_MOST_SKIPS = 24


@dataclass
class Bisection:
    size: int
    suspects: list[int] = field(default_factory=list)
    states: dict[int, State] = field(default_factory=lambda: {0: "bad"})

    @property
    def good(self) -> int | None:
        """The newest commit known to pass."""
        return min((at for at, state in self.states.items() if state == "good"), default=None)

    @property
    def bad(self) -> int:
        """The oldest commit known to fail that is newer than `good`."""
        limit = self.good or self.size
        return max(at for at, state in self.states.items() if state == "bad" and at < limit)

    def next(self) -> int | None:
        bad, good = self.bad, self.good
        end = good or self.size

        def open_among(places: list[int]) -> int | None:
            return next((at for at in places if bad < at < end and at not in self.states), None)

        if suspect := open_among([at for s in self.suspects for at in (s + 1, s)]):
            return suspect
        if list(self.states.values()).count("skip") >= _MOST_SKIPS:
            return None
        if good is None:
            # Strides that double reach a recent culprit sooner than halving the whole history.
            strides = [min(2**power, self.size - 1) for power in range(self.size.bit_length() + 1)]
            if stride := open_among(strides):
                return stride
            # Nothing passes, so look for the commit before which the test cannot run.
            end = min((at for at in self.states if at > bad), default=self.size)
        middle = (bad + end) // 2
        return open_among([middle + side * step for step in range(_MOST_SKIPS) for side in (1, -1)])
