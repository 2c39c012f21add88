"""Runs before an assertion, and gives its value beside its limit, as a `Sample`."""

from __future__ import annotations

import math
from types import FrameType
from typing import Any

EXPRESSION = ""
# The relative tolerances that `assert_close` takes by default.
_BY_TYPE = {"torch.float16": 1e-3, "torch.bfloat16": 1.6e-2, "torch.float64": 1e-7}


def _numbers(value: Any) -> list[float]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, (list, tuple)):
        return [number for item in value for number in _numbers(item)]
    return [float(value)]


def _distance(actual: Any, expected: Any, atol: float, rtol: float | None) -> tuple[float, ...]:
    rtol = _BY_TYPE.get(str(getattr(actual, "dtype", "")), 1.3e-6) if rtol is None else rtol
    ours, theirs = _numbers(actual), _numbers(expected)
    theirs = theirs * len(ours) if len(theirs) == 1 else theirs
    pairs = [(abs(a - b), rtol * abs(b)) for a, b in zip(ours, theirs) if a != b] or [(0, 0)]
    apart, slack = max(pairs, key=lambda pair: (math.isnan(pair[0]), pair[0] - pair[1]))
    # Some functions add the two tolerances, and others take the larger.
    missed = (difference for difference, allowed in pairs if difference > allowed)
    return float(apart), atol + slack, max(missed, default=0), rtol


def probe(frame: FrameType, arg: Any) -> list[float] | None:
    names = {**frame.f_globals, **frame.f_locals, "_distance": _distance}
    value, limit, *rest = eval(EXPRESSION, names)
    if isinstance(value, int) and isinstance(limit, int):
        return None
    return [float(number) for number in (value, limit, *(rest or (value, 0)))]
