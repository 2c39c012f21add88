"""Notices what one run of the tests leaves behind for the next in the same live process."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .record import Recorder
from .state import SETTERS, Place, Survey, read

_LEAVES = frozenset({str, bytes, int, float, bool, type(None), CodeType})
_CACHE = type(lru_cache(len))
# Their objects change as tests run, and hold no result of the repository's code.
_MACHINERY = frozenset({"_pytest", "pluggy", "logging", "triton", "_abc", "typing"})
_MOST_OBJECTS = 200_000


def has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def files_in(folder: str, skipped: tuple[str, ...]) -> Iterator[tuple[str, int, int]]:
    """Each file with its size and time, and each folder. Read-only mounts cannot change."""
    if not os.access(folder, os.W_OK):
        return
    for entry in os.scandir(folder):
        if entry.name == "__pycache__" or entry.path in skipped:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield entry.path, 0, 0
            yield from files_in(entry.path, skipped)
        else:
            status = entry.stat(follow_symlinks=False)
            yield entry.path, status.st_size, status.st_mtime_ns


class Memory:
    """All that the repository's modules and `roots` reach, and the settings of the process."""

    def __init__(self, recorder: Recorder, roots: list[Any]) -> None:
        self._recorder, self._roots = recorder, roots
        self._modules: dict[str, ModuleType] = {}
        self._own: dict[str, ModuleType] = {}
        # The objects are kept, so that no other gets the `id` of one.
        self._objects, self._state = self._read()
        caches = (one for one in self._objects.values() if type(one) is _CACHE)
        self._empty_caches = [one for one in caches if not one.cache_info().currsize]

    def is_as_it_was(self) -> bool:
        for cache in self._empty_caches:
            cache.cache_clear()
        return len(self._objects) < _MOST_OBJECTS and self._read()[1] == self._state

    def _read(self) -> tuple[dict[int, Any], list[object]]:
        if self._modules != sys.modules:  # To search them all takes as long as a short test.
            self._modules, self._own = dict(sys.modules), Survey(self._recorder).own
        own = self._own
        state: list[object] = [read(Place("setting", *getter)) for getter in SETTERS]
        state += [list(own), list(sys.path), dict(os.environ)]
        waiting = list(self._roots)
        for module in own.values():
            waiting += (v for name, v in vars(module).items() if not name.startswith("__"))
        objects: dict[int, Any] = {}
        while waiting and len(objects) < _MOST_OBJECTS:
            one = waiting.pop()
            state.append(id(one))
            if id(one) not in objects:
                objects[id(one)] = one
                if type(one) not in _LEAVES:
                    waiting += _parts(one, own)
                    state.append(_content(one))
        return objects, state


def _parts(one: Any, own: dict[str, ModuleType]) -> list[Any]:
    kind = type(one)
    if kind is FunctionType:
        return [one.__defaults__, one.__kwdefaults__, one.__closure__, one.__dict__]
    if issubclass(kind, type):
        names = vars(one).items() if one.__module__ in own else ()
        return [value for name, value in names if name not in ("__slotnames__", "__annotations__")]
    if issubclass(kind, ModuleType) or str(kind.__module__).partition(".")[0] in _MACHINERY:
        return []
    if issubclass(kind, dict):  # The collector skips keys that are text.
        return [*dict.keys(one), *gc.get_referents(one)]
    with suppress(Exception):  # Python makes it on the first look, which would count as a change.
        object.__getattribute__(one, "__dict__")
    return gc.get_referents(one)


def _content(one: Any) -> object:
    """What an object holds besides other objects."""
    torch, kind = sys.modules.get("torch"), type(one)
    with suppress(Exception):
        if torch and issubclass(kind, torch.Tensor):
            # A kernel can write to a tensor without raising its version.
            return one._version, repr(one.detach().sum().item())
        if kind is count:
            return repr(one)
        if kind is bytearray or kind.__name__ in ("ndarray", "array"):
            return hash(one.tobytes() if kind is not bytearray else bytes(one))
    return None
