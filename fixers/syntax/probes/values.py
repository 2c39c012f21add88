"""Summarises the values of `EXPRESSIONS` in the probed frame."""

from __future__ import annotations

import reprlib
from contextlib import suppress
from types import FrameType

EXPRESSIONS: list[str] = []


def as_data(value: object) -> object:
    if isinstance(value, (list, tuple)) and len(value) <= 64:
        return [None if isinstance(item, (list, tuple)) else as_data(item) for item in value]
    return value if type(value) in (bool, int, float, str) else None


def probe(frame: FrameType, arg: object) -> object:
    # One namespace, so that comprehensions see the frame's locals.
    names = {**frame.f_globals, **frame.f_locals}
    seen = {}
    for expression in EXPRESSIONS:
        with suppress(Exception):
            value = eval(f"({expression}\n)", names)
            kind = f"{type(value).__module__}.{type(value).__qualname__}"
            seen[expression] = {"type": kind, "text": reprlib.repr(value), "data": as_data(value)}
    return seen
