"""Widens a bound to include its edge, as from `<` to `<=`."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.widenings.changed_checks import changed_checks
from fixers.analysis.widenings.compare import compare
from fixers.analysis.widenings.origin import rejects_tests_own_input
from fixers.assertion.clauses import Clause, edges
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import at_edge, single
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.syntax.calls import argument, positional
from fixers.syntax.classes import statements
from fixers.syntax.declining import Decline
from fixers.syntax.names import dotted, last_name
from fixers.wording import listed

_INCLUDING: dict[type, str] = {ast.Lt: "<=", ast.Gt: ">="}
_EXCLUDING: dict[type, str] = {ast.LtE: "<", ast.GtE: ">"}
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
        edit, place = file.edit(*written.span(1), operators[type(op)]), context.check.place
        if not rejects_tests_own_input(context.check, context.failure, context.source):
            raise Decline(
                f"The bound at {place} rejects a value that product code worked out, which is as "
                "likely to be off by one as the bound is."
            )
        if _would_admit_all(context, edit):
            raise Decline(f"With its edge included, the bound at {place} would be always true.")
        if len(guarded := _guarded_by_helper(context, (left, right))) > 1:
            raise Decline(
                f"The bound at {context.check.place} serves {listed(guarded)} alike: with its edge "
                "included, each of them could take that value."
            )
        yield Option(
            clause,
            (edit,),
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
    return sorted({last_name(value) or unparse(value) for value in passed if value})


def _would_admit_all(context: CheckContext, edit: Edit) -> bool:
    before, edits = context.source, [edit]
    checks = changed_checks(before, before.after(edits), [edit.path], [context.check])
    return any(
        {value.part for value in one.failing}.isdisjoint(value.part for value in one.still_rejects)
        for one in compare(checks, edits, context.lab)
        if one.failing
    )
