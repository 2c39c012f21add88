"""A boundary on the wrong side, or a wrong operator."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from fixers.small_bug.repairs.site import Repair, Site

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
    "|": ["&"],
    "&": ["|"],
    "<<": [">>"],
    ">>": ["<<"],
    "+=": ["-=", "="],
    "-=": ["+="],
}
_OPERATOR = re.compile(r"(is not|not in|[a-z]+|[-+*/<>=!|&%]+)")


def operators(site: Site) -> Iterator[Repair]:
    for left, right in _operands(site):
        start, end = site.file.span(left)[1], site.file.span(right)[0]
        found = _OPERATOR.search(site.file.text, start, end)
        if found is None or "#" in site.file.text[start:end]:
            continue
        if edge := _BOUNDARIES.get(found[0]):
            yield Repair("its boundary on the wrong side", (site.file.edit(*found.span(), edge),))
        for at, other in enumerate(_OTHERS.get(found[0], ())):
            yield Repair(
                "a wrong operator", (site.file.edit(*found.span(), other),), 0.9 / (1 + at)
            )


def negations(site: Site) -> Iterator[Repair]:
    for node in site.nodes():
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yield Repair(
                "an inverted condition", site.rewrite(node, site.file.code(node.operand)), 0.7
            )
        # A comparison is inverted through its operator.
        elif isinstance(node, ast.Name | ast.Attribute | ast.Call) and site.is_condition(node):
            yield Repair(
                "an inverted condition", site.rewrite(node, f"not {site.file.code(node)}"), 0.7
            )


def _operands(site: Site) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(site.statement, ast.AugAssign):
        yield site.statement.target, site.statement.value
    for node in site.nodes():
        if isinstance(node, ast.BinOp):
            yield node.left, node.right
        elif isinstance(node, ast.Compare | ast.BoolOp):
            parts = node.values if isinstance(node, ast.BoolOp) else [node.left, *node.comparators]
            yield from pairwise(parts)
