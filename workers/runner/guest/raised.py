"""Describes exceptions, frames and values as JSON."""

from __future__ import annotations

import gc
import reprlib
import sys
from collections.abc import Iterable
from itertools import islice
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType, FunctionType
from typing import Any

from .record import GUEST_FOLDER, Recorder

_LONGEST_CHAIN = 12
_LONGEST_MESSAGE = 8000
_LONGEST_VALUE = 240
_MOST_LOCALS = 40
_OUTER_FRAMES, _INNER_FRAMES = 15, 45
_MACHINERY = ("/_pytest/", "/pluggy/", "<frozen importlib", "<frozen runpy", GUEST_FOLDER)

FrameAndLine = tuple[FrameType, int]


class _Summary(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = _LONGEST_VALUE
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 12
        self.maxlevel = 3

    def repr_Tensor(self, tensor: Any, level: int) -> str:
        # Reading a device's memory waits for it, and fails after a device-side assert.
        if tensor.device.type == "cpu" and tensor.numel() <= 32:
            return self.repr_instance(tensor, level)
        return f"tensor(shape={tuple(tensor.shape)}, dtype={tensor.dtype}, device={tensor.device})"

    repr_Parameter = repr_Tensor


_summary = _Summary()
_qualified_names: dict[CodeType, str] = {}


def chain(error: BaseException, recorder: Recorder) -> list[dict[str, Any]]:
    """`error` and its causes, the innermost last."""
    described, was_handled, outer = [], False, error
    for link in _links(error):
        was_handled |= link is outer.__context__ and link is not outer.__cause__
        fields = describe(link, walk_tb(link.__traceback__), recorder)
        described.append({**fields, "was_handled": was_handled})
        outer = link
    return described


def describe(
    error: BaseException, stack: Iterable[FrameAndLine], recorder: Recorder
) -> dict[str, Any]:
    shown = [place for place in stack if not _is_machinery(place[0], recorder)]
    del shown[_OUTER_FRAMES:-_INNER_FRAMES]
    frames = [frame_at(frame, line, recorder, with_locals=True) for frame, line in shown]
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and error.lineno:
        frames.append(_frame(error.filename, error.lineno, "<module>", recorder))
    return {
        "type": type(error).__name__,
        "message": message_of(error),
        "frames": frames,
        "bases": [base.__name__ for base in type(error).__mro__[1:-1]],
    }


def message_of(error: BaseException) -> str:
    try:
        text = _doctest_message(error) or str(error)
    except Exception:
        return "<unprintable>"
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]}\n...\n{text[-half:]}"


def callers(frame: FrameType) -> list[FrameAndLine]:
    """`frame` and those that led to it, outermost first."""
    return list(walk_stack(frame))[::-1]


def frame_at(
    frame: FrameType, line: int | None, recorder: Recorder, with_locals: bool = False
) -> dict[str, Any]:
    code = frame.f_code
    described = _frame(code.co_filename, line or code.co_firstlineno, code.co_name, recorder)
    if described["in_repository"] or hasattr(code, "co_qualname"):
        described["function"] = _qualified_name(code)
    if with_locals and described["in_repository"]:
        names = (name for name in list(frame.f_locals) if not str(name).startswith(("@", "__")))
        described["locals"] = {
            str(name): _value(frame.f_locals.get(name), recorder)
            for name in islice(names, _MOST_LOCALS)
        }
    return described


def _doctest_message(error: Any) -> str:
    """doctest's own message names only the file, and what an example raised is not chained."""
    first = error.failures[0] if type(error).__name__ == "MultipleDoctestFailures" else error
    if type(first).__module__ != "doctest":
        return ""
    if hasattr(first, "exc_info"):
        return f"{first.exc_info[0].__name__}: {first.exc_info[1]}"
    source = " ".join(first.example.source.split())
    return f"{source} prints something else\nExpected:\n{first.example.want}Got:\n{first.got}"


def _links(error: BaseException | None) -> list[BaseException]:
    links: list[BaseException] = []
    while error is not None and len(links) < _LONGEST_CHAIN and all(error is not e for e in links):
        links.append(error)
        if any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):
            error = getattr(error, "exceptions")[0]  # noqa: B009
        elif error.__cause__ is not None or error.__suppress_context__:
            error = error.__cause__
        else:
            error = error.__context__
    return links


def _is_machinery(frame: FrameType, recorder: Recorder) -> bool:
    filename = frame.f_code.co_filename
    return any(part in filename for part in _MACHINERY) and not recorder.relative(filename)


def _frame(filename: str, line: int, function: str, recorder: Recorder) -> dict[str, Any]:
    path = recorder.relative(filename)
    return {
        "path": path or filename,
        "line": line,
        "function": function,
        "in_repository": path is not None,
    }


def _qualified_name(code: CodeType) -> str:
    if hasattr(code, "co_qualname"):
        return str(code.co_qualname)
    if code not in _qualified_names:  # Before Python 3.11, only the function knows.
        owners = (owner for owner in gc.get_referrers(code) if isinstance(owner, FunctionType))
        _qualified_names[code] = next((owner.__qualname__ for owner in owners), code.co_name)
    return _qualified_names[code]


def _value(value: object, recorder: Recorder) -> dict[str, Any]:
    kind = type(value)
    try:
        text = _summary.repr(value)[:_LONGEST_VALUE]
    except BaseException:  # A half-built object's `repr` can raise anything.
        text = f"<{kind.__name__}>"
    module = sys.modules.get(str(kind.__module__))
    file = getattr(module, "__dict__", {}).get("__file__")
    return {
        "type": f"{kind.__module__}.{kind.__qualname__}",
        "text": text,
        "defined_in": recorder.relative(file) if isinstance(file, str) else None,
    }
