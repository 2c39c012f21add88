"""Describes what a function returned, in a form that is equal across processes."""

import dis
import re
from types import FrameType
from typing import Any

_MOST_ITEMS = 50


def _describe(value: Any, depth: int) -> str:
    if value is None or isinstance(value, (bool, int, float, complex, str, bytes, bytearray)):
        return repr(value)[:500]
    name = type(value).__name__
    if not depth:
        return name
    # Only exact containers and arrays are read: another object's methods may have effects.
    if type(value) is dict:
        pairs = list(value.items())[:_MOST_ITEMS]
        return (
            "{" + ", ".join(f"{_describe(k, 1)}: {_describe(v, depth - 1)}" for k, v in pairs) + "}"
        )
    if type(value) in (set, frozenset):
        return name + str(sorted(_describe(item, depth - 1) for item in value)[:_MOST_ITEMS])
    if name in ("Tensor", "ndarray"):
        return f"{value.dtype}{tuple(value.shape)}{value.flatten()[:_MOST_ITEMS].tolist()}"
    if not isinstance(value, (list, tuple)):
        fields = list(dict(getattr(value, "__dict__", {})).items())[:_MOST_ITEMS]
        shown = (f"{k}={_describe(v, depth - 1)}" for k, v in fields if str(k)[:2] != "__")
        return f"{name}({', '.join(shown)})"
    items = ", ".join(_describe(item, depth - 1) for item in value[:_MOST_ITEMS])
    return f"[{items}]" if type(value) is list else f"{name}({items})"


def probe(frame: FrameType, arg: Any) -> str:
    # A frame that an exception leaves also "returns" None.
    if not re.search("RETURN|YIELD|RESUME", dis.opname[frame.f_code.co_code[frame.f_lasti]]):
        return "an exception"
    # A method that returns nothing is judged by the state that it leaves.
    value = frame.f_locals.get("self") if arg is None else arg
    return re.sub(r"0x[0-9a-f]{6,}|pytest-\d+", "", _describe(value, 4))
