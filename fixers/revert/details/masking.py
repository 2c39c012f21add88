"""Finds a combination that keeps the new code in name only, such as `x.upper().lower()`."""

import ast

from fixers.lab import Lab
from fixers.syntax.parentheses import parse

_PURE = (
    "abs bool bytes ceil dict float floor frozenset int len list math max min repr reversed round "
    "set sorted str sum trunc tuple"
)
_SNIPPET = r"""
import builtins, math
known = dict(vars(math), **vars(builtins), math=math)
samples = [" Ab_c, d-É 1\n", "ab", "", None, 0, 7, -7, 2.5, -1.2345, [3, 1, 3, 0], {"b": 1, "a": 2}]
def outcome(formula, sample):
    try:
        return repr(eval(formula, dict(known, x=sample)))
    except Exception:
        return None
old, combined = ([outcome(formula, sample) for sample in samples] for formula in FORMULAS)
result = any(old) and old == combined
"""


def is_masked(old: str, combined: str, lab: Lab) -> bool:
    """Whether two formulas of `x` agree on sample values. Only built-in functions are called."""
    try:
        was, now = (list(ast.walk(parse(formula))) for formula in (old, combined))
    except SyntaxError:
        return False
    names = {node.id for node in now if isinstance(node, ast.Name)}
    # The samples may never meet a value that only the new code names.
    ours, theirs = ({n.value for n in side if isinstance(n, ast.Constant)} for side in (was, now))
    if old == combined or not (names <= {"x", *_PURE.split()} and theirs <= ours):
        return False
    formulas = [f"({formula})" for formula in (old, combined)]
    return lab.evaluate(f"FORMULAS = {formulas!r}\n{_SNIPPET}").value is True
