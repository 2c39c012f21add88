"""Puts a candidate's functions in place of the loaded ones, where that equals importing it."""

from __future__ import annotations

import gc
import inspect
import linecache
import os
import sys
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
)
from typing import Any

from .compilers import function_of
from .raised import callers
from .record import Recorder
from .watch import before

_SUSPENDED = {
    id(GeneratorType): "gi_code",
    id(CoroutineType): "cr_code",
    id(AsyncGeneratorType): "ag_code",
}
"""By `id`, as not every class can be hashed."""
# They read a file to import it, or for `inspect`, which is watched by itself.
_READERS = ("<frozen importlib", "/tokenize.py", "/_pytest/")


class Unswappable(Exception):
    """Only a new process can show what this candidate does."""


class Swapper:
    """Made before collection, as it must see what the imports do with the files at `paths`."""

    def __init__(self, recorder: Recorder, paths: set[str]) -> None:
        self._recorder, self._paths = recorder, paths
        self._root = Path(recorder.spec["root"])
        self._loaded: dict[str, CodeType] = {}
        self._read: set[str] = set()
        self._used: set[tuple[str, CodeType]] = set()
        self._functions: dict[tuple[str, CodeType], list[FunctionType]] = defaultdict(list)
        self._is_collecting = True
        self._has_own_thread = False
        sys.addaudithook(self._on_audit)
        before(inspect, "getsourcelines", self._on_source)
        before(threading.Thread, "start", self._on_thread)

    def end_collection(self) -> bool:
        """Whether every call so far was seen, and no thread of the repository's may go on."""
        self._is_collecting = False
        is_whole = not self._loaded or sys.gettrace() == self._on_call
        sys.settrace(None)
        threading.settrace(None)
        for one in gc.get_objects():
            if type(one) is FunctionType and (path := self._path_of(one.__code__)):
                self._functions[path, one.__code__].append(one)
            elif field := _SUSPENDED.get(id(type(one))):  # It will go on in the old code.
                self._note_use(getattr(one, field))
            elif str(type(one).__module__).startswith("numba.") and (kernel := function_of(one)):
                self._note_use(kernel.__code__)  # Numba compiles bytecode that it keeps.
        return is_whole and not (self._has_own_thread and threading.active_count() > 1)

    def plan(self, files: dict[str, bytes]) -> dict[FunctionType, CodeType]:
        """The new code of each function. Raises `Unswappable`."""
        swaps = {}
        for path, content in files.items():
            if path in self._read:
                raise Unswappable
            if (loaded := self._loaded.get(path)) is None:
                continue
            try:
                module = compile(content, loaded.co_filename, "exec", dont_inherit=True)
            except (SyntaxError, ValueError):
                raise Unswappable from None
            for old, new in _functions(loaded, module):
                if old == new:
                    continue
                owners = self._functions.get((path, old), [])
                is_live = owners and (path, old) not in self._used and _header(old) == _header(new)
                # With the same shape only its lines have moved, which matters to tracebacks alone.
                if not is_live and _shape(old, deep=True) != _shape(new, deep=True):
                    raise Unswappable
                swaps.update(dict.fromkeys(owners, new))
        return swaps

    @contextmanager
    def swapped(
        self, files: dict[str, bytes], swaps: dict[FunctionType, CodeType]
    ) -> Iterator[None]:
        """The files change too, for later imports and child processes."""
        with ExitStack() as undo:
            for path, content in files.items():
                file = self._root / path
                undo.callback(_write, file, file.read_bytes(), file.stat().st_mtime_ns)
                # Cached bytecode is valid for a size and a second, so each text gets its own.
                _write(file, content, zlib.crc32(content) // 4 * 10**9)
            for function, code in swaps.items():
                undo.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
            yield

    def _path_of(self, code: CodeType) -> str | None:
        path = self._recorder.relative(code.co_filename)
        return path if path in self._paths else None

    def _note_use(self, code: CodeType) -> None:
        if path := self._path_of(code):
            self._used.add((path, code))

    def _on_audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._is_collecting:
            return
        if event == "exec" and type(args[0]) is CodeType and (path := self._path_of(args[0])):
            if self._loaded.setdefault(path, args[0]) != args[0]:
                self._read.add(path)
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif event == "open" and str(args[0]).endswith(".py"):
            reader = sys._getframe(1).f_code.co_filename
            if not any(part in reader for part in _READERS):
                self._read.add(self._recorder.relative(os.path.abspath(args[0])) or "")

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> None:
        self._note_use(frame.f_code)

    def _on_thread(self, _thread: object) -> None:
        files = (frame.f_code.co_filename for frame, _ in callers(sys._getframe()))
        self._has_own_thread |= any(map(self._recorder.relative, files))

    def _on_source(self, thing: Any) -> None:
        """Triton and TorchScript compile a function's text as it is decorated."""
        if self._is_collecting:
            if code := getattr(inspect.unwrap(thing), "__code__", None):
                self._note_use(code)
            else:
                self._read.add(self._recorder.relative(inspect.getfile(thing)) or "")


def _write(file: Path, content: bytes, nanoseconds: int) -> None:
    file.write_bytes(content)
    os.utime(file, ns=(nanoseconds, nanoseconds))
    linecache.clearcache()


def _functions(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """The outermost functions of two modules or classes, in pairs, if nothing else differs."""
    if _shape(old, deep=False) != _shape(new, deep=False):
        raise Unswappable
    for one, other in zip(old.co_consts, new.co_consts):
        if type(one) is CodeType:
            is_function = one.co_flags & inspect.CO_OPTIMIZED
            yield from [(one, other)] if is_function else _functions(one, other)


def _shape(code: CodeType, *, deep: bool) -> tuple[object, ...]:
    """What the code does, wherever it stands in its file."""
    constants = [
        repr(one) if type(one) is not CodeType else _shape(one, deep=True) if deep else one.co_name
        for one in code.co_consts
    ]
    names = code.co_names, code.co_varnames, code.co_cellvars
    return _header(code), code.co_code, getattr(code, "co_exceptiontable", b""), names, constants


def _header(code: CodeType) -> tuple[object, ...]:
    """What a decorator, or pytest, may have read of a function without calling it."""
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    starred = bin(code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).count("1")
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    docstring = [one for one in code.co_consts[:1] if type(one) is str]
    flags = code.co_flags & ~inspect.CO_NOFREE
    return code.co_name, flags, counts, parameters, code.co_freevars, docstring
