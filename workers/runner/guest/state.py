"""Reads the state that outlasts a test: variables, files, and what modules and classes hold."""

from __future__ import annotations

import copy
import os
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from .record import Recorder

ABSENT = object()
SETTERS = {
    ("os", ".getcwd()"): ".chdir",
    ("sys", ".getrecursionlimit()"): ".setrecursionlimit",
    ("logging", ".root.manager.disable"): ".disable",
    ("socket", ".getdefaulttimeout()"): ".setdefaulttimeout",
    ("torch", ".get_default_dtype()"): ".set_default_dtype",
    ("torch", ".is_grad_enabled()"): ".set_grad_enabled",
}
"""Settings of a library: the call that reads each, and the function that sets it."""
_CONTAINERS: dict[str, Any] = {"dict": dict, "set": set, "list": (list, deque)}
_PLAIN = (str, bytes, int, float, bool, type(None))
_DEPTH, _MOST_ITEMS = 4, 200


class Place(NamedTuple):
    kind: str
    """`attribute`, `variable`, `setting`, `cache`, `file`, or a type of container."""
    module: str
    path: str
    """The code that follows the module's name; for a file, its path."""


def read(place: Place) -> Any:
    """A value that `same` can compare with a later one."""
    try:
        if place.kind == "file":
            return os.stat(place.path).st_mtime_ns
        value = eval(f"module{place.path}", {"module": sys.modules[place.module]})
        if place.kind == "cache":
            return value.cache_info().currsize
        return copy.copy(value) if place.kind in _CONTAINERS else value
    except Exception:
        return ABSENT


def same(place: Place, one: Any, other: Any) -> bool:
    if place.kind not in _CONTAINERS or one is ABSENT or other is ABSENT:
        return _is(one, other)
    if place.kind == "set":
        return bool(one == other)
    if place.kind == "dict":
        one, other = [*one, *one.values()], [*other, *other.values()]
    return len(one) == len(other) and all(map(_is, one, other))


def _is(one: Any, other: Any) -> bool:
    return one is other or (type(one) in _PLAIN and type(one) is type(other) and one == other)


class Survey:
    """Lists the places that exist now. An object that has several names gets its first."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._seen: set[int] = set()
        modules = ((n, m) for n, m in list(sys.modules.items()) if type(m) is ModuleType)
        self.own = {n: m for n, m in modules if recorder.relative(vars(m).get("__file__") or "/")}

    def places(self) -> Iterator[Place]:
        for name in list(os.environ):
            if not name.startswith(("PYTEST_", "_REPAIR_BOT")):
                yield Place("variable", "os", f".environ[{name!r}]")
        yield from (Place("setting", *getter) for getter in SETTERS)
        yield Place("list", "sys", ".path")
        for name in ("prec", "rounding"):
            yield Place("attribute", "decimal", f".getcontext().{name}")
        for name in ("", *list(sys.modules["logging"].root.manager.loggerDict)):
            yield Place("setting", "logging", f".getLogger({name!r}).level")
        yield from self._files()
        for name in self.own:
            yield from self.of_module(name)

    def of_module(self, name: str) -> Iterator[Place]:
        module = sys.modules[name]
        yield from self._attributes(name, "", module, _DEPTH)
        for used in list(vars(module).values()):
            if type(used) is ModuleType and used.__name__ not in self.own and self._is_new(used):
                # A library's function may have been replaced by a fake.
                public = (
                    key for key, v in list(vars(used).items()) if callable(v) and key[0] != "_"
                )
                yield from (Place("attribute", used.__name__, f".{key}") for key in public)

    def _attributes(self, module: str, path: str, owner: object, depth: int) -> Iterator[Place]:
        for name, value in list(vars(owner).items()):
            is_ours = name.isidentifier() and not name.startswith(("__", "pytestmark", "_pytest"))
            if is_ours and type(value) is not ModuleType:
                # Reading a method or a property would give a new object, or run code.
                binds = isinstance(owner, type) and hasattr(type(value), "__get__")
                if not binds or type(value) is FunctionType:
                    yield Place("attribute", module, f"{path}.{name}")
                yield from self._inside(module, f"{path}.{name}", value, depth - 1)

    def _inside(self, module: str, path: str, value: Any, depth: int) -> Iterator[Place]:
        kind = type(value)
        if kind in _PLAIN or depth < 0 or not self._is_new(value):
            return
        items: list[tuple[Any, Any]] = []
        if container := next((n for n, t in _CONTAINERS.items() if issubclass(kind, t)), None):
            yield Place(container, module, path)
        if issubclass(kind, (dict, list, tuple)) and len(value) <= _MOST_ITEMS:
            items = list(value.items() if isinstance(value, dict) else enumerate(value))
        elif hasattr(kind, "cache_clear"):
            yield Place("cache", module, path)
        elif kind is FunctionType and value.__module__ in self.own:
            yield from self._inside(module, f"{path}.__defaults__", value.__defaults__, depth)
        elif kind is SimpleNamespace or self._has_own_class(value):
            with suppress(TypeError):  # It has slots.
                yield from self._attributes(module, path, value, depth)
        for key, item in items:
            if type(key) in _PLAIN:
                yield from self._inside(module, f"{path}[{key!r}]", item, depth - 1)

    def _has_own_class(self, value: Any) -> bool:
        return (value if issubclass(type(value), type) else type(value)).__module__ in self.own

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self._seen
        self._seen.add(id(value))
        return is_new

    def _files(self) -> Iterator[Place]:
        files = [entry.path for entry in os.scandir(tempfile.gettempdir()) if entry.is_file()]
        for parent, folders, names in os.walk(self._recorder.spec["root"]):
            folders[:] = [n for n in folders if not n.startswith((".", "__pycache__"))]
            folders[:] = [n for n in folders if self._recorder.relative(f"{parent}/{n}/_")]
            files += (os.path.join(parent, name) for name in names)
        return (Place("file", "", file) for file in files)
