"""Records the small arrays that a function can see: any of them may be a tree or a mask."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, ModuleType
from typing import Any

MOST_CELLS = 70_000
"""In one array."""
ALLOWANCE = 400_000
"""The cells looked at for one function, over all its calls. Any value counts as 20."""
MOST_MEMBERS, MOST_NODES = 60, 300
BLOCKED = -1e3
"""An additive mask's cell at or below this is closed."""
spent, calls = [0], [0]
_alive: list[Any] = []


def plain(value: Any, budget: list[int]) -> Any:
    """Nested lists and dicts of integers, None and "-inf". Raises ValueError for anything else."""
    budget[0] -= 1
    if hasattr(type(value), "tolist"):
        count = value.numel() if hasattr(value, "numel") else value.size
        value = value.tolist() if count <= budget[0] else ...
    if budget[0] > 0:
        if isinstance(value, (list, tuple, bytearray)):
            return [plain(item, budget) for item in value]
        if isinstance(value, dict) and all(type(key) is int for key in value):
            return {str(key): plain(item, budget) for key, item in value.items()}
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float) and (value in (0, 1) or value <= BLOCKED):
            return int(value) if value >= 0 else "-inf"
    raise ValueError("neither a tree nor a mask")


def summary(value: Any) -> dict[str, Any] | None:
    budget, cells = [MOST_CELLS], None
    with suppress(Exception):
        cells = plain(value, budget)
    spent[0] += 20 + MOST_CELLS - budget[0]
    if not (type(cells) is int or (cells and isinstance(cells, (list, dict)))):
        return None
    library = type(value).__module__.partition(".")[0] if hasattr(value, "dtype") else "list"
    dtype = str(getattr(value, "dtype", "")).rpartition(".")[2]
    return {"cells": cells, "library": library, "dtype": dtype, "identity": id(value)}


def fields(value: Any) -> dict[str, Any]:
    if isinstance(value, dict) or hasattr(value, "_asdict"):
        held = value if isinstance(value, dict) else value._asdict()
        return {k: v for k, v in held.items() if isinstance(k, str) and k.isidentifier()}
    if isinstance(value, (type, ModuleType)):
        return {}
    held = dict(getattr(value, "__dict__", {}))
    # A torch module keeps its registered buffers apart.
    held.update(held.pop("_buffers", {}))
    return {**held, **{s: getattr(value, s, None) for s in getattr(type(value), "__slots__", ())}}


def items(value: Any) -> list[Any]:
    held = value.values() if isinstance(value, dict) else value
    return list(held) if isinstance(value, (dict, list, tuple)) and len(value) <= MOST_NODES else []


def node_lists(value: Any) -> dict[str, list[Any]]:
    """The objects in a list, or those linked to a root, breadth first and depth first."""
    listed = items(value)
    if listed and len(set(map(type, listed))) == 1 and fields(listed[0]):
        return {"*": listed}
    orders: dict[str, list[Any]] = {}
    for order in ("dfs", "bfs"):
        found: dict[int, Any] = {}
        pending = [value]
        while pending and len(found) < MOST_NODES:
            node = pending.pop(0)
            if id(node) not in found:
                found[id(node)] = node
                linked = (n for held in fields(node).values() for n in items(held) or [held])
                below = [n for n in linked if type(n) is type(value)]
                pending = pending + below if order == "bfs" else below + pending
        if len(found) > 1:
            orders[f"*{order}"] = list(found.values())
    return orders


def members(value: Any) -> Iterator[tuple[str, Any]]:
    """Fields by name. `*.parent` is that field of every node, with links given as indices."""
    yield from fields(value).items()
    if type(value) is tuple and len(value) <= 8:
        yield from ((str(at), item) for at, item in enumerate(value))
    for order, nodes in node_lists(value).items():
        index, kind = {id(node): at for at, node in enumerate(nodes)}, type(nodes[0])

        def unlinked(held: Any, index: dict[int, int] = index, kind: type = kind) -> Any:
            if type(held) is kind:
                return index.get(id(held))
            linked = kind in map(type, items(held)) or (isinstance(held, dict) and not held)
            return [index.get(id(node)) for node in items(held)] if linked else held

        for key in fields(nodes[0]):
            yield f"{order}.{key}", [unlinked(fields(node).get(key)) for node in nodes]


def arrays(names: dict[str, Any]) -> dict[str, Any]:
    """Summaries by dotted path, down to the fields of fields."""
    found = {}
    level = [(name, value, "") for name, value in names.items()]
    for depth in range(3):
        deeper = []
        for name, value, owner in level:
            seen = summary(value)
            is_several = isinstance(value, tuple) and name == "<result>" and 0 < len(value) <= 8
            # Several results, unlike the rows of one, are no tuples themselves.
            is_several = is_several and not isinstance(value[0], tuple)
            if seen and not (is_several and not isinstance(value[0], int)):
                found[name] = {**seen, "owner": owner}
                # A freed value's identity would pass to another.
                _alive.append(value)
            if depth < 2 and (not seen or is_several or hasattr(value, "_asdict")):
                with suppress(Exception):
                    inside = zip(members(value), range(MOST_MEMBERS))
                    deeper += [(f"{name}.{k}", v, type(value).__name__) for (k, v), _ in inside]
        level = deeper
    return found


def parameters(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def is_outermost(frame: FrameType) -> bool:
    """Counts the call, unless it is a recursive one."""
    caller = frame.f_back
    while caller and caller.f_code is not frame.f_code:
        caller = caller.f_back
    calls[0] += caller is None
    return caller is None


def probe(frame: FrameType, arg: object) -> object:
    if spent[0] > ALLOWANCE or not is_outermost(frame):
        return None
    shared = {n: frame.f_globals[n] for n in frame.f_code.co_names if n in frame.f_globals}
    found = arrays({**shared, **frame.f_locals, "<result>": arg})
    if sum(type(array["cells"]) is not int for array in found.values()) < 2:
        return None
    given = list(parameters(frame.f_code))
    return {"time": time.monotonic_ns(), "call": calls[0], "arrays": found, "parameters": given}
