"""Reads a failed assertion as a number and its limit, both as expressions to evaluate there."""

import ast
from typing import NamedTuple

from fixers.syntax.names import dotted, last_name

_ORDERS = {
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
}
# Each function's own default tolerances: (absolute, relative). torch's are those of float32.
_CLOSENESS = {
    "assert_close": (1e-5, 1.3e-6),
    "allclose": (1e-8, 1e-5),
    "assert_allclose": (0.0, 1e-7),
    "isclose": (0.0, 1e-9),
    "approx": (1e-12, 1e-6),
}
_ABSOLUTE, _RELATIVE = ("atol", "abs_tol", "abs"), ("rtol", "rel_tol", "rel")


class Limit(NamedTuple):
    label: str
    expression: str
    """Gives `(value, limit)`. It may call `_distance(actual, expected, atol, rtol)`."""
    is_ceiling: bool


def limit_in(statement: ast.stmt) -> Limit | None:
    match statement:
        case ast.Assert(test=ast.Compare(left, [operator], [right])):
            if isinstance(right, ast.Call) and last_name(right) == "approx" and right.args:
                return _closeness(right, left, right.args[0])
            return _order(left, type(operator), right)
        case ast.Assert(test=ast.Call() as call) | ast.Expr(value=ast.Call() as call):
            return _of_call(call)
    return None


def _of_call(call: ast.Call) -> Limit | None:
    name = last_name(call) or ""
    if name == "assertTrue" and call.args:
        return limit_in(ast.Assert(call.args[0]))
    if len(call.args) < 2:
        return None
    first, second = call.args[:2]
    if name in _ORDERS:
        return _order(first, _ORDERS[name], second)
    if name == "assertAlmostEqual":
        given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        places = ast.unparse(call.args[2]) if call.args[2:] else given.get("places", 7)
        return _distance(first, second, given.get("delta", f"0.5 * 10 ** -({places})"), 0)
    return _closeness(call, first, second) if name in _CLOSENESS else None


def _order(left: ast.expr, operator: type[ast.cmpop], right: ast.expr) -> Limit | None:
    if operator not in _ORDERS.values():
        return None
    is_ceiling = operator in (ast.Lt, ast.LtE)
    if isinstance(left, ast.Constant) or (dotted(left) or "").isupper():
        left, right, is_ceiling = right, left, not is_ceiling
    return Limit(ast.unparse(left), f"({ast.unparse(left)}), ({ast.unparse(right)})", is_ceiling)


def _closeness(call: ast.Call, actual: ast.expr, expected: ast.expr) -> Limit:
    given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    name = last_name(call) or ""
    absolute, relative = (
        next((given[word] for word in words if word in given), default)
        for words, default in zip((_ABSOLUTE, _RELATIVE), _CLOSENESS[name], strict=True)
    )
    if name == "approx" and given.keys() == {"abs"}:
        relative = 0
    return _distance(actual, expected, absolute, relative)


def _distance(actual: ast.expr, expected: ast.expr, absolute: object, relative: object) -> Limit:
    sides = f"{ast.unparse(actual)}, {ast.unparse(expected)}"
    label = f"the worst difference between {ast.unparse(actual)} and {ast.unparse(expected)}"
    return Limit(label, f"_distance({sides}, {absolute}, {relative})", True)
