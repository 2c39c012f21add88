"""Off by one, and an index past the end."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.calls import argument
from fixers.syntax.names import bindings, dotted, last_name, qualified
from fixers.syntax.parentheses import operand

_FAULT = "a count that is off by one"
_COUNTING_CALLS = ("range", "arange", "islice", "enumerate")
_INDEX_NAMES = ("i", "j", "n", "len", "index", "idx", "pos")
_BAD_INDEX = re.compile(r"IndexError|device-side assert|index.* out of (range|bounds)")
# Not `max_distance`: there the table may as well be one row short.
_SIZE = re.compile(r"(?!.*max)((num|n)_\w+|(\w+_)?(size|count)|len|shape|numel)")


def off_by_one(suspect: SuspectStatement) -> Iterator[Repair]:
    for node in suspect.nodes():
        parent = suspect.file.parents[node]
        if isinstance(node, ast.BinOp) and _is_step(node):
            yield suspect.rewrite(_FAULT, node, suspect.file.code(node.left))
        elif isinstance(node, ast.Constant) and type(node.value) is int:
            for number in (node.value + step for step in _steps(node, parent)):
                yield suspect.rewrite(_FAULT, node, str(number), 0.7)
        elif _is_count(node, parent):
            for step in ("+ 1", "- 1"):
                yield suspect.rewrite(_FAULT, node, f"{suspect.file.code(node)} {step}", 0.6)


def bounds_past_the_end(suspect: SuspectStatement) -> Iterator[Repair]:
    """An index was refused, and a line that ran holds a value to a size, not to the last index."""
    if not _BAD_INDEX.search(suspect.failure.headline):
        return
    for call in (node for node in suspect.nodes() if isinstance(node, ast.Call)):
        for bound in filter(None, _upper_bounds(suspect, call)):
            name = last_name(bound.value if isinstance(bound, ast.Subscript) else bound)
            if _SIZE.fullmatch((name or "").lower()):
                fault = "an upper bound that is one past the last index"
                repair = suspect.rewrite(fault, bound, f"{suspect.file.code(bound)} - 1")
                yield replace(repair, from_code=True)


def unwrapped_sums(suspect: SuspectStatement) -> Iterator[Repair]:
    """An index was refused, and a sum runs on from a term that was taken modulo a size."""
    if not (suspect.function and _BAD_INDEX.search(suspect.failure.headline)):
        return
    file, bound = suspect.file, bindings(suspect.function)
    for node in suspect.nodes():
        is_whole = not isinstance(file.parents[node], ast.BinOp | ast.Slice)
        if not (is_whole and isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)):
            continue
        for term in (node.left, node.right):
            statements = map(file.statement_of, bound.get(dotted(term) or "", ()))
            for value in (term, *(getattr(one, "value", None) for one in statements)):
                if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Mod):
                    text = f"({file.code(node)}) % {operand(file, value.right)}"
                    repair = suspect.rewrite("a sum that does not wrap around", node, text)
                    yield replace(repair, from_code=True)


def _upper_bounds(suspect: SuspectStatement, call: ast.Call) -> list[ast.expr | None]:
    first = int(bool(qualified(suspect.file, call.func)))
    match (last_name(call) or "").rstrip("_"):
        case "clamp" | "clip":
            return [argument(call, "max", first + 1)]
        case "clamp_max":
            return [argument(call, "max", first)]
        case "min" | "minimum" if len(call.args) == 2:
            return [*call.args]
    return []


def _is_step(node: ast.BinOp) -> bool:
    is_one = isinstance(node.right, ast.Constant) and node.right.value == 1
    return is_one and isinstance(node.op, ast.Add | ast.Sub)


def _steps(number: ast.Constant, parent: ast.AST) -> tuple[int, ...]:
    """What to add to a number. A step that equals another repair is left out: they would tie."""
    if isinstance(parent, ast.BinOp) and _is_step(parent) and number is parent.right:
        # `+ 0` is the same as dropping `+ 1`.
        return (1,)
    if isinstance(parent, ast.Compare):
        is_left = number is parent.left
        operator = parent.ops[0 if is_left else parent.comparators.index(number)]
        # `n < 4` is the same as `n <= 3`, which `operators` offers.
        if isinstance(operator, ast.Lt | ast.GtE):
            return (1,) if is_left else (-1,)
        if isinstance(operator, ast.LtE | ast.Gt):
            return (-1,) if is_left else (1,)
    return (-1, 1)


def _is_count(node: ast.expr, parent: ast.AST) -> bool:
    if not isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.BinOp):
        return False
    if isinstance(parent, ast.Call):
        is_argument = node in parent.args[last_name(parent) in ("islice", "enumerate") :]
        return is_argument and last_name(parent) in _COUNTING_CALLS
    if isinstance(parent, ast.Subscript):
        return node is parent.slice and (last_name(node) or "i") in _INDEX_NAMES
    return isinstance(parent, ast.Slice) or (
        last_name(node) == "len" and not isinstance(parent, ast.Compare | ast.BinOp)
    )
