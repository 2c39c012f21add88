"""A boundary on the wrong side, or a wrong operator."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from fixers.parsing import unparse
from fixers.small_bug.statement import Repair, SuspectStatement

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OTHERS = {
    "<": [">", ">="],
    "<=": [">=", ">"],
    ">": ["<", "<="],
    ">=": ["<=", "<"],
    "==": ["!="],
    "!=": ["=="],
    "is": ["is not"],
    "is not": ["is"],
    "in": ["not in"],
    "not in": ["in"],
    "and": ["or"],
    "or": ["and"],
    "+": ["-"],
    "-": ["+"],
    "*": ["/", "//", "+"],
    "/": ["//", "*"],
    "//": ["/", "*", "%"],
    "%": ["//"],
    "|": ["&"],
    "&": ["|"],
    "<<": [">>"],
    ">>": ["<<"],
    "+=": ["-=", "="],
    "-=": ["+="],
}
_INVERTED = "an inverted condition"
_OPERATOR = re.compile(r"(is not|not in|[a-z]+|[-+*/<>=!|&%]+)")


def operators(suspect: SuspectStatement) -> Iterator[Repair]:
    for left, right in _operands(suspect):
        start, end = suspect.file.span(left)[1], suspect.file.span(right)[0]
        found = _OPERATOR.search(suspect.file.text, start, end)
        if found is None or "#" in suspect.file.text[start:end]:
            continue
        if edge := _BOUNDARIES.get(found[0]):
            edit = suspect.file.edit(*found.span(), edge)
            yield Repair(suspect, "its boundary on the wrong side", (edit,))
        for at, other in enumerate(_OTHERS.get(found[0], ())):
            edit = suspect.file.edit(*found.span(), other)
            halves = tuple(_one_side_only(suspect, left, right))
            yield Repair(suspect, "a wrong operator", (edit,), 0.9 / (1 + at), halves=halves)


def _one_side_only(suspect: SuspectStatement, left: ast.expr, right: ast.expr) -> Iterator[Repair]:
    """Between `a and b` and `a or b` lie `a` and `b`."""
    whole = suspect.file.parents[left]
    if isinstance(whole, ast.BoolOp) and whole.values == [left, right]:
        for side in whole.values:
            yield suspect.rewrite("a needless condition", whole, unparse(side))


def negations(suspect: SuspectStatement) -> Iterator[Repair]:
    for node in suspect.nodes():
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yield suspect.rewrite(_INVERTED, node, suspect.file.code(node.operand), 0.7)
        # A comparison is inverted through its operator.
        elif isinstance(node, ast.Name | ast.Attribute | ast.Call) and suspect.is_condition(node):
            yield suspect.rewrite(_INVERTED, node, f"not {suspect.file.code(node)}", 0.7)


def _operands(suspect: SuspectStatement) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(suspect.statement, ast.AugAssign):
        yield suspect.statement.target, suspect.statement.value
    for node in suspect.nodes():
        if isinstance(node, ast.BinOp):
            yield node.left, node.right
        elif isinstance(node, ast.Compare | ast.BoolOp):
            parts = node.values if isinstance(node, ast.BoolOp) else [node.left, *node.comparators]
            yield from pairwise(parts)
