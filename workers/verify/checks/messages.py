"""Finds checks whose condition has changed, while their message still tells of the old one."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.checks import Guard, checks_in
from fixers.analysis.mentions import mentions, spoken
from fixers.source import SourceFile
from fixers.syntax.history import scope_path
from fixers.syntax.words import words
from fixers.wording import listed, quoted
from workers.verify.context import StaticContext
from workers.verify.evidence import Finding

_TELLS_OF_A_BOUND = re.compile(
    r"[<>]|\b(?:positive|negative|than|at (?:most|least)|below|above|exceeds?|up to)\b", re.I
)
_BOUNDS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class StaleMessage(NamedTuple):
    path: str
    line: int
    message: str
    why: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def check(context: StaticContext) -> Iterator[Finding]:
    for file in context.diff.parsed:
        for stale in stale_messages(file.old, file.new):
            text = f"The message {quoted(stale.message)} may be stale: {stale.why}."
            yield Finding(
                check="stale-message", level="doubt", path=file.path, line=stale.line, text=text
            )


def stale_messages(old: SourceFile, new: SourceFile) -> Iterator[StaleMessage]:
    before = [(_identity(guard), guard.test) for guard in checks_in(old) if guard.message]
    for guard in checks_in(new):
        identity = _identity(guard)
        alike = [test for other, test in before if other == identity]
        is_changed = alike and ast.dump(guard.test) not in map(ast.dump, alike)
        if is_changed and (why := _why_stale(guard.message, alike[0], guard.test)):
            yield StaleMessage(new.path, guard.test.lineno, guard.message, why)


def _identity(guard: Guard) -> tuple[list[str], str]:
    return scope_path(guard.file, guard.node), guard.message


def _why_stale(message: str, old: ast.expr, new: ast.expr) -> str | None:
    was, now = _values(old), _values(new)
    named = {value for value in was | now if mentions(message, value)}
    if gone := sorted(named - now):
        return f"it names {listed(gone)}, which the condition no longer does"
    # A message that speaks of a `tree` speaks of a `self_tree` too.
    covered = {new for new in now if any(set(words(name)) < set(words(new)) for name in named)}
    if named & was and (unnamed := sorted(now - was - named - covered)):
        return f"it names {listed(sorted(named))}, but not {listed(unnamed)}"
    if was == now and _bounds(old) != _bounds(new) and _TELLS_OF_A_BOUND.search(message):
        return "the comparison has changed"
    return None


def _values(condition: ast.expr) -> set[str]:
    """What a condition accepts or refuses, as prose would call it: never what it looks at."""
    values: list[ast.expr] = []
    for node in ast.walk(condition):
        match node:
            case ast.Constant(str() | int() | float()) | ast.Call(ast.Attribute(), []):
                values.append(node)
            case ast.Name(name) | ast.Attribute(_, name) if name.isupper():
                values.append(node)
            case ast.Call(ast.Name("isinstance"), [_, types]):
                values += getattr(types, "elts", [types])
            case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Tuple(items) | ast.List(items)]):
                values += items
    return set(map(spoken, values))


def _bounds(condition: ast.expr) -> list[type]:
    return [type(node) for node in ast.walk(condition) if isinstance(node, _BOUNDS)]
