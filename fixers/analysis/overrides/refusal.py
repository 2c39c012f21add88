"""Reads from a failure which subclass a base class refused, and the names that its check uses."""

import ast
import re
from dataclasses import dataclass

from fixers.parsing import unparse
from fixers.problem import Failure, Frame, Raised
from fixers.source import Source
from fixers.syntax.classes import (
    Class,
    ancestry,
    class_around,
    class_of,
    classes_in,
    classes_named,
    member,
    self_uses,
)
from fixers.syntax.names import Definition, first_line, resolve
from fixers.syntax.words import names_in

_ABSTRACT = re.compile(r"Can't instantiate abstract class (\w+) .*abstract methods? (.+)")
_LOOKS_AT_A_CLASS = {"__class__", "__dict__", "__func__", "__mro__", "cls", "type", "vars"}
_GUARD_DEPTH = 4


@dataclass(frozen=True)
class Refusal:
    offenders: list[Class]
    """The classes that the error may be about, likeliest first."""
    said: set[str]
    """The names in the message."""
    held: set[str]
    """The strings in the guard's local variables."""
    written: set[str]
    """The names in the guard's code, and in the constants that it reads."""
    guards: list[Class]
    """The classes that hold the guard's code."""
    at_definition: bool = False
    unimplemented: frozenset[str] = frozenset()
    """Abstract methods that Python, or their own stub, reports as missing."""


def read_refusal(failure: Failure, source: Source) -> Refusal | None:
    found = (_read(raised, source) for raised in (*failure.chain[::-1], *failure.swallowed[-3:]))
    return next(filter(None, found), None)


def _read(raised: Raised, source: Source) -> Refusal | None:
    if abstract := _ABSTRACT.search(raised.message):
        missing = frozenset(names_in(abstract[2]))
        return Refusal(classes_named(source, abstract[1]), set(), set(), set(), [], False, missing)
    frames = [frame for frame in raised.frames[::-1] if frame.path in source][:_GUARD_DEPTH]
    if not frames:
        return None
    defined = [_class_defined_at(frame, source) for frame in frames]
    depth = next((depth for depth, cls in enumerate(defined) if cls), None)
    frames = frames[:depth]
    stopped = frames and source[frames[0].path].statement_at(frames[0].line)
    if depth is None and not (isinstance(stopped, ast.Raise | ast.Assert) or _warns(raised)):
        return None
    if depth is None:
        frames = frames[:2]
    functions = [
        Definition(source[frame.path], function)
        for frame in frames
        if (function := source[frame.path].function_at(frame.line))
    ]
    written = {name for function in functions for name in _written(function, source)}
    is_stub = raised.type == "NotImplementedError" and bool(functions)
    if depth is None and not is_stub and not written & _LOOKS_AT_A_CLASS:
        return None
    values = [value for frame in frames for value in frame.locals.values()]
    said = names_in(raised.message)
    named = (
        cls for name in sorted(said) if name[0].isupper() for cls in classes_named(source, name)
    )
    seen = [*defined, *(class_of(source, value) for value in values)]
    offenders = [cls for cls in seen if cls and len(ancestry(source, cls)) > 1] or list(named)
    return Refusal(
        offenders=list(dict.fromkeys(offenders)),
        said=said,
        held={value.text.strip("'") for value in values if value.type == "builtins.str"},
        written=written,
        guards=list(filter(None, (class_around(*function) for function in functions))),
        at_definition=depth is not None,
        unimplemented=frozenset({frames[0].function.rpartition(".")[2]} if is_stub else ()),
    )


def _warns(raised: Raised) -> bool:
    return "Warning" in raised.bases


def _class_defined_at(frame: Frame, source: Source) -> Class | None:
    """The class whose header or decorators the frame is running."""
    for cls in classes_in(source[frame.path]):
        first = first_line(cls.node)
        last = max([cls.node.lineno, *(base.lineno for base in cls.node.bases)])
        is_own_body = frame.function.rpartition(".")[2] == cls.name
        if first <= frame.line <= last and not is_own_body:
            return cls
    return None


def _written(function: Definition, source: Source) -> set[str]:
    owner = class_around(*function)
    constants = [resolve(source, function.file, node) for node in ast.walk(function.node)]
    if owner:
        constants += [member(source, owner, use.attr) for use in self_uses(function.node)]
    code = [function.node, *(found.value for found in constants if found and found.value)]
    return names_in(" ".join(map(unparse, code)))
