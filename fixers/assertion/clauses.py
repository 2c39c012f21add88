"""Takes a condition apart into clauses, each of which tests one subject."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from fixers.analysis.nodes import nodes_in
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.parsing import unparse
from fixers.syntax.names import Definition, bindings_at, dotted, last_name

Form = Literal["member", "equal", "type", "predicate", "bound", "other"]
_NEGATIVE = ast.NotIn | ast.NotEq | ast.IsNot


@dataclass(frozen=True)
class Clause:
    node: ast.expr
    wanted: bool
    """The truth of `node` that lets the program go on."""
    form: Form
    subject: ast.expr | None = None
    allowed: ast.expr | None = None
    """What the subject is compared with."""

    @property
    def code(self) -> str:
        return unparse(self.node)

    @property
    def about(self) -> str:
        return unparse(self.subject) if self.subject else ""

    @property
    def denies(self) -> bool:
        """Whether it names what is refused, and not what is accepted."""
        negative = isinstance(self.node, ast.Compare) and isinstance(self.node.ops[0], _NEGATIVE)
        return self.form != "bound" and negative == self.wanted


@dataclass(frozen=True)
class ClauseGroup:
    needs_all: bool
    parts: tuple["ClauseGroup | Clause", ...]
    offender: tuple[str, str] | None = None
    """For `all(...)`: its variable, and an expression for the first item that fails."""


Part = ClauseGroup | Clause


def parse(check: FailedCheck) -> Part:
    return _part(check, check.condition, check.wanted, expand=True)


def _part(check: FailedCheck, node: ast.expr, wanted: bool, expand: bool) -> Part:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _part(check, operand, not wanted, expand)
        case ast.BoolOp(op, values):
            parts = tuple(_part(check, value, wanted, expand) for value in values)
            return ClauseGroup(isinstance(op, ast.And) == wanted, parts)
        case ast.Call(
            ast.Name(name), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]
        ) if name == ("all" if wanted else "any") and isinstance(loop.target, ast.Name):
            variable = loop.target.id
            first = f"next({variable} {unparse(loop)} if bool({unparse(item)}) != {wanted})"
            return ClauseGroup(True, (_part(check, item, wanted, expand),), (variable, first))
        case ast.Name(name) if expand:
            assigned = [Definition(check.file, b) for b in bindings_at(check.file, node, name)]
            if len(assigned) == 1 and assigned[0].value and _is_read_once(check, name):
                return _part(check, assigned[0].value, wanted, expand=False)
    return _clause(node, wanted)


def _is_read_once(check: FailedCheck, name: str) -> bool:
    return sum(node.id == name for node in nodes_in(check.function, ast.Name)) == 2


def _clause(node: ast.expr, wanted: bool) -> Clause:
    match node:
        case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
            return Clause(node, wanted, "member", left, right)
        case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()], [right]):
            if _looks_constant(left) and not _looks_constant(right):
                left, right = right, left
            return Clause(node, wanted, "equal", left, right)
        case ast.Compare():
            return Clause(node, wanted, "bound")
        case ast.Call(ast.Name("isinstance" | "issubclass"), [subject, types]):
            return Clause(node, wanted, "type", subject, types)
        case ast.Call(ast.Attribute(subject), [], []) | ast.Attribute(subject):
            return Clause(node, wanted, "predicate", subject)
        case ast.Call(function, [subject], []) if dotted(function):
            return Clause(node, wanted, "predicate", subject)
    return Clause(node, wanted, "other")


def _looks_constant(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or bool(dotted(node) and str(last_name(node)).isupper())


def walk(part: Part) -> Iterator[Part]:
    yield part
    for inner in part.parts if isinstance(part, ClauseGroup) else ():
        yield from walk(inner)


def clauses_of(part: Part) -> list[Clause]:
    return [inner for inner in walk(part) if isinstance(inner, Clause)]


def is_met(part: Part, truth: Callable[[Clause], bool | None]) -> bool:
    if isinstance(part, Clause):
        return truth(part) == part.wanted
    return (all if part.needs_all else any)(is_met(inner, truth) for inner in part.parts)


def edges(comparison: ast.Compare) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    """The single comparisons of a chain."""
    lefts = [comparison.left, *comparison.comparators]
    return zip(lefts, comparison.ops, comparison.comparators, strict=False)
