"""A value that a test compared, as a probe saw it."""

import ast
import math
from functools import cached_property
from typing import Literal

from fixers.frozen import Frozen

_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}


class Operand(Frozen):
    shape: Literal["scalar", "list", "tuple", "set", "dict", "object", "name", "any", "other"]
    """An `object` has its constructor's arguments as items; a `name` is a class or enum member."""
    text: str = ""
    """The `repr`, but for a container."""
    module: str = "builtins"
    type: str = ""
    printed: str = ""
    """The `str` of an `other`."""
    keys: tuple["Operand", ...] = ()
    items: tuple["Operand", ...] = ()
    tolerance: float = 0
    """How far a number may be from this one, and still count as equal."""

    @classmethod
    def of(cls, scalar: object) -> "Operand":
        return cls(shape="scalar", text=repr(scalar), type=type(scalar).__name__)

    @classmethod
    def list_of(cls, items: list["Operand"]) -> "Operand":
        return cls(shape="list", items=tuple(items), keys=tuple(map(cls.of, range(len(items)))))

    @cached_property
    def scalar(self) -> object:
        if self.shape != "scalar":
            return self
        return float(self.text) if self.type == "float" else ast.literal_eval(self.text)

    @property
    def is_singleton(self) -> bool:
        return self.shape == "name" or self.type in ("bool", "NoneType")

    @property
    def entries(self) -> dict[str, "Operand"]:
        """The items by their keys' code."""
        return {key.code: item for key, item in zip(self.keys, self.items, strict=True)}

    @cached_property
    def code(self) -> str:
        if self.shape not in _BRACKETS:
            return self.text
        parts = [item.code for item in self.items]
        if self.shape == "dict":
            parts = [f"{key}: {item.code}" for key, item in self.entries.items()]
        return bracketed(self.shape, parts)

    def within(self, relative: float, absolute: float) -> "Operand":
        """The value with a tolerance on each of its numbers."""
        if isinstance(number := self.scalar, int | float):
            return self.model_copy(update={"tolerance": absolute + relative * abs(number)})
        items = tuple(item.within(relative, absolute) for item in self.items)
        return self.model_copy(update={"items": items})


def bracketed(shape: str, parts: list[str]) -> str:
    if shape == "set" and not parts:
        return "set()"
    opening, closing = _BRACKETS[shape][0], _BRACKETS[shape][1]
    return opening + ", ".join(parts) + "," * (shape == "tuple" and len(parts) == 1) + closing


def same(one: Operand, other: Operand) -> bool:
    """Whether the test would take the two for equal."""
    if "any" in (one.shape, other.shape):
        return True
    a, b = one.scalar, other.scalar
    if isinstance(a, int | float) and isinstance(b, int | float):
        return a == b or abs(a - b) <= max(one.tolerance, other.tolerance)
    if one.shape != other.shape or (one.shape == "object" and one.type != other.type):
        return False
    if not (one.items or other.items):
        return one.code == other.code
    mine, theirs = one.entries, other.entries
    return mine.keys() == theirs.keys() and all(same(mine[key], theirs[key]) for key in mine)


def rounded(new: Operand, old: Operand) -> Operand:
    """`new` without the digits that lie far below the tolerance of `old`."""
    number = new.scalar
    if not (isinstance(number, float) and math.isfinite(number) and old.tolerance):
        return new
    shorter = (round(number, digits) for digits in range(17))
    return Operand.of(next((n for n in shorter if abs(n - number) <= old.tolerance / 10), number))
