"""A missing guard or `return`, and zero or empty mistaken for `None`."""

import ast
import re
from collections.abc import Iterator

from fixers.small_bug.repairs.site import Repair, Site
from fixers.syntax.calls import parameters
from fixers.syntax.classes import statements
from fixers.syntax.names import Function, dotted, is_generator, last_name
from fixers.syntax.parentheses import operand

_MISTAKEN = "zero or empty mistaken for `None`"
_EMPTY = re.compile(r"^(ZeroDivisionError|IndexError|StopIteration)|empty")


def truthiness(site: Site) -> Iterator[Repair]:
    for node in site.nodes():
        match node:
            case ast.BoolOp(ast.Or(), [first, default]) if dotted(first) and not site.is_condition(
                node
            ):
                value = site.file.code(first)
                text = f"{operand(site.file, default)} if {value} is None else {value}"
                yield Repair(_MISTAKEN, site.rewrite(node, text))
            case ast.UnaryOp(ast.Not(), negated) if dotted(negated):
                yield Repair(_MISTAKEN, site.rewrite(node, f"{dotted(negated)} is None"))
            case ast.Name() | ast.Attribute() if dotted(node) and site.is_condition(node):
                yield Repair(_MISTAKEN, site.rewrite(node, f"{dotted(node)} is not None"))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]) if (
                site.is_condition(node)
            ):
                text = "not " * isinstance(test, ast.Is) + operand(site.file, left)
                yield Repair("no guard against an empty value", site.rewrite(node, text), 0.4)


def guards(site: Site) -> Iterator[Repair]:
    """Guards for a variable that was `None`, or empty, where the error was raised."""
    names = {node.id: node for node in site.nodes() if isinstance(node, ast.Name)}
    frame = site.suspect.frame
    for name, node in names.items() if frame and site.error else ():
        text = frame.locals[name].text if frame and name in frame.locals else ""
        if text == "None" and "None" in site.error:
            yield from _guarded(site, node, f"{name} is not None", f"{name} is None", "`None`")
        elif text in ("[]", "()", "{}", "''", "set()", "0") and _EMPTY.search(site.error):
            yield from _guarded(site, node, name, f"not {name}", "an empty value")


def missing_returns(site: Site) -> Iterator[Repair]:
    statement, function = site.statement, site.file.function_at(site.statement.lineno)
    if function is None or function.name == "__init__":
        return
    block = next(
        b
        for _, b in ast.iter_fields(site.file.parents[statement])
        if isinstance(b, list) and statement in b
    )
    if (
        isinstance(statement, ast.Expr)
        and block[-1] is statement
        and not isinstance(statement.value, ast.Yield | ast.YieldFrom)
    ):
        start = site.file.span(statement)[0]
        yield Repair("no `return`", (site.file.edit(start, start, "return "),))
    last = function.body[-1]
    if statement is last and not isinstance(last, ast.Return | ast.Raise | ast.Expr):
        end = last.end_lineno or last.lineno
        for name in _results(function):
            text = f"{site.file.indent(last.lineno)}return {name}\n"
            yield Repair(
                "no `return` after it", (site.file.replace_lines(end + 1, end, text),), 0.6
            )


def _guarded(site: Site, node: ast.Name, holds: str, fails: str, what: str) -> Iterator[Repair]:
    file, statement, fault = site.file, site.statement, f"no guard against {what}"
    parent = file.parents[node]
    around = (n for n in (node, *file.ancestors(node)) if isinstance(n, ast.expr))
    if condition := next((n for n in around if site.is_condition(n)), None):
        clause = file.code(condition)
        yield Repair(fault, site.rewrite(condition, f"{holds} and {clause}"), 3, True)
        yield Repair(fault, site.rewrite(condition, f"{fails} or {clause}"), 3, True)
    elif isinstance(parent, ast.For | ast.comprehension) and parent.iter is node:
        yield Repair(fault, site.rewrite(node, f"{node.id} or ()"), 3, True)
    elif (function := file.function_at(statement.lineno)) and node.id in parameters(function):
        indent = file.indent(statement.lineno)
        step = file.indent(function.body[0].lineno)[len(file.indent(function.lineno)) :]
        for value in ("None", "0") if what == "`None`" else ("None", "0", node.id):
            text = f"{indent}if {fails}:\n{indent}{step}return {value}\n"
            yield Repair(
                fault, (file.replace_lines(statement.lineno, statement.lineno - 1, text),), 2
            )


def _results(function: Function) -> list[str]:
    """The variables that a function's own statements build, the latest first."""
    targets = (s.targets[0] for s in statements(function) if isinstance(s, ast.Assign))
    names = [last_name(target) or "" for target in targets if isinstance(target, ast.Name)]
    return [] if is_generator(function) else list(dict.fromkeys(reversed(names)))[:3]
