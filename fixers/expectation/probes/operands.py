"""Keeps the operands of assertions as they are evaluated, and reports those of one that fails.

The fixer wraps each operand in a call of `KEEP`, so that nothing is evaluated twice.
"""

from __future__ import annotations

import enum
import inspect
import os
import re
import traceback
from types import FrameType
from typing import Any

KEEP = ""
SITES: dict[int, tuple[str, int, int]] = {}
"""The kind, first line and last line of each assertion of the probed function, by its number."""

_SCALARS = (bool, int, float, str, bytes, type(None))
_CONTAINERS = (list, tuple, set, frozenset)
_MOST_ITEMS, _DEEPEST = 2000, 12


class Keeper:
    def __init__(self) -> None:
        self.test: str | None = None
        self.operands: dict[int, dict[str, Any]] = {}
        self.visits: dict[int, int] = {}

    def __call__(self, site: int, name: str, is_first: bool, value: object) -> object:
        test = os.environ.get("PYTEST_CURRENT_TEST")
        if test != self.test:
            self.test, self.operands, self.visits = test, {}, {}
        if is_first:
            self.operands[site] = {}
            self.visits[site] = self.visits.get(site, 0) + 1
        self.operands.setdefault(site, {})[name] = value
        return value


def probe(frame: FrameType, arg: Any) -> object:
    keeper = frame.f_globals.setdefault(KEEP, Keeper())
    if arg is None or issubclass(arg[0], (StopIteration, StopAsyncIteration)):
        return None
    for site, (kind, first, last) in sorted(SITES.items(), key=lambda item: -item[1][1]):
        if first <= frame.f_lineno <= last and site in keeper.operands:
            found = _FAILURES.get(kind, _comparison)(keeper.operands.pop(site), arg[1], arg[2])
            if found is None:
                return None
            return {
                "site": site,
                "visit": keeper.visits[site],
                "operands": {name: encode(value) for name, value in found.items()},
                "locals": _locals(frame),
                "folder": os.getcwd(),
            }
    return None


def _comparison(kept: dict[str, Any], error: BaseException, _: Any) -> dict[str, Any] | None:
    return kept if isinstance(error, AssertionError) else None


def _mock(kept: dict[str, Any], error: BaseException, _: Any) -> dict[str, Any] | None:
    from unittest.mock import call

    mock = kept.pop("mock")
    args = [kept.pop(name) for name in list(kept) if name.isdigit()]
    found = {"left": mock.call_args, "right": call(*args, **kept)}
    return found if isinstance(error, AssertionError) else None


def _raises(kept: dict[str, Any], error: BaseException, trace: Any) -> dict[str, Any] | None:
    if isinstance(error, AssertionError) and error.__context__ and "context" not in kept:
        error = error.__context__
        trace = error.__traceback__
    found = _against(kept, type(error), "\n".join([str(error), *getattr(error, "__notes__", ())]))
    places = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(trace)]
    is_met = found["is_type"] and found["is_match"]
    return None if is_met or not isinstance(error, Exception) else {**found, "raised": places[-1:]}


def _warns(kept: dict[str, Any], error: BaseException, _: Any) -> dict[str, Any] | None:
    context = kept.get("context")
    caught = getattr(context, "warnings", None) or getattr(context, "list", ())
    distinct = dict.fromkeys((one.category, str(one.message)) for one in caught)
    found = [_against(kept, *warning) for warning in distinct]
    near = [one for one in found if one["is_type"] or (one["pattern"] and one["is_match"])] or found
    return near[0] if len(near) == 1 and not (near[0]["is_type"] and near[0]["is_match"]) else None


def _against(kept: dict[str, Any], kind: type, message: str) -> dict[str, Any]:
    expected, pattern = kept["type"], kept.get("pattern")
    return {
        "type": expected,
        "pattern": getattr(pattern, "pattern", pattern),
        "new_type": kind,
        "message": message,
        "is_type": issubclass(kind, expected),
        "is_broader": isinstance(expected, type) and issubclass(expected, kind),
        "is_match": pattern is None or bool(re.search(pattern, message)),
    }


_FAILURES = {"mock": _mock, "raises": _raises, "warns": _warns}


def encode(value: Any, depth: int = 0) -> dict[str, Any]:
    """A value as the fields of `Value`."""
    kind = type(value)
    if isinstance(value, enum.Enum) and str(value.name).isidentifier():
        return _value("name", kind, f"{kind.__qualname__}.{value.name}")
    if isinstance(value, type):
        return _value("name", value, value.__qualname__)
    if kind in _SCALARS:
        return _value("scalar", kind, repr(value))
    if kind.__name__ == "_ANY":
        return _value("any", kind, "ANY")
    if kind.__name__.startswith("Approx") and hasattr(value, "expected"):
        return _approx(value, value.expected)
    if hasattr(kind, "tolist") and hasattr(kind, "shape"):
        is_small = (value.numel() if hasattr(value, "numel") else value.size) <= _MOST_ITEMS
        return encode(value.tolist(), depth) if is_small else _value("other", kind, "an array")
    return _compound(value, depth) if depth < _DEEPEST else _value("other", kind, repr(value))


def _compound(value: Any, depth: int) -> dict[str, Any]:
    kind = type(value)
    shape, pairs = "object", _fields(value)
    if pairs is None and isinstance(value, dict):
        shape, pairs = "dict", list(value.items())
    elif pairs is None and isinstance(value, _CONTAINERS):
        shape = next(base for base in _CONTAINERS if isinstance(value, base)).__name__
        items = value if isinstance(value, (list, tuple)) else sorted(value, key=repr)
        shape, pairs = shape.replace("frozen", ""), list(enumerate(items))
    elif isinstance(value, str):
        return _value("scalar", str, str.__repr__(value))
    if pairs is None or len(pairs) > _MOST_ITEMS:
        return {**_value("other", kind, repr(value)), "printed": str(value)}
    # Objects may point back to their owners, so each uses up more of the depth.
    depth += 2 * (shape == "object")
    return {
        **_value(shape, kind, repr(value) if shape == "object" else ""),
        "keys": [encode(key, depth + 1) for key, _ in pairs],
        "items": [encode(item, depth + 1) for _, item in pairs],
    }


def _fields(value: Any) -> list[tuple[Any, Any]] | None:
    """The arguments that would build the value again, where its attributes tell them."""
    if type(value).__name__ == "_Call":
        return [*enumerate(value[-2]), *value[-1].items()]
    if type(value).__module__ == "unittest.mock":
        return None
    if isinstance(value, (dict, str, *_CONTAINERS)) and not hasattr(value, "_fields"):
        return None
    if type(value).__module__ == "datetime" and hasattr(value, "isoformat"):
        names = ["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"]
        return [(name, getattr(value, name)) for name in names if hasattr(value, name)]
    try:
        names = list(inspect.signature(type(value)).parameters)
        return [(name, getattr(value, name)) for name in names] or None
    except (AttributeError, TypeError, ValueError):
        return None


def _approx(approx: Any, expected: Any) -> dict[str, Any]:
    expected = expected.tolist() if hasattr(expected, "tolist") else expected
    if isinstance(expected, (dict, list, tuple)) and len(expected) <= _MOST_ITEMS:
        items = expected.values() if isinstance(expected, dict) else expected
        return {**encode(expected), "items": [_approx(approx, item) for item in items]}
    if type(expected) not in (int, float):
        return encode(expected)
    return {**encode(expected), "tolerance": approx._approx_scalar(expected).tolerance}


def _value(shape: str, kind: type, text: str) -> dict[str, Any]:
    return {"shape": shape, "module": kind.__module__, "type": kind.__name__, "text": text}


def _locals(frame: FrameType | None) -> dict[str, dict[str, list[str]]]:
    """The scalars in each variable of the nearest frames, which tell a table's rows apart."""
    found: dict[str, dict[str, list[str]]] = {}
    while frame and len(found) < 8 and "_pytest" not in frame.f_code.co_filename:
        names = {str(name): _scalars(value, 3)[:50] for name, value in frame.f_locals.items()}
        found.setdefault(frame.f_code.co_name, names)
        frame = frame.f_back
    return found


def _scalars(value: Any, depth: int) -> list[str]:
    if type(value) in _SCALARS:
        return [repr(value)[:200]]
    if hasattr(type(value), "__dataclass_fields__"):
        value = list(getattr(value, "__dict__", {}).values())
    if type(value) is dict:
        value = [part for pair in value.items() for part in pair]
    items = value[:50] if depth and isinstance(value, (list, tuple)) else ()
    return [scalar for item in items for scalar in _scalars(item, depth - 1)]
