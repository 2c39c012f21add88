"""Describes values as flat JSON that is equal across processes and trees."""

from __future__ import annotations

import datetime
import enum
import hashlib
import re
import sys
import time
import types
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

_MOST_PARTS, _MOST_DEPTH, _MOST_NUMBERS = 600, 7, 64
_TOLERANCES = {"float64": 1e-9, "float32": 1e-5, "float16": 2e-3, "bfloat16": 2e-2}
_PRINTABLE = ("datetime", "decimal", "fractions", "pathlib", "re", "uuid")
_NAMED = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
_STARTED = time.time()
_PER_RUN = re.compile(r"(?<=at )0x[0-9a-f]+|(?<=id=')\d+|pytest-\d+|(?<=/tmp)\w{8}\b")
_TODAY = re.compile(time.strftime("%Y-%m-%d") + r"[T ]\d\d:\d\d[\d:.]*")
NOW = "<now>"


def steady(text: str) -> str:
    """The text without addresses, temporary folders and the time of day."""
    return _TODAY.sub(NOW, _PER_RUN.sub("...", text))


def is_array(value: Any) -> bool:
    return any(kind.__name__ in ("Tensor", "ndarray") for kind in type(value).__mro__)


def is_mock(value: Any) -> bool:
    return any(kind.__name__ == "NonCallableMock" for kind in type(value).__mro__)


def attributes(value: Any) -> dict[str, Any]:
    """Read without running a property or `__getattr__`."""
    try:
        found = dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, types.MemberDescriptorType):
                try:
                    found[name] = slot.__get__(value)
                except AttributeError:
                    continue
    return found


class Fingerprint:
    """`parts` maps a path such as `request.tokens[0]` to a text, or to numbers and a tolerance."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.parts: dict[str, Any] = {}
        self.unread: list[str] = []
        """The paths of what is too large, or cannot be looked into."""
        self.is_cut = False
        self.shared: list[Any] = []
        """What a copy must not duplicate: locks, files, mocks, sentinels."""
        self._seen: set[int] = set()
        # Breadth first, so that one large value does not crowd out the others.
        self._waiting = deque((path, value, 0) for path, value in values.items())
        while self._waiting:
            path, value, depth = self._waiting.popleft()
            if len(self.parts) >= _MOST_PARTS or depth > _MOST_DEPTH:
                self.unread.append(path)
                self.is_cut = True
            else:
                self.parts[path] = self._describe(path, value, depth)

    def _describe(self, path: str, value: Any, depth: int) -> Any:
        kind = type(value)
        if is_array(value) or (kind.__module__ == "numpy" and hasattr(value, "reshape")):
            return _array(value)
        if (text := _scalar(value)) is not None:
            return text
        if issubclass(kind, (set, frozenset)):
            return _short(f"{kind.__name__}{sorted(map(_text, value))}")
        if is_mock(value):
            self.shared.append(value)
            return _short(steady(f"mock {value.mock_calls}"))
        if not issubclass(kind, tuple) and id(value) in self._seen:
            return kind.__name__
        self._seen.add(id(value))
        summary, children = self._open(path, value)
        self._waiting.extend((path + step, child, depth + 1) for step, child in children)
        return summary

    def _open(self, path: str, value: Any) -> tuple[str, Iterable[tuple[str, Any]]]:
        kind, name = type(value), type(value).__name__
        if issubclass(kind, dict):
            keys = [_text(key) for key in dict.keys(value)]
            steps = (f"[{key}]" for key in keys)
            return _short(f"{name} with keys [{', '.join(sorted(keys))}]"), zip(
                steps, dict.values(value)
            )
        if issubclass(kind, (list, tuple, deque)):
            return f"{name} of {len(value)}", ((f"[{n}]", item) for n, item in enumerate(value))
        if name in ("StringIO", "BytesIO") and not value.closed:
            return name, [(".getvalue()", value.getvalue()), (".tell()", value.tell())]
        if issubclass(kind, BaseException):
            return name, [(".args", value.args)]
        is_python = "__dict__" in dir(kind) or hasattr(kind, "__slots__")
        is_machinery = kind.__module__.lstrip("_").startswith(("thread", "logging", "io", "pytest"))
        if issubclass(kind, _NAMED) or is_machinery or not (is_python or attributes(value)):
            self.shared.append(value)
            if not issubclass(kind, type):
                self.unread.append(path)
            return getattr(value, "__name__", name) if issubclass(kind, _NAMED) else name, ()
        return name, sorted((f".{key}", item) for key, item in attributes(value).items())


def _scalar(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, enum.Enum):
        return f"{kind.__name__}.{value.name or value.value}"
    if kind in (int, float) and abs(value) < 1e10 and abs(value - _STARTED) < 600:
        return NOW
    if issubclass(kind, datetime.datetime):
        return steady(value.isoformat())
    if kind is float and value - value == 0:
        return {"of": "float", "numbers": [value], "tolerance": _TOLERANCES["float64"]}
    if value is None or issubclass(kind, (int, float, complex, str, bytes, bytearray, range)):
        return _short(steady(repr(value)))
    is_library_value = kind.__module__.partition(".")[0] in _PRINTABLE
    if is_library_value or any(base.__name__ in ("dtype", "device") for base in kind.__mro__):
        return _short(steady(repr(value)))
    return None


def _text(value: Any) -> str:
    return str(_scalar(value) or Fingerprint({"": value}).parts)


def _short(text: str) -> str:
    if len(text) <= 120:
        return text
    return f"{text[:100]}... {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"


def _array(value: Any) -> Any:
    of = f"{value.dtype} of shape {tuple(value.shape)}"
    if getattr(value, "is_meta", False):
        return f"{of} with no data"
    tolerance = _TOLERANCES.get(str(value.dtype).rpartition(".")[2])
    flat = value.detach().reshape(-1) if hasattr(value, "detach") else value.reshape(-1)
    if tolerance is None:
        return _short(f"{flat.tolist()} as {of}")
    numbers = flat[:: len(flat) // _MOST_NUMBERS + 1].tolist()
    if len(numbers) < len(flat):
        # The sample would miss a change of a few items, which these sums do not.
        library = sys.modules["torch" if hasattr(flat, "detach") else "numpy"]
        wide = flat.double() if hasattr(flat, "detach") else flat.astype("float64")
        finite = library.isfinite(wide)
        sizes = abs(wide[finite])
        numbers += [float(x) for x in (finite.sum(), sizes.sum(), sizes.cumsum(0).sum())]
    listed = [number if number - number == 0 else repr(number) for number in numbers]
    return {"of": of, "numbers": listed, "tolerance": tolerance}
