"""Finds the repository's functions that a compiler runs in Python's place, from its own calls."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

# By file: the function that gets the code, and the way from its variables to that code.
_ENTRIES = {
    "/triton/runtime/jit.py": ("run", "self"),
    "/torch/_dynamo/symbolic_convert.py": ("__init__", "f_code"),
    "/numba/core/dispatcher.py": ("compile", "self"),
    "/numba/cuda/dispatcher.py": ("call", "self"),
}
_FILES = tuple(_ENTRIES)


def is_entry(filename: str) -> bool:
    return filename.endswith(_FILES)


def handed_over(frame: FrameType) -> Iterator[CodeType]:
    """The code that this call launches or compiles, with the kernels that it calls."""
    code = frame.f_code
    name, variable = next(_ENTRIES[file] for file in _FILES if code.co_filename.endswith(file))
    given = frame.f_locals.get(variable) if code.co_name == name else None
    if isinstance(given, CodeType):
        yield given
    functions = [function_of(given)]
    for function in filter(None, functions):
        yield function.__code__
        names = function.__code__.co_names
        near = [function.__globals__.get(name) for name in names]
        modules = [vars(one) for one in near if isinstance(one, type(dis))]
        near += [module.get(name) for module in modules for name in names]
        called = (function_of(one) for one in near if type(one) is type(given))
        functions += [one for one in called if one not in functions]


def function_of(kernel: Any) -> Any:
    fields = getattr(kernel, "__dict__", {})
    function = fields.get("fn") or fields.get("py_func")
    return function if hasattr(function, "__code__") else None


def lines_of(code: CodeType) -> set[int]:
    return {line for _, line in dis.findlinestarts(code) if line and line > code.co_firstlineno}
