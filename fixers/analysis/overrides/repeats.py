"""Finds steps that a base's wrapper and an override both take: a rename would run them twice."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.parsing import unparse
from fixers.syntax.classes import self_uses
from fixers.syntax.names import Function, dotted

_VALUE = ast.Name("…")


def compounding(wrapper: Function, override: Function, hook: str) -> set[str]:
    """Steps that give another result when taken twice: counting, and arithmetic on the data."""
    counted = _steps(wrapper, ast.AugAssign) & _steps(override, ast.AugAssign)
    return counted | _shared(wrapper, override, hook, ast.BinOp)


def doubtful(wrapper: Function, override: Function, hook: str) -> set[str]:
    """Steps that may be harmless twice: calls on `self` or on the data, and contexts."""
    both = [_steps(wrapper, kind) & _steps(override, kind) for kind in (ast.Expr, ast.withitem)]
    return _shared(wrapper, override, hook, ast.Call).union(*both)


def converts(wrapper: Function, hook: str) -> bool:
    """Whether the wrapper scales the hook's argument, and its result back: a change of unit."""
    calls = _hook_calls(wrapper, hook)
    passed = _sources(wrapper, [value for call in calls for value in call.args])
    inside = {node for value in passed for node in ast.walk(value)}
    forms = [(node in inside, form) for node, _, form in _operations(wrapper, ast.BinOp)]
    back = {form for is_inside, form in forms if not is_inside}
    inverse = str.maketrans("*/", "/*")
    return any(
        is_inside and form[:3] in ("… *", "… /") and form.translate(inverse) in back
        for is_inside, form in forms
    )


def _steps(method: Function, kind: type[ast.AST]) -> set[str]:
    return {unparse(step) for step in nodes_in(method, kind) if any(self_uses(step))}


def _shared(wrapper: Function, override: Function, hook: str, kind: type[ast.AST]) -> set[str]:
    """What the wrapper does to the hook's arguments or result, and the override to its own."""
    calls = _hook_calls(wrapper, hook)
    passed = _sources(
        wrapper, [a for c in calls for a in (*c.args, *(k.value for k in c.keywords))]
    )
    results = {name for name, value in _assignments(wrapper) if value in calls}
    theirs = [found for found in _operations(wrapper, kind) if found[0] not in calls]
    before = {form for node, value, form in theirs if node in passed}
    after = {form for _, value, form in theirs if value in calls or dotted(value) in results}

    returns = (node.value for node in nodes_in(override, ast.Return))
    returned = _sources(override, [value for value in returns if value])
    given = {node.arg for node in nodes_in(override.args, ast.arg)}
    return {
        form
        for node, value, form in _operations(override, kind)
        if (form in before and dotted(value) in given) or (form in after and node in returned)
    }


def _assignments(method: Function) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.walk(method):
        match node:
            case ast.Assign([ast.Name(name)], value):
                yield name, value
            case ast.AugAssign(ast.Name(name)):
                yield name, node


def _sources(method: Function, values: list[ast.expr]) -> list[ast.AST]:
    """The values, and what is assigned to those that are variables."""
    names = set(map(dotted, values))
    return [*values, *(value for name, value in _assignments(method) if name in names)]


def _hook_calls(wrapper: Function, hook: str) -> list[ast.Call]:
    calls = nodes_in(wrapper, ast.Call)
    return [c for c in calls if isinstance(c.func, ast.Attribute) and c.func.attr == hook]


def _operations(method: Function, kind: type[ast.AST]) -> Iterator[tuple[ast.AST, ast.expr, str]]:
    """Each operation, a value that it works on, and its text with a gap for that value."""
    for node in ast.walk(method):
        match node:
            case ast.AugAssign(value, op, other) if kind is ast.BinOp:
                yield node, value, unparse(ast.BinOp(_VALUE, op, other))
            case ast.BinOp(left, op, right) if kind is ast.BinOp:
                yield node, left, unparse(ast.BinOp(_VALUE, op, right))
                is_either_way = isinstance(op, ast.Add | ast.Mult)
                sides = (_VALUE, left) if is_either_way else (left, _VALUE)
                yield node, right, unparse(ast.BinOp(sides[0], op, sides[1]))
            case ast.Call(func, [value, *rest], keywords) if kind is ast.Call:
                yield node, value, unparse(ast.Call(func, [_VALUE, *rest], keywords))
