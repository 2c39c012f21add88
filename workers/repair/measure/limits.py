"""Reads a failed assertion as a number and its limit, both as expressions to evaluate there."""

import ast
import re
from typing import NamedTuple

from fixers.parsing import unparse
from fixers.syntax.names import dotted, last_name

_ORDERS = {
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
}
# Each function's own default tolerances: (absolute, relative). torch's depends on the type.
_CLOSENESS = {
    "assert_close": (1e-5, None),
    "allclose": (1e-8, 1e-5),
    "assert_allclose": (0.0, 1e-7),
    "isclose": (0.0, 1e-9),
    "approx": (1e-12, 1e-6),
}
_ABSOLUTE, _RELATIVE = ("atol", "abs_tol", "abs"), ("rtol", "rel_tol", "rel")


class Limit(NamedTuple):
    label: str
    expression: str
    """Gives `(value, limit)`, or calls `_distance(actual, expected, atol, rtol)`."""
    is_ceiling: bool
    node: ast.expr
    """The limit, or the call that takes it as `keyword`."""
    keyword: str = ""
    relative_keyword: str = ""
    """Set if that must be given too, for the relative tolerance to stay."""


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
        given = {keyword.arg: unparse(keyword.value) for keyword in call.keywords}
        places = unparse(call.args[2]) if call.args[2:] else given.get("places", 7)
        delta = given.get("delta", f"0.5 * 10 ** -({places})")
        return Limit(*_distance(first, second, delta, 0), True, call, "delta")
    return _closeness(call, first, second) if name in _CLOSENESS else None


def _order(left: ast.expr, operator: type[ast.cmpop], right: ast.expr) -> Limit | None:
    if operator not in _ORDERS.values():
        return None
    is_ceiling = operator in (ast.Lt, ast.LtE)
    if isinstance(left, ast.Constant) or (dotted(left) or "").isupper():
        left, right, is_ceiling = right, left, not is_ceiling
    sides = f"({unparse(left)}), ({unparse(right)})"
    return Limit(unparse(left), sides, is_ceiling, right)


def _closeness(call: ast.Call, actual: ast.expr, expected: ast.expr) -> Limit:
    given = {keyword.arg: unparse(keyword.value) for keyword in call.keywords}
    name = last_name(call) or ""
    absolute, relative = (
        next((given[word] for word in words if word in given), default)
        for words, default in zip((_ABSOLUTE, _RELATIVE), _CLOSENESS[name], strict=True)
    )
    if name == "approx" and given.keys() == {"abs"}:
        relative = 0
    is_python = name == "isclose" and not re.match(r"np\.|numpy\.|torch\.", dotted(call.func) or "")
    own, other = "abs_tol" if is_python else "atol", "rtol" * (name == "assert_close")
    keywords = ("abs", "rel") if name == "approx" else (own, other)
    return Limit(*_distance(actual, expected, absolute, relative), True, call, *keywords)


def _distance(
    actual: ast.expr, expected: ast.expr, absolute: object, relative: object
) -> tuple[str, str]:
    sides = f"{unparse(actual)}, {unparse(expected)}"
    label = f"the worst difference between {unparse(actual)} and {unparse(expected)}"
    return label, f"_distance({sides}, {absolute}, {relative})"
