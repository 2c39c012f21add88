"""Writes values and calls as the code that a reviewer would type."""

from __future__ import annotations

import dataclasses
import enum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workers.verify.replay.probes.fingerprint import attributes, is_array, is_mock, steady

_LONGEST, _MOST_ITEMS = 90, 24


def spelt(value: Any, depth: int = 0) -> str | None:
    """Code that builds the value; None if it would be long, or there is none."""
    try:
        text = _spell(value, depth) if depth < 5 and not is_mock(value) else None
    except Exception:
        return None
    return steady(text) if text and len(text) <= _LONGEST else None


def sketched(value: Any) -> str:
    """The value's code, or else a few words about it."""
    if text := spelt(value):
        return text
    if is_array(value):
        return f"a {value.dtype} array of shape {tuple(value.shape)}"
    if type(value) in (str, bytes):
        return steady(f"{value[:_LONGEST]!r}...")
    return f"a {type(value).__name__}"


def _spell(value: Any, depth: int) -> str | None:
    kind = type(value)

    def inner(item: Any) -> str:
        if (text := spelt(item, depth + 1)) is None:
            raise ValueError
        return text

    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if isinstance(value, type):
        return value.__name__
    if is_array(value):
        return _spell_array(value)
    if kind in (list, tuple, set, frozenset, dict) and value:
        if len(value) > _MOST_ITEMS:
            return None
        if kind is dict:
            return "{" + ", ".join(f"{inner(k)}: {inner(v)}" for k, v in value.items()) + "}"
        items = ", ".join((list if kind in (list, tuple) else sorted)(map(inner, value)))
        one = "({},)" if len(value) == 1 else "({})"
        forms = {"list": "[{}]", "tuple": one, "set": "{{{}}}", "frozenset": "frozenset({{{}}})"}
        return forms[kind.__name__].format(items)
    if dataclasses.is_dataclass(value) or kind.__name__ == "SimpleNamespace":
        fields = (f"{name}={inner(item)}" for name, item in attributes(value).items())
        return f"{kind.__name__}({', '.join(fields)})"
    text = f"float('{value}')" if kind is float and value - value != 0 else repr(value)
    return None if text.startswith("<") or "\n" in text else text


def _spell_array(value: Any) -> str | None:
    if len(value.reshape(-1)) > _MOST_ITEMS:
        return None
    if hasattr(value, "detach"):
        return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
    return f"numpy.array({value.tolist()}, dtype='{value.dtype}')"
