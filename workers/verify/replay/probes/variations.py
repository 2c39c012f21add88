"""Proposes other values for one argument, or for one field of it, at a time."""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from workers.verify.replay.probes.fingerprint import attributes, is_array, is_mock
    from workers.verify.replay.probes.spelling import sketched, spelt

_MOST_FOR_A_PLACE, _MOST_PLACES, _MOST_VARIATIONS = 20, 16, 100
_DTYPES = ("float32", "float16", "bfloat16", "float64", "int64", "int32", "int8", "bool")

Steps = tuple[str, ...]
"""A parameter's name, then those of attributes."""


class Variant(NamedTuple):
    steps: Steps
    value: Any
    aspect: str
    """What it changes: `type`, `dtype`, `number` or `value`."""
    label: str
    """The new type, dtype or value."""


def places(arguments: dict[str, Any], receiver: str | None) -> dict[Steps, Any]:
    """What may be varied. `self` has invariants, unless it is a member of an enum."""
    found: dict[Steps, Any] = {
        (name,): value
        for name, value in arguments.items()
        if name != receiver or isinstance(value, enum.Enum)
    }
    for depth in (1, 2):
        for steps, value in list(found.items()):
            is_record = not (callable(value) or isinstance(value, enum.Enum) or is_array(value))
            if len(steps) == depth and is_record and not is_mock(value):
                fields = attributes(value).items()
                found.update({(*steps, k): v for k, v in fields if not k.startswith("_")})
    return dict(islice(found.items(), _MOST_PLACES))


def labels(value: Any) -> dict[str, str]:
    """The value as each aspect sees it."""
    text = sketched(value)
    dtype = str(value.dtype) if is_array(value) else ""
    return {"type": type(value).__name__, "dtype": dtype, "number": text, "value": text}


def variations(
    values: dict[Steps, Any], named: list[Any], seen: dict[Steps, list[Any]]
) -> list[Variant]:
    """`named` holds the literals of the code, and `seen` the values of earlier calls."""
    beside = [value for value in values.values() if type(value) in (int, float)]
    rows = []
    for steps, old in values.items():
        others: list[Any] = []
        with suppress(Exception):
            others.extend(_others(old, [*beside, *named]))
        row: dict[str, Variant] = {}
        for new in [*others[:_MOST_FOR_A_PLACE], *seen.get(steps, ())]:
            aspect = _aspect(old, new)
            variation = Variant(steps, new, aspect, labels(new)[aspect])
            if spelt(new) is None or spelt(new) != spelt(old):
                row.setdefault(sketched(new), variation)
        rows.append(list(row.values()))
    # In turns, so that the cap leaves some for every place.
    return [one for turn in zip_longest(*rows) for one in turn if one][:_MOST_VARIATIONS]


def _aspect(old: Any, new: Any) -> str:
    if type(old) is not type(new):
        return "type"
    if is_array(old) and old.dtype != new.dtype:
        return "dtype"
    return "number" if type(old) in (int, float) else "value"


def _others(value: Any, named: list[Any]) -> Iterator[Any]:
    kind = type(value)
    if isinstance(value, enum.Enum):
        yield from kind.__members__.values()
    elif kind is bool:
        yield not value
    elif kind in (int, float):
        yield from (value + 1, value - 1, kind(0), kind(1), kind(-1), value * 2, None)
        yield value / 2 if kind is float else value // 2
        numbers = dict.fromkeys(n for n in named if type(n) is int or type(n) is kind)
        yield from (kind(number + step) for step in (0, 1, -1) for number in numbers)
    elif kind is str:
        yield from ("", value.upper(), value.lower(), value[:-1], f"{value}x", f" {value} ", None)
        yield from (f"{value}é", *(word for word in named if type(word) is str))
    elif kind is bytes:
        yield from (b"", value[:-1], value + b"\0", bytearray(value), None)
    elif kind in (list, tuple, set, frozenset, dict):
        yield from _other_containers(value, named)
    elif is_array(value):
        yield from _other_arrays(value)
    elif kind.__name__ == "dtype" and kind.__module__ == "torch":
        yield from (getattr(sys.modules["torch"], name) for name in _DTYPES)
    else:
        yield from (0, 1, "") if value is None else (None,)


def _other_containers(value: Any, named: list[Any]) -> Iterator[Any]:
    kind = type(value)
    yield from (kind(), None)
    if kind is dict:
        for key in list(value)[:3]:
            yield {name: item for name, item in value.items() if name != key}
            yield from ({**value, key: new} for new in islice(_others(value[key], named), 4))
        return
    items = list(value) if kind in (list, tuple) else sorted(value, key=sketched)
    yield from map(kind, (items[:1], items[:-1], items[1:], items[::-1], items + items[-1:]))
    yield from (list(items), tuple(items))
    with suppress(TypeError):
        yield from (set(items), dict.fromkeys(items))
    if items and type(items[0]) is str:
        yield items[0]
    for new in islice(_others(items[-1], named), 5) if items else ():
        yield kind([*items[:-1], new])


def _other_arrays(value: Any) -> Iterator[Any]:
    for name in _DTYPES:
        with suppress(TypeError):
            is_torch = hasattr(value, "detach")
            yield value.to(getattr(sys.modules["torch"], name)) if is_torch else value.astype(name)
    yield None
    if value.shape:
        yield from (value[:1], value[:-1], value[:0])
    yield from (value * 0, -value)
