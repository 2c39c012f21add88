"""Follows tensors through code whose expressions are wrapped in calls of `__seen__`."""

from __future__ import annotations

import builtins
import os
import re
import sys
import weakref
from contextlib import suppress
from itertools import count, islice
from traceback import walk_tb
from types import CodeType, FrameType
from typing import Any

_MOST_PARTS, _MOST_NAMES, _MOST_SIGHTS = 8, 40, 600
_DEVICE = re.compile(r"(cpu|cuda|meta|mps|xpu)(:\d+)?")
Sight = dict[str, Any]


class TensorWatch:
    def __init__(self) -> None:
        self._ids = count()
        self._by_node: dict[int, list[Sight]] = {}
        self._by_code: dict[CodeType, dict[int, None]] = {}
        """Each function's expressions, the one that was evaluated last at the end."""
        self._by_object: dict[int, tuple[Any, Sight, Sight]] = {}
        """A reference to each tensor, with its first and its latest sight."""
        self._unregistered: dict[int, str] = {}
        self._place: tuple[object, Sight] = (None, {})

    def __call__(self, node: int, role: str, operands: tuple[int, ...], value: Any) -> Any:
        order = self._by_code.setdefault(sys._getframe(1).f_code, {})
        order[node] = order.pop(node, None)
        sights = self._by_node[node] = []
        if torch := sys.modules.get("torch"):
            inputs = [sight for one in operands for sight in self._by_node.get(one, ())]
            parts = _parts(value)
            for part in (value,) if parts is None else parts:
                if isinstance(part, torch.nn.Module) and parts and role == "held":
                    self._unregistered[node] = type(value).__name__
                elif facts := _facts(torch, part, role):
                    own = {"id": next(self._ids), "node": node, "role": role}
                    place = self._place_of(torch, sys._getframe(1))
                    sights.append({**own, **facts, **place, "is_part": parts is not None})
                    self._link(sights[-1], part, inputs)
        return value

    def _link(self, sight: Sight, value: Any, inputs: list[Sight]) -> None:
        """Give it the `source` that showed the same tensor before, or the `inputs` that made it."""
        if sight["kind"] in ("module", "device"):
            return
        reference, first, source = self._by_object.get(id(value), (lambda: None, {}, {}))
        if reference() is not value or any(first[key] != sight[key] for key in ("device", "dtype")):
            is_op = sight["role"] == "op"
            sight["inputs"] = [s for s in inputs if is_op or not s["is_part"]]
            first = sight
        elif sight["role"] == "held":
            sight["source"] = first
        else:
            while sight["role"] == "local" and _is_aside(source, sight["depth"]):
                source = source["source"]
            sight["source"] = source
        reference = weakref.ref(value) if sight["kind"] == "tensor" else lambda: value
        self._by_object[id(value)] = reference, first, sight

    def _place_of(self, torch: Any, frame: FrameType) -> Sight:
        key = id(frame), frame.f_code, frame.f_lineno
        if key != self._place[0]:
            stack = [frame]
            while stack[-1].f_back:
                stack.append(stack[-1].f_back)
            caller = stack[1]
            place = {"depth": len(stack), "scope": _scope(torch, frame)}
            place["caller"] = (caller.f_code.co_filename, caller.f_lineno, _scope(torch, caller))
            self._place = key, place
        return self._place[1]

    def dump(self, traceback: Any) -> dict[str, Any]:
        """The latest values of the function that raised, and as much of their past as fits."""
        orders = [self._by_code.get(frame.f_code) for frame, _ in walk_tb(traceback)]
        nodes = list(next(filter(None, reversed(orders)), ()))
        queue = [sight for node in reversed(nodes) for sight in self._by_node[node]]
        found: dict[int, Sight] = {}
        for sight in queue:
            if sight["id"] not in found and len(found) < _MOST_SIGHTS:
                inputs, source = sight.get("inputs", []), sight.get("source")
                ids = {"inputs": [one["id"] for one in inputs], "source": source and source["id"]}
                found[sight["id"]] = {**sight, **ids}
                queue += [source] if source else inputs
        latest = [(node, [s["id"] for s in self._by_node[node]]) for node in nodes]
        return {"sights": found, "latest": latest, "unregistered": self._unregistered}


def _is_aside(sight: Sight, depth: int) -> bool:
    """Whether it is only an earlier read, in this call or in one that has returned."""
    is_read = sight["role"] != "op" and "source" in sight
    return is_read and sight["depth"] + (sight["role"] == "local") > depth


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, (list, tuple, dict)):
        return list(islice(dict.values(value) if isinstance(value, dict) else value, _MOST_PARTS))
    return None


def _facts(torch: Any, value: Any, role: str = "") -> Sight | None:
    kind = "tensor"
    if role == "callee" and isinstance(value, torch.nn.Module):
        kind, value = "module", next(value.parameters(), None)
    if isinstance(value, torch.Tensor):
        shape = {"dtype": str(value.dtype), "ndim": value.dim(), "has_grad": value.requires_grad}
        return {"kind": kind, "device": _name(value.device), **shape}
    if isinstance(value, torch.Generator):
        return {"kind": "generator", "device": _name(value.device), "dtype": ""}
    if isinstance(value, torch.device) or (isinstance(value, str) and _DEVICE.fullmatch(value)):
        return {"kind": "device", "device": _name(value), "dtype": ""}
    return None


def _name(device: object) -> str:
    return "cuda:0" if str(device) == "cuda" else str(device)


def _scope(torch: Any, frame: FrameType) -> dict[str, str]:
    """The expressions that give a device or a dtype there, with their values."""
    if frame.f_code.co_name.endswith(("comp>", "<genexpr>")) and frame.f_back:
        frame = frame.f_back
    names = dict(islice(frame.f_locals.items(), _MOST_NAMES))
    for name, value in list(names.items()):
        if isinstance(value, (list, tuple)) and value:
            names[f"{name}[0]"] = value[0]
        elif not isinstance(value, (torch.Tensor, type, type(sys))):
            with suppress(Exception):
                fields = dict(vars(value))
                if isinstance(getattr(type(value), "device", None), property):
                    fields["device"] = value.device
                for store in ("_parameters", "_buffers"):
                    fields.update(fields.get(store, {}))
                for field, module in fields.get("_modules", {}).items():
                    fields[f"{field}.weight"] = module._parameters.get("weight")
                names.update({f"{name}.{k}": v for k, v in fields.items() if k[0].isalpha()})
    scope = {"self": "module"} if isinstance(names.get("self"), torch.nn.Module) else {}
    for name, value in names.items():
        if isinstance(value, torch.dtype):
            scope[name] = str(value)
        elif (facts := _facts(torch, value)) and facts["kind"] == "device":
            scope[name] = facts["device"]
        elif facts and facts["kind"] == "tensor":
            scope.update({f"{name}.{key}": facts[key] for key in ("device", "dtype")})
    return scope


def _run_eagerly() -> None:
    """Compiled code fails in the same way when it runs eagerly, where it can be followed."""
    if torch := sys.modules.get("torch"):
        # To set a variable that torch has read would end the runner's warm forks.
        torch.jit._state.disable()
        vars(torch)["compile"] = lambda model=None, **_: model if callable(model) else torch.compile
    else:
        os.environ.update(TORCHDYNAMO_DISABLE="1", PYTORCH_JIT="0")


def probe(frame: FrameType, arg: Any) -> dict[str, Any] | None:
    """Starts the recorder before a file's first line, and reads it at an exception."""
    if not hasattr(builtins, "__seen__"):
        vars(builtins)["__seen__"] = TensorWatch()
        _run_eagerly()
    return vars(builtins)["__seen__"].dump(arg[2]) if arg else None
