"""What the probe reports, and when two outcomes are the same."""

import math
import re
from collections.abc import Collection

from fixers.frozen import Frozen

_PRIVATE = re.compile(r"(^|\.)_")


class Numbers(Frozen):
    """A float, or a sample of an array of them. Infinities and NaN are text."""

    of: str
    numbers: tuple[float | str, ...]
    tolerance: float


Part = str | Numbers


def is_close(one: Part | None, other: Part | None) -> bool:
    if not (isinstance(one, Numbers) and isinstance(other, Numbers)):
        return one == other
    if (one.of, len(one.numbers)) != (other.of, len(other.numbers)):
        return False
    tolerance = one.tolerance
    return all(
        a == b
        if isinstance(a, str) or isinstance(b, str)
        else math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance / 10)
        for a, b in zip(one.numbers, other.numbers, strict=True)
    )


class CallOutcome(Frozen):
    """What came of one call on one tree."""

    skipped: str | None = None
    """Why it was not replayed."""
    call: str = ""
    has_names: bool = False
    """`call` names values that only the test can build."""
    text: str = ""
    """`returns 3` or `raises ValueError`."""
    raised: str | None = None
    message: str = ""
    is_refusal: bool = False
    """The error came from a `raise` or an `assert`."""
    parts: dict[str, Part] = {}
    """By path: the result, and what the call changed in its arguments and its module."""
    is_partial: bool = False
    """Some of that could not be read."""
    lines: frozenset[str] = frozenset()
    """Those that ran, as `path:line`."""

    @property
    def is_crash(self) -> bool:
        return bool(self.raised) and not self.is_refusal

    def differences(self, other: "CallOutcome", noise: Collection[str] = ()) -> list[str]:
        """`raised`, `message`, or the paths of the parts that differ."""
        if self.raised != other.raised:
            return ["raised"]
        # The interpreter words a crash, and where it stops is chance.
        if self.is_crash and other.is_crash:
            return []
        paths = dict.fromkeys([*self.parts, *other.parts])
        found = [p for p in paths if not is_close(self.parts.get(p), other.parts.get(p))]
        found += ["message"] if self.message != other.message else []
        return [path for path in found if path not in noise]


def is_private(path: str) -> bool:
    """Whether a part is private state, such as a cache, which may differ and do no harm."""
    return bool(_PRIVATE.search(path)) and not path.startswith("result")


class Variation(Frozen):
    place: str
    """A parameter, or a field such as `request.phase`."""
    aspect: str
    """`type`, `dtype`, `number` or `value`."""
    label: str
    value: str


class Replayed(Frozen):
    change: Variation | None
    outcome: CallOutcome
    control: CallOutcome | None
    """The same call once more on the same tree."""


class Recorded(Frozen):
    """A call that a test made."""

    is_left_out: bool = False
    """It and the test's later calls were past the caps."""
    inputs: dict[str, Part] = {}
    used: dict[str, dict[str, str]] = {}
    """By place and aspect, the labels of its own values."""
    replays: tuple[Replayed, ...] = ()

    def is_like(self, other: "Recorded") -> bool:
        """Whether the arguments agree, apart from parameters and fields that one tree adds."""
        mine, theirs = ({p for p in one.inputs if p.isidentifier()} for one in (self, other))
        shared = self.inputs.keys() & other.inputs.keys()
        agree = all(is_close(self.inputs[path], other.inputs[path]) for path in shared)
        return agree and (mine <= theirs or theirs <= mine)
