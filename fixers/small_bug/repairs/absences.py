"""A missing guard or `return`, and zero or empty mistaken for `None`."""

import ast
import re
from collections.abc import Iterator

from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.calls import parameters
from fixers.syntax.classes import statements
from fixers.syntax.names import Function, dotted, is_generator
from fixers.syntax.parentheses import operand

_MISTAKEN = "zero or empty mistaken for `None`"
_EMPTY = re.compile(r"^(ZeroDivisionError|IndexError|StopIteration)|empty")


def truthiness(suspect: SuspectStatement) -> Iterator[Repair]:
    for node in suspect.nodes():
        is_test = suspect.is_condition(node)
        match node:
            case ast.BoolOp(ast.Or(), [first, default]) if dotted(first) and not is_test:
                value = suspect.file.code(first)
                text = f"{operand(suspect.file, default)} if {value} is None else {value}"
                yield suspect.rewrite(_MISTAKEN, node, text)
            case ast.UnaryOp(ast.Not(), negated) if dotted(negated):
                yield suspect.rewrite(_MISTAKEN, node, f"{dotted(negated)} is None")
            case ast.Name() | ast.Attribute() if dotted(node) and is_test:
                yield suspect.rewrite(_MISTAKEN, node, f"{dotted(node)} is not None")
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]) if is_test:
                text = "not " * isinstance(op, ast.Is) + operand(suspect.file, left)
                yield suspect.rewrite("no guard against an empty value", node, text, 0.4)


def guards(suspect: SuspectStatement) -> Iterator[Repair]:
    """Guards for a variable that was `None`, or empty, where the error was raised."""
    names = {node.id: node for node in suspect.nodes() if isinstance(node, ast.Name)}
    frame = suspect.frame
    for name, node in names.items() if frame and suspect.error else ():
        text = frame.locals[name].text if frame and name in frame.locals else ""
        if text == "None" and "None" in suspect.error:
            yield from _guarded(suspect, node, f"{name} is not None", f"{name} is None", "`None`")
        elif text in ("[]", "()", "{}", "''", "set()", "0") and _EMPTY.search(suspect.error):
            yield from _guarded(suspect, node, name, f"not {name}", "an empty value")


def missing_returns(suspect: SuspectStatement) -> Iterator[Repair]:
    statement, function = suspect.statement, suspect.function
    if function is None or function.name == "__init__":
        return
    fields = (value for _, value in ast.iter_fields(suspect.file.parents[statement]))
    ends_block = any(isinstance(block, list) and block[-1:] == [statement] for block in fields)
    value = statement.value if isinstance(statement, ast.Expr) else None
    if ends_block and value and not isinstance(value, ast.Yield | ast.YieldFrom):
        start = suspect.file.span(statement)[0]
        yield Repair(suspect, "no `return`", (suspect.file.edit(start, start, "return "),))
    last = function.body[-1]
    if statement is last and not isinstance(last, ast.Return | ast.Raise | ast.Expr):
        end = last.end_lineno or last.lineno
        for name in _results(function):
            text = f"{suspect.file.indent(last.lineno)}return {name}\n"
            edit = suspect.file.replace_lines(end + 1, end, text)
            yield Repair(suspect, "no `return` after it", (edit,), 0.6)


def _guarded(
    suspect: SuspectStatement, node: ast.Name, holds: str, fails: str, what: str
) -> Iterator[Repair]:
    file, statement, fault = suspect.file, suspect.statement, f"no guard against {what}"
    parent = file.parents[node]
    around = (n for n in (node, *file.ancestors(node)) if isinstance(n, ast.expr))
    if condition := next((n for n in around if suspect.is_condition(n)), None):
        clause = file.code(condition)
        yield suspect.rewrite(fault, condition, f"{holds} and {clause}", 3, True)
        yield suspect.rewrite(fault, condition, f"{fails} or {clause}", 3, True)
    elif isinstance(parent, ast.For | ast.comprehension) and parent.iter is node:
        yield suspect.rewrite(fault, node, f"{node.id} or ()", 3, True)
    elif (function := suspect.function) and node.id in parameters(function):
        indent = file.indent(statement.lineno)
        step = file.indent(function.body[0].lineno)[len(file.indent(function.lineno)) :]
        for value in ("None", "0") if what == "`None`" else ("None", "0", node.id):
            text = f"{indent}if {fails}:\n{indent}{step}return {value}\n"
            edit = file.replace_lines(statement.lineno, statement.lineno - 1, text)
            yield Repair(suspect, fault, (edit,), 2)


def _results(function: Function) -> list[str]:
    """The variables that a function's own statements build, the latest first."""
    targets = (s.targets[0] for s in statements(function) if isinstance(s, ast.Assign))
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return [] if is_generator(function) else list(dict.fromkeys(reversed(names)))[:3]
