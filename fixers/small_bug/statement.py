"""A statement that may hold the bug, and one repair of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fixers.parsing import parse_expression, unparse
from fixers.problem import Failure, Frame
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.names import Function

_OPERATIONS = (ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.Attribute, ast.IfExp)


@dataclass(frozen=True)
class Repair:
    suspect: "SuspectStatement"
    fault: str
    """What would be wrong with the line, worded to follow "has"."""
    edits: tuple[Edit, ...]
    odds: float = 1
    """How common the fault is, relative to the others."""
    from_error: bool = False
    """Whether the error message names this fault, so that it needs less other evidence."""
    from_code: bool = False
    """Whether the code shows this fault by itself, as a parameter that nothing reads does."""
    is_harmless: bool = False
    """Whether it changes no result where the fault is absent."""
    halves: tuple["Repair", ...] = ()
    """Smaller changes that it includes. If one passes too, no test speaks for the rest."""


@dataclass(frozen=True, eq=False)
class SuspectStatement:
    failure: Failure
    source: Source
    file: SourceFile
    statement: ast.stmt
    frame: Frame | None
    """Its frame, if it is in the traceback."""
    score: float = 1
    passing: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    """The related tests that execute it, by their outcome."""

    @cached_property
    def function(self) -> Function | None:
        return self.file.function_at(self.statement.lineno)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.statement.lineno}"

    @property
    def error(self) -> str:
        """The error, if this statement is the repository's last in its traceback."""
        is_last = self.frame is not None and self.frame == self.failure.frames[0]
        return self.failure.headline if is_last else ""

    def nodes(self) -> Iterator[ast.expr]:
        """The statement's own expressions, without those of its body or annotations."""
        if isinstance(self.statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return
        for name, field in ast.iter_fields(self.statement):
            for child in field if isinstance(field, list) else [field]:
                if isinstance(child, ast.expr | ast.withitem) and name != "annotation":
                    yield from (node for node in ast.walk(child) if isinstance(node, ast.expr))

    def is_condition(self, node: ast.expr) -> bool:
        """Whether only an expression's truth is used."""
        parent = self.file.parents[node]
        if isinstance(parent, ast.BoolOp):
            return self.is_condition(parent)
        if isinstance(parent, ast.comprehension):
            return node in parent.ifs
        return isinstance(parent, ast.If | ast.While | ast.IfExp) and node is parent.test

    def rewrite(
        self, fault: str, node: ast.expr, text: str, odds: float = 1, from_error: bool = False
    ) -> Repair:
        """Put `text` in a node's place, in parentheses only if its surroundings need them."""
        if isinstance(parent := self.file.parents[node], _OPERATIONS):
            (start, end), (first, last) = self.file.span(parent), self.file.span(node)
            before, after = self.file.text[start:first], self.file.text[last:end]
            if _normalised(f"{before}{text}{after}") != _normalised(f"{before}({text}){after}"):
                text = f"({text})"
        return Repair(self, fault, (self.file.replace(node, text),), odds, from_error)


def _normalised(code: str) -> str | None:
    try:
        return unparse(_FlattenBoolOps().visit(parse_expression(f"({code})")))
    except SyntaxError:
        return None


class _FlattenBoolOps(ast.NodeTransformer):
    """`a and (b and c)` means `a and b and c`."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        values = []
        for value in node.values:
            if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op):
                values += value.values
            else:
                values.append(value)
        node.values = values
        return node
