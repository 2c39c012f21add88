"""What a test gives to the product, as opposed to what it expects of it."""

import ast
import re
from collections.abc import Iterable, Iterator

from fixers.expectation.origins import Origins, Written
from fixers.syntax.names import Function, last_name, own_nodes

_ONLY_REPORTS = re.compile(r"assert.*|subTest|test|print|raises|warns|debug|info|skip|xfail")


def feeding(origins: Origins, starts: Iterable[Written]) -> set[Written]:
    """Every expression among the tests that the values of `starts` may depend on."""
    found: set[Written] = set()
    pending = list(starts)
    while pending:
        start = pending.pop()
        if start in found:
            continue
        found.add(start)
        ends = origins.of(start)
        if ends != [start]:
            pending += ends
            # `case["input"]` reads one cell, and not its whole row.
            pending += [start.at(start.node.slice)] if isinstance(start.node, ast.Subscript) else []
            continue
        pending += map(start.at, ast.iter_child_nodes(start.node))
        if isinstance(start.node, ast.Name) and (helper := origins.definition(start)):
            pending += [helper] if isinstance(helper.node, Function) else []
    return found


def set_up(origins: Origins) -> Iterator[Written]:
    """The code before the failure that may act on the product through a side effect."""
    for frame in origins.mismatch.stack:
        if frame.path not in origins.source:
            continue
        file = origins.source[frame.path]
        function = file.function_at(frame.line)
        for node in own_nodes(function) if function else ():
            if isinstance(node, ast.stmt) and (node.end_lineno or 0) < frame.line:
                yield from (Written(file, part) for part in _effects(node))
                if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
                    # A call may change a container or an object that it is given.
                    given = feeding(origins, [Written(file, node.value)])
                    yield from (one for one in given if _is_shared(one, node))
            elif isinstance(node, ast.With) and node.lineno <= frame.line:
                calls = (item.context_expr for item in node.items if not item.optional_vars)
                yield from (Written(file, call) for call in calls if not _only_reports(call))


def _is_shared(one: Written, statement: ast.stmt) -> bool:
    is_mutable = isinstance(one.node, ast.List | ast.Dict | ast.Set | ast.Call)
    return is_mutable and statement not in one.file.ancestors(one.node)


def _effects(statement: ast.stmt) -> list[ast.AST]:
    match statement:
        case ast.Expr(value) if not _only_reports(value):
            return [value]
        case ast.Assign([ast.Attribute() | ast.Subscript()], value):
            return [value]
        case ast.FunctionDef(body=body) | ast.AsyncFunctionDef(body=body):
            return [part for inner in body for part in _effects(inner)]
    return []


def _only_reports(call: ast.expr) -> bool:
    return bool(_ONLY_REPORTS.fullmatch(last_name(call) or ""))
