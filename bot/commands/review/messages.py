"""Finds checks whose condition has changed, while their message still tells of the old one."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.mentions import mentions, spoken
from fixers.source import SourceFile
from fixers.syntax.history import scope_path
from fixers.wording import listed

_TELLS_OF_A_BOUND = re.compile(
    r"[<>]|\b(?:positive|negative|than|at (?:most|least)|below|above|exceeds?|up to)\b", re.I
)
_BOUNDS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class StaleMessage(NamedTuple):
    place: str
    message: str
    why: str


class _Check(NamedTuple):
    scope: tuple[str, ...]
    message: str
    condition: ast.expr


def stale_messages(old: SourceFile, new: SourceFile) -> Iterator[StaleMessage]:
    before, after = list(_checks(old)), list(_checks(new))
    for check in after:
        rivals = [other.condition for other in before if other[:2] == check[:2]]
        is_changed = rivals and ast.dump(check.condition) not in map(ast.dump, rivals)
        if is_changed and (why := _why_stale(check.message, rivals[0], check.condition)):
            yield StaleMessage(f"{new.path}:{check.condition.lineno}", check.message, why)


def _checks(file: SourceFile) -> Iterator[_Check]:
    for node in file.parents:
        match node:
            case ast.Assert(test, ast.expr() as said) | ast.If(
                test, [*_, ast.Raise(ast.expr() as said)]
            ):
                parts = (part.value for part in ast.walk(said) if isinstance(part, ast.Constant))
                if message := "…".join(part for part in parts if isinstance(part, str)):
                    yield _Check(tuple(scope_path(file, node)), message, test)


def _why_stale(message: str, old: ast.expr, new: ast.expr) -> str | None:
    was, now = _values(old), _values(new)
    named = {value for value in was | now if mentions(message, value)}
    if gone := sorted(named - now):
        return f"it names {listed(gone)}, which the condition no longer does"
    if named & was and (unnamed := sorted(now - was - named)):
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
