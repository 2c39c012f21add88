"""Pairs the old and the new syntax tree of a file, down to the smallest parts that differ."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from fixers.syntax.names import dotted
from workers.verify.diff import FileDiff


class Difference(NamedTuple):
    """A node that was replaced, renamed, added or removed.

    The parts of a renamed node are compared too, and may be differences of their own.
    """

    file: FileDiff
    old: ast.AST | None
    new: ast.AST | None
    old_parent: ast.AST
    new_parent: ast.AST


@lru_cache(maxsize=8)
def differences(file: FileDiff) -> list[Difference]:
    """The smallest nodes that differ. Imports, docstrings, comments and layout do not count."""
    old, new = file.old.tree, file.new.tree
    return list(_between(file, old, new)) if old and new else []


def is_import(node: ast.AST) -> bool:
    """An import, or one with another to fall back on."""
    if isinstance(node, ast.Try) and not (node.orelse or node.finalbody):
        fallbacks = (statement for handler in node.handlers for statement in handler.body)
        return all(map(is_import, (*node.body, *fallbacks)))
    return isinstance(node, ast.Import | ast.ImportFrom)


def _between(file: FileDiff, old: ast.AST, new: ast.AST) -> Iterator[Difference]:
    # On Python 3.11 a generic function has a class of its own, with one more field.
    for field in dict.fromkeys((*old._fields, *new._fields)):
        was, now = (_nodes(getattr(node, field, None)) for node in (old, new))
        for one, other in _paired(file, was, now):
            is_name = dotted(one) and dotted(other)
            if not (one and other) or type(one).__name__ != type(other).__name__ or is_name:
                yield Difference(file, one, other, old, new)
                continue
            if _own_fields(one) != _own_fields(other):
                yield Difference(file, one, other, old, new)
            yield from _between(file, one, other)


def _paired(
    file: FileDiff, old: Sequence[ast.AST], new: Sequence[ast.AST]
) -> Iterator[tuple[ast.AST | None, ast.AST | None]]:
    # Statements are compared by their text first, which spares a dump of the whole file.
    keys = [
        [side.code(n) + _decorators(n) if isinstance(n, ast.stmt) else ast.dump(n) for n in nodes]
        for side, nodes in ((file.old, old), (file.new, new))
    ]
    for tag, a, b, c, d in SequenceMatcher(None, keys[0], keys[1], False).get_opcodes():
        if tag == "replace" and b - a == d - c:
            yield from zip(old[a:b], new[c:d], strict=True)
        elif tag != "equal":
            added = list(new[c:d])
            for node in old[a:b]:
                alike = (one for one in added if _outline(one) == _outline(node))
                if partner := next(alike, None):
                    yield from ((None, one) for one in added[: added.index(partner)])
                    del added[: added.index(partner) + 1]
                yield node, partner
            yield from ((None, one) for one in added)


def _outline(node: ast.AST) -> object:
    return type(node), _own_fields(node), [ast.dump(n) for n in getattr(node, "targets", ())]


def _decorators(node: ast.stmt) -> str:
    return "".join(map(ast.dump, getattr(node, "decorator_list", ())))


def _nodes(value: object) -> list[ast.AST]:
    items = value if isinstance(value, list) else [value]
    return [n for n in items if isinstance(n, ast.AST) and not (is_import(n) or _is_docstring(n))]


def _own_fields(node: ast.AST) -> list[str]:
    values = (v for _, one in ast.iter_fields(node) for v in (one if type(one) is list else [one]))
    is_constant = isinstance(node, ast.Constant)
    return [repr(v) for v in values if is_constant or not (v is None or isinstance(v, ast.AST))]


def _is_docstring(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant(str(text))):
            return ">>>" not in text
    return False
