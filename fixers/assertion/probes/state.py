"""Describes the values that a check tests, and what its clauses say of their possible peers."""

from __future__ import annotations

import ast
import copy
import enum
import numbers
import os
import reprlib
from collections import abc, deque
from contextlib import suppress
from types import FrameType
from typing import Any

OFFENDERS: list[tuple[str, str]] = []
"""The variable of each `all(...)` or `any(...)`, and the expression for the item that fails it."""
CONDITIONS: list[str] = []
SUBJECTS: list[str] = []
PREDICATES: list[str] = []
"""Functions whose siblings the conditions name, though the frame has not imported them."""
OWNERS: list[str] = []
"""Classes and modules that may hold a name for a value, such as `torch` or `Mode`."""

FAMILIES: list[tuple[str, Any]] = [
    ("bool", bool),
    ("enum", enum.Enum),
    ("none", type(None)),
    ("class", type),
    ("text", str),
    ("path", os.PathLike),
    ("bytes", (bytes, bytearray, memoryview)),
    ("integer", numbers.Integral),
    ("real", numbers.Number),
    ("mapping", abc.Mapping),
    ("sequence", (abc.Sequence, deque)),
    ("set", abc.Set),
    ("iterator", abc.Iterator),
]


class ReplaceSubject(ast.NodeTransformer):
    def __init__(self, subject: str) -> None:
        self.subject = ast.dump(ast.parse(subject, mode="eval").body)

    def visit(self, node: ast.AST) -> Any:
        if ast.dump(node) == self.subject:
            return ast.copy_location(ast.Name("_peer_", ast.Load()), node)
        return self.generic_visit(node)


def truth(code: Any, names: dict[str, Any]) -> bool | None:
    try:
        return bool(eval(code, names))
    except Exception:
        return None


def peers(value: Any) -> dict[str, Any]:
    """The states that the value could be in: an enum's members, or those of an object's field."""
    if isinstance(value, enum.Enum):
        return {f"{type(value).__name__}.{member.name}": member for member in type(value)}
    found = {}
    for field, current in getattr(value, "__dict__", {}).items():
        for label, member in peers(current).items() if isinstance(current, enum.Enum) else ():
            with suppress(Exception):
                twin = copy.copy(value)
                vars(twin)[field] = member
                found[label] = twin
    return found


def names_of(value: Any, names: dict[str, Any]) -> list[str]:
    """The value's names among the owners' attributes, the one that it gives itself first."""
    found = []
    for owner in OWNERS:
        with suppress(Exception):
            for name, other in vars(eval(owner, names)).items():
                is_dtype = type(value).__module__.startswith("numpy") and isinstance(other, type)
                comparable = type(other) is type(value) or (is_dtype and name == str(value))
                if comparable and not name.startswith("_") and (other == value) is True:
                    found.append(f"{owner}.{name}")
    own = str(getattr(value, "name", value)).rpartition(".")[2]
    return sorted(found, key=lambda name: not name.endswith(f".{own}"))


def describe(subject: str, names: dict[str, Any]) -> dict[str, Any]:
    value = eval(subject, names)
    kind = value if isinstance(value, type) else type(value)
    is_plain = type(value) in (str, bytes, int, float, type(None))
    others = peers(value)
    tables = {}
    for condition in CONDITIONS:
        tree = ReplaceSubject(subject).visit(ast.parse(condition, mode="eval"))
        code = compile(tree, "<check>", "eval")
        tables[condition] = [
            label for label, peer in others.items() if truth(code, {**names, "_peer_": peer})
        ]
    return {
        "family": next((name for name, types in FAMILIES if isinstance(value, types)), "other"),
        "module": kind.__module__,
        "type": kind.__qualname__,
        "lineage": [f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__],
        "text": repr(value) if is_plain else reprlib.repr(value),
        "is_literal": is_plain,
        "member": value.name if isinstance(value, enum.Enum) else None,
        "names": names_of(value, names),
        "peers": list(others),
        "holds_for": tables,
    }


def probe(frame: FrameType, arg: object) -> object:
    if frame.f_code.co_name.endswith(("comp>", "<genexpr>", "<lambda>")):
        return None
    names = {**frame.f_globals, **frame.f_locals}
    for predicate in PREDICATES:
        with suppress(Exception):
            names = {**eval(predicate, names).__globals__, **names}
    for variable, offender in OFFENDERS:
        with suppress(Exception):
            names[variable] = eval(offender, names)
    subjects = {}
    for subject in SUBJECTS:
        with suppress(Exception):
            subjects[subject] = describe(subject, names)
    return {"truths": {code: truth(code, names) for code in CONDITIONS}, "subjects": subjects}
