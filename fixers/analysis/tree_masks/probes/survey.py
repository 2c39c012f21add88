"""Records the small arrays that a function can see: any of them may be a tree or a mask."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any

MOST_CELLS = 70_000
"""In one array."""
ALLOWANCE = 10_000_000
"""The cells recorded for one function, over all its calls."""
MOST_MEMBERS = 60
BLOCKED = -1e3
"""An additive mask's cell at or below this is closed."""
_spent: list[int] = [0]


def plain(value: Any, budget: list[int]) -> Any:
    """Nested lists of integers, None and "-inf". Raises ValueError for anything else."""
    budget[0] -= 1
    if hasattr(type(value), "tolist"):
        count = value.numel() if hasattr(value, "numel") else value.size
        value = value.tolist() if count <= budget[0] else ...
    if budget[0] > 0:
        if isinstance(value, (list, tuple)):
            return [plain(item, budget) for item in value]
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float) and (value in (0, 1) or value <= BLOCKED):
            return int(value) if value >= 0 else "-inf"
    raise ValueError("neither a tree nor a mask")


def summary(value: Any) -> dict[str, Any] | None:
    with suppress(Exception):
        keyed = isinstance(value, dict)
        most = min(MOST_CELLS, ALLOWANCE - _spent[0])
        budget = [most]
        cells = plain(list(value.items()) if keyed else value, budget)
        if isinstance(cells, list):
            _spent[0] += most - budget[0]
            library = type(value).__module__.partition(".")[0]
            return {
                "cells": cells,
                "library": "dict" if keyed else library if hasattr(value, "dtype") else "list",
                "dtype": str(getattr(value, "dtype", "")).rpartition(".")[2],
            }
    return None


def members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((f"{name}[{k!r}]", v) for k, v in value.items() if isinstance(k, str))
    elif isinstance(value, tuple):
        yield from ((f"{name}[{n}]", item) for n, item in enumerate(value))
    elif not isinstance(value, (type, ModuleType)):
        held = dict(getattr(value, "__dict__", {}))
        # A torch module keeps its registered buffers apart.
        held.update(held.pop("_buffers", {}))
        slots = getattr(type(value), "__slots__", ())
        held.update({slot: getattr(value, slot, None) for slot in slots})
        yield from ((f"{name}.{key}", item) for key, item in held.items())


def arrays(names: dict[str, Any]) -> dict[str, Any]:
    """Summaries by expression, down to the attributes of attributes."""
    found = {}
    level = [(name, value, "") for name, value in names.items()]
    for _ in range(3):
        deeper = []
        for name, value, owner in level:
            seen = summary(value)
            if seen:
                found[name] = {**seen, "owner": owner}
            if not seen or (isinstance(value, tuple) and name == "<result>" and len(value) <= 4):
                with suppress(Exception):
                    inside = zip(members(name, value), range(MOST_MEMBERS))
                    deeper += [(*member, type(value).__name__) for member, _ in inside]
        level = deeper
    return found


def probe(frame: FrameType, arg: object) -> object:
    shared = {n: frame.f_globals[n] for n in frame.f_code.co_names if n in frame.f_globals}
    found = arrays({**shared, **frame.f_locals, "<result>": arg})
    return {"time": time.monotonic_ns(), "arrays": found} if found else None
