"""Widens a bound to include its edge, as from `<` to `<=`."""

import ast
import re
from collections.abc import Iterator

from fixers.assertion.clauses import Clause, ClauseGroup, clauses_of, edges, walk
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import at_edge, single
from fixers.syntax.calls import argument, positional
from fixers.syntax.classes import statements
from fixers.syntax.declining import Decline
from fixers.syntax.names import dotted, last_name
from fixers.wording import listed

_INCLUDING: dict[type, str] = {ast.Lt: "<=", ast.Gt: ">="}
_EXCLUDING: dict[type, str] = {ast.LtE: "<", ast.GtE: ">"}
_NEVER_NEGATIVE = {"abs", "count", "dim", "len", "nelement", "numel", "size"}
_OPERATOR = re.compile(r"(?:#[^\n]*|[^<>#])*([<>]=?)")


def widen(context: CheckContext, clause: Clause) -> Iterator[Option]:
    assert isinstance(clause.node, ast.Compare)
    file, truths = context.check.file, context.state.truths
    # In `a < b < c` the one false link must become true; under `not`, any link may become false.
    links = [link for link in edges(clause.node) if truths[single(*link)] != clause.wanted]
    operators = _INCLUDING if clause.wanted else _EXCLUDING
    for left, op, right in links if len(links) == 1 or not clause.wanted else ():
        edge = at_edge(left, right)
        written = _OPERATOR.match(file.text, file.span(left)[1])
        if not (truths[edge] and type(op) in operators and written):
            continue
        is_less = isinstance(op, ast.Lt | ast.LtE) == clause.wanted
        small, large = (left, right) if is_less else (right, left)
        if ast.unparse(small) == "0" and _is_never_negative(large):
            raise Decline(
                f"`{ast.unparse(large)}` is never negative: with its edge included, the bound at "
                f"{context.check.place} would be always true."
            )
        if _guards_a_gap(context, clause):
            raise Decline(
                f"The check at {context.check.place} rejects only a gap between two bounds, which "
                "one more value could close."
            )
        if len(guarded := _guarded_by_helper(context, (left, right))) > 1:
            raise Decline(
                f"The bound at {context.check.place} serves {listed(guarded)} alike: with its edge "
                "included, each of them could take that value."
            )
        yield Option(
            clause,
            (file.edit(*written.span(1), operators[type(op)]),),
            edge,
            frozenset({edge}),
            (left, right),
            still_rejects=f"`{single(small, ast.Gt(), large)}`",
        )


def _guarded_by_helper(context: CheckContext, sides: tuple[ast.expr, ast.expr]) -> list[str]:
    """If the function is only this check, the values that product code passes to be checked."""
    check, function = context.check, context.check.function
    if function is None or not all(
        node is check.statement
        or (isinstance(node, ast.Return) and (not node.value or dotted(node.value)))
        for node in statements(function)
    ):
        return []
    order = positional(check.file, function)
    name = next((name for name in map(dotted, sides) if name and name in order), None)
    passed = (
        argument(node, name, order.index(name))
        for file in context.source.mentioning(function.name)
        if name and not file.is_test
        for node in file.parents
        if isinstance(node, ast.Call) and last_name(node) == function.name
    )
    return sorted({last_name(value) or ast.unparse(value) for value in passed if value})


def _guards_a_gap(context: CheckContext, clause: Clause) -> bool:
    """Whether an alternative to the clause also compares its variable with a number."""
    groups = (
        part for part in walk(context.whole) if isinstance(part, ClauseGroup) and not part.needs_all
    )
    return any(
        _bounded(other) & _bounded(clause)
        for group in groups
        if clause in clauses_of(group)
        for part in group.parts
        if clause not in clauses_of(part)
        for other in clauses_of(part)
    )


def _bounded(clause: Clause) -> set[str]:
    """What a bound compares with numbers."""
    if clause.form != "bound" or not isinstance(clause.node, ast.Compare):
        return set()
    sides = [clause.node.left, *clause.node.comparators]
    variables = {ast.unparse(side) for side in sides if not isinstance(side, ast.Constant)}
    return variables if len(variables) == 1 else set()


def _is_never_negative(node: ast.expr) -> bool:
    if isinstance(node, ast.Subscript):
        return last_name(node.value) == "shape"
    return isinstance(node, ast.Call) and last_name(node) in _NEVER_NEGATIVE
