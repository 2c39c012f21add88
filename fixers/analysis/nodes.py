"""Questions about a piece of a syntax tree that the fixers and provers ask often."""

import ast
from typing import TypeVar

from fixers.syntax.names import dotted

Node = TypeVar("Node", bound=ast.AST)


def nodes_in(root: ast.AST | None, *kinds: type[Node]) -> list[Node]:
    """The nodes of these kinds, in the order of `ast.walk`."""
    return [node for node in ast.walk(root) if isinstance(node, kinds)] if root else []


def contains(root: ast.AST, *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for node in ast.walk(root))


def stores_in(root: ast.AST, kind: type[Node]) -> list[Node]:
    """The names, attributes or subscripts that are assigned to."""
    return [n for n in nodes_in(root, kind) if isinstance(getattr(n, "ctx", None), ast.Store)]


def variable_names(*roots: ast.AST) -> set[str]:
    return {name.id for root in roots for name in nodes_in(root, ast.Name)}


def strings_in(root: ast.AST | None) -> list[str]:
    return [node.value for node in nodes_in(root, ast.Constant) if isinstance(node.value, str)]


def returns_value(function: ast.AST | None) -> bool:
    return any(node.value for node in nodes_in(function, ast.Return))


def is_pure(node: ast.expr) -> bool:
    """Whether an expression may be written twice, or left out: it calls and binds nothing."""
    return not contains(node, ast.Call, ast.NamedExpr, ast.Await, ast.Yield)


def is_inert(value: ast.expr) -> bool:
    """Whether dropping the expression can change nothing but an error that it might raise."""
    reading = all(
        dotted(c.func) in ("len", "type", "str", "repr")
        or (
            isinstance(c.func, ast.Attribute)
            and c.func.attr in ("size", "format", "join")
            and (
                isinstance(c.func.value, ast.Constant)
                or all(isinstance(a, ast.Constant) for a in c.args)
            )
        )
        for c in nodes_in(value, ast.Call)
    )
    return reading and not contains(value, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)


def block_of(parent: ast.AST, statement: ast.AST) -> list[ast.stmt]:
    """The `body`, `orelse` or `finalbody` of `parent` that holds `statement`."""
    blocks = (getattr(parent, field, []) for field in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if statement in block)
