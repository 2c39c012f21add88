"""Lays two runs side by side, and follows a wrong result back to the step where it began."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from fixers.analysis.numbers.steps import Step, TensorInput

ROUNDING = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-17, "float64": 2**-40}
"""The relative error that another order of the same operations explains."""
_MOST_PARTNERS = 64
_BAD_INDEX = re.compile(r"index|indices|out of (range|bounds)|device-side assert", re.IGNORECASE)


def distance(ours: Step, theirs: Step) -> float:
    """The relative error in the 2-norm; infinite if only one has a NaN or an infinity."""
    if (ours.nans, ours.overflows) != (theirs.nans, theirs.overflows):
        return math.inf
    if ours.masked != theirs.masked:
        return 1 if ours.infinite == theirs.infinite else math.inf
    apart = math.dist(ours.sketch, theirs.sketch)
    return apart and apart / (math.hypot(*theirs.sketch) or apart)


def ancestors(steps: Sequence[Step], last: int) -> list[int]:
    """A step and all that its value was computed from, in order."""
    found = {last}
    for at in range(last, -1, -1):
        if at in found:
            found.update(steps[at].sources)
    return sorted(found - {-1})


def bad_index(steps: Sequence[Step]) -> int | None:
    """The last step, if it refused a tensor of indices."""
    faults = (at for at, step in enumerate(steps) if step.fault)
    at = next((at for at in faults if all(later.fault for later in steps[at:])), None)
    if at is None or not _BAD_INDEX.search(steps[at].fault):
        return None
    return at if any(operand.high is not None for operand in steps[at].inputs) else None


def index_source(step: Step) -> tuple[TensorInput, int]:
    """The indices of a step that refused them, and the step that made them, or -1."""
    pairs = zip(step.inputs, step.sources, strict=True)
    # In `table[rows]`, the table may hold integers too.
    return [pair for pair in pairs if pair[0].high is not None][:2][-1]


class SideBySide:
    def __init__(self, steps: Sequence[Step], reference: Sequence[Step]) -> None:
        self.steps = steps
        self.partners = _partners(steps, reference)
        """The reference's step for each of ours that has one."""
        self.errors = {at: distance(steps[at], other) for at, other in self.partners.items()}
        self._rounding: list[float] = []
        for at, step in enumerate(steps):
            types = (step.dtype, self.partners.get(at, step).dtype)
            inherited = (self._rounding[source] for source in step.sources if source >= 0)
            own = max(ROUNDING.get(dtype, 0) for dtype in types)
            self._rounding.append(own and max([own, *inherited]))

    @cached_property
    def last(self) -> int | None:
        """The wrong value that the test got, or the operation that raised."""
        if self.steps and self.steps[-1].fault:
            fault = bad_index(self.steps)
            return len(self.steps) - 1 if fault is None else fault
        wrong = [at for at, error in self.errors.items() if error > self._rounding[at]]
        outer = [at for at in wrong if self.steps[at].is_outer]
        return max(outer or wrong, default=None)

    @cached_property
    def first(self) -> int | None:
        """A difference that heals on the way, as between two fills of a mask, is passed over."""
        at, earlier = None, self.last
        while earlier is not None:
            at = earlier
            compared = self._sources(at) & self.errors.keys()
            wrong = [source for source in compared if self._is_wrong(source, at)]
            earlier = max(wrong, key=lambda one: (self.errors[one], -one), default=None)
        return at if at in self.errors else None

    def without_partner(self, at: int) -> list[Step]:
        """What lies between a step and the nearest compared ones, if the reference lacks it."""
        return [self.steps[one] for one in sorted(self._sources(at) - self.errors.keys())]

    def _sources(self, at: int) -> set[int]:
        """Looks through the operations that the reference lacks."""
        seen, waiting = set[int](), list(self.steps[at].sources)
        while waiting:
            if (source := waiting.pop()) >= 0 and source not in seen:
                seen.add(source)
                waiting += () if source in self.errors else self.steps[source].sources
        return seen

    def _is_wrong(self, source: int, user: int) -> bool:
        if self.gains_infinities(user) and self.gains_infinities(source):
            return True
        # In a deep network, rounding adds up to more than that of one operation.
        noise = min(self.errors.get(self.last or 0, 0), 1) / 100 if self._rounding[source] else 0
        return self.errors[source] > max(self._rounding[source], noise)

    def gains_infinities(self, at: int) -> bool:
        return at in self.partners and self.steps[at].not_finite > self.partners[at].not_finite


def _partners(steps: Sequence[Step], reference: Sequence[Step]) -> dict[int, Step]:
    """In one call, operations of one name pair off in order; if their number changed, by value."""
    ours, theirs = defaultdict(list), defaultdict(list)
    for at, step in enumerate(steps):
        ours[step.key].append(at)
    for step in reference:
        theirs[step.key].append(step)
    found = {}
    for key, group in ours.items():
        for number, at in enumerate(group):
            step, others = steps[at], theirs[key]
            if len(others) == len(group):
                others = [others[number]]
            others = others[max(number - _MOST_PARTNERS, 0) :] or others
            alike = [
                other
                for other in others[: 2 * _MOST_PARTNERS]
                if step.sketch and other.sketch and math.prod(other.shape) == math.prod(step.shape)
            ]
            if alike:
                found[at] = min(alike, key=lambda other: distance(steps[at], other))
    return found
