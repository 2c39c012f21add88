"""Tells the code that a compiler runs, so that Python's tracer and probes never enter it."""

import ast
import re
from collections import defaultdict
from functools import lru_cache

from fixers.source import SourceFile
from fixers.syntax.names import Function, dotted, last_name, qualified

_KERNELS = r"triton\.jit|numba\.[\w.]*(jit|vectorize)"
_GRAPHS = r"torch\.(compile|jit\.(script|script_method|trace))"


def is_native(path: str) -> bool:
    return path.endswith((".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".rs"))


def is_kernel(file: SourceFile, function: Function) -> bool:
    """Whether Triton or numba compiles it: it is no ordinary Python."""
    return _is_given_to(_KERNELS, file, function)


def is_compiled(file: SourceFile, function: Function) -> bool:
    """Whether it is a kernel, or goes through `torch.compile` or TorchScript."""
    return _is_given_to(f"{_KERNELS}|{_GRAPHS}", file, function)


def _is_given_to(compilers: str, file: SourceFile, function: Function) -> bool:
    decorators = (d.func if isinstance(d, ast.Call) else d for d in function.decorator_list)
    names = (*decorators, *_wrappers(file).get(function.name, ()))
    return any(re.fullmatch(compilers, qualified(file, name) or "") for name in names)


@lru_cache(maxsize=64)
def _wrappers(file: SourceFile) -> dict[str | None, list[ast.expr]]:
    """What the file calls with each name as the first argument."""
    found = defaultdict(list)
    for call in file.parents:
        if isinstance(call, ast.Call) and call.args and dotted(call.args[0]):
            found[last_name(call.args[0])].append(call.func)
    return found
