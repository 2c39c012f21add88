"""Evaluates a check's condition on the state that reaches it, and on the peers of that state.

A state has parts: the variables that the condition reads, their fields, and their types. A peer
differs from the state in one part.
"""

from __future__ import annotations

import ast
import enum
import re
import sys
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any

CONDITION = ""
"""True if the check lets the program go on."""
READS: list[str] = []
"""The expressions that the old or the new condition reads, outermost first."""
TYPED: list[str] = []
"""Those whose type a condition tests."""
LITERALS: list[Any] = []
"""The strings and numbers that the code names."""
WANTED: list[tuple[dict[str, str], dict[str, str]]] | None = None
"""The states to describe, each with its anchors. If None, those that the condition rejects."""
ONLY_NAMES = False
"""Whether to name every state, and try no peers."""

_MOST_STATES, _MOST_FIELDS, _MOST_CELLS, _FAR = 8, 20, 2**20, 10**12
_SAMPLES = [None, True, 1, 1.5, "a", b"a", [], (), set(), frozenset(), {}, range(1), object()]
_DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 float16 bfloat16 float32 float64 complex64"
)
_SIZE = re.compile(r"len\(.*|.*\.(shape\[.*|size\(.*|numel\(\)|dim\(\)|ndim)")
_seen: list[dict[str, str]] = []


def dtypes(value: Any) -> list[Any]:
    library = sys.modules.get(type(value).__module__.partition(".")[0])
    if library is None or not isinstance(value, getattr(library, "dtype", ())):
        return []
    names = [name for name in _DTYPES.split() if name in vars(library)]
    return [library.dtype(n) if hasattr(value, "kind") else getattr(library, n) for n in names]


def label(value: Any) -> str | None:
    """None for a value with no peers of its own type."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if type(value) in (bool, int, float, str):
        return repr(value)
    return str(value) if dtypes(value) else None


def type_label(value: Any) -> str:
    return "None" if value is None else type(value).__name__


def value_peers(part: str, value: Any, named: list[Any]) -> dict[Any, Any]:
    found: list[Any] = dtypes(value)
    if isinstance(value, enum.Enum):
        found = list(type(value))
    elif isinstance(value, bool):
        found = [True, False]
    elif isinstance(value, str):
        found = [*(s for s in named if type(s) is str), value, f"{value}?", f"?{value}", "?"]
    elif found:
        found += [other for other in named if type(other) is type(value)]
    else:
        numbers = [value, 0, _FAR, -_FAR, *(n for n in named if type(n) in (int, float))]
        found = [type(value)(n + step) for n in numbers if abs(n) < 2**70 for step in (0, 1, -1)]
        found = [n for n in found if n >= 0 or not _SIZE.fullmatch(part)]
        found += [float("nan")] * isinstance(value, float)
    return {label(peer): peer for peer in found}


def type_peers(value: Any, named: list[Any]) -> dict[Any, Any]:
    own, found = type(value), list(_SAMPLES)
    bases: list[Any] = [base for base in own.__bases__ if base is not object]
    siblings = [cls for base in bases for cls in type.__subclasses__(base)]
    for cls in (*(n for n in named if isinstance(n, type)), *siblings[:_MOST_FIELDS]):
        with suppress(Exception):
            if not (isinstance(value, cls) or hasattr(cls, "__del__")):
                found.append(cls.__new__(cls))  # type: ignore[call-overload]
    return {type_label(peer): peer for peer in found if not isinstance(peer, own)}


class Substitute(ast.NodeTransformer):
    def __init__(self, names: dict[str, str]) -> None:
        self.names = names

    def visit(self, node: ast.AST) -> Any:
        name = self.names.get(ast.unparse(node)) if isinstance(node, ast.expr) else None
        return ast.Name(name, ast.Load()) if name else self.generic_visit(node)


def assign(names: dict[str, Any], part: str, peer: Any) -> bool:
    """Give a variable another value, or bind it to a copy with another field or dtype."""
    if part.isidentifier():
        names[part] = peer
        return True
    path, _, field = part.rpartition(".")
    with suppress(Exception):
        owner = eval(path, names)
        if field == "dtype" and hasattr(owner, "shape"):
            is_tensor = hasattr(owner, "numel")
            if (owner.numel() if is_tensor else owner.size) <= _MOST_CELLS:
                return assign(names, path, owner.to(peer) if is_tensor else owner.astype(peer))
        elif field in fields(owner):
            twin = object.__new__(type(owner))
            vars(twin).update({**vars(owner), field: peer})
            return assign(names, path, twin)
    return False


def fields(owner: Any) -> dict[str, Any]:
    # A copy's finalizer would release what the original still holds.
    is_shared = isinstance(owner, (type, ModuleType, enum.Enum)) or hasattr(owner, "__del__")
    return {} if is_shared else getattr(owner, "__dict__", {})


def admits(names: dict[str, Any], *changes: tuple[str, Any]) -> bool:
    names, stand_ins = dict(names), dict[str, str]()
    for part, peer in changes:
        if not assign(names, part, peer):
            stand_ins[part] = f"_peer_{len(stand_ins)}"
            names[stand_ins[part]] = peer
    tree = ast.parse(CONDITION, mode="eval")
    tree = ast.fix_missing_locations(Substitute(stand_ins).visit(tree)) if stand_ins else tree
    try:
        return bool(eval(compile(tree, "<check>", "eval"), names))
    except Exception:
        return False


class FrameState:
    def __init__(self, frame: FrameType) -> None:
        self.names = {**frame.f_globals, **frame.f_locals}
        self.named = list(LITERALS)
        self.parts: dict[str, tuple[str, Any]] = {}
        """The expression and the value of each. A type goes by `type(expression)`."""
        self.read: list[str] = []
        """The parts that a condition reads itself, and not through a method."""
        for code in READS:
            with suppress(Exception):
                self._add(code, eval(code, self.names), frame)
        self.labels = {
            part: (label(value) if part == code else type_label(value)) or ""
            for part, (code, value) in self.parts.items()
        }

    def _add(self, code: str, value: Any, frame: FrameType) -> None:
        self.named.append(value)
        nodes = ast.walk(ast.parse(code))
        is_local = any(isinstance(n, ast.Name) and n.id in frame.f_locals for n in nodes)
        path, _, field = code.rpartition(".")
        is_derived = not code.isidentifier() and isinstance(value, bool)
        if not is_local or field.isupper() or isinstance(value, (type, ModuleType)):
            return
        # The answer of a predicate follows from the other parts.
        if is_derived and not (path and field in fields(eval(path, self.names))):
            return
        own = [code] * bool(label(value)) + [f"type({code})"] * (code in TYPED)
        self.parts.update(dict.fromkeys(own, (code, value)))
        self.read += own
        inner = {**fields(value), "dtype": getattr(value, "dtype", None)}
        for name in [name for name in inner if label(inner[name])][:_MOST_FIELDS]:
            self.parts[f"{code}.{name}"] = (f"{code}.{name}", inner[name])

    def describe(self, anchors: dict[str, str] | None) -> dict[str, Any]:
        peers = {
            part: value_peers(part, v, self.named) if part == code else type_peers(v, self.named)
            for part, (code, v) in self.parts.items()
        }

        def table(parts: list[str], *fixed: tuple[str, Any]) -> dict[str, dict[str, bool]]:
            return {
                part: {
                    name: admits(self.names, *fixed, (self.parts[part][0], peer))
                    for name, peer in peers[part].items()
                }
                for part in parts
            }

        alone = table(list(peers))
        if anchors is None:
            passing = {part: [n for n in alone[part] if alone[part][n]] for part in alone}
            anchors = {part: names[0] for part, names in passing.items() if names}
        anchored = {}
        for part, name in anchors.items():
            code = self.parts[part][0]
            rest = [p for p in self.read if not f"{code}.".startswith(f"{self.parts[p][0]}.")]
            # Two numbers that both decide would only meet at the same edge again.
            if type(self.parts[part][1]) in (int, float):
                rest = [p for p in rest if p not in anchors]
            anchored[part] = table(rest, (code, peers[part][name])) if name in peers[part] else {}
        state = {part: self.labels[part] for part in (*self.read, *anchors)}
        return {"state": state, "peers": alone, "anchors": anchors, "anchored": anchored}


def probe(frame: FrameType, arg: object) -> object:
    if frame.f_code.co_name.endswith(("comp>", "<genexpr>", "<lambda>")):
        return None
    passes = admits({**frame.f_globals, **frame.f_locals})
    if passes and WANTED is None and not ONLY_NAMES:
        return None
    state = FrameState(frame)
    if ONLY_NAMES:
        return {"state": state.labels, "passes": passes}
    anchors = None
    if WANTED is not None:
        same = (a for wanted, a in WANTED if wanted.items() <= state.labels.items())
        if (anchors := next(same, None)) is None:
            return None
    key = {part: state.labels[part] for part in (*state.read, *(anchors or state.labels))}
    if key in _seen or len(_seen) >= _MOST_STATES:
        return None
    _seen.append(key)
    described = state.describe(anchors)
    # A condition with a side effect gives no answer to rely on.
    return {**described, "passes": passes} if admits(state.names) == passes else None
