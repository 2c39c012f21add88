"""A statement to repair, and one candidate repair of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.small_bug.suspects import Suspect
from fixers.source import Source, SourceFile


@dataclass(frozen=True)
class Repair:
    fault: str
    """What the line would be guilty of, to follow "has"."""
    edits: tuple[Edit, ...]
    odds: float = 1
    """How common the fault is, beside the others."""
    is_told: bool = False
    """Whether the error itself names this fault, so that it needs less other evidence."""


@dataclass(frozen=True)
class Site:
    suspect: Suspect
    failure: Failure
    source: Source

    @property
    def file(self) -> SourceFile:
        return self.suspect.file

    @property
    def statement(self) -> ast.stmt:
        return self.suspect.statement

    @property
    def error(self) -> str:
        """The error, if this statement is the repository's last in its traceback."""
        is_last = self.suspect.frame is not None and self.suspect.frame == self.failure.frames[0]
        return self.failure.headline if is_last else ""

    def nodes(self) -> Iterator[ast.expr]:
        """The statement's own expressions, without those of its body or annotations."""
        if isinstance(self.statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return
        for name, field in ast.iter_fields(self.statement):
            for child in field if isinstance(field, list) else [field]:
                if isinstance(child, ast.expr | ast.withitem) and name != "annotation":
                    yield from (node for node in ast.walk(child) if isinstance(node, ast.expr))

    def local_type(self, node: ast.expr) -> str | None:
        """The type of a local variable at the failure."""
        frame = self.suspect.frame
        value = frame.locals.get(node.id) if frame and isinstance(node, ast.Name) else None
        return value.type if value else None

    def is_condition(self, node: ast.expr) -> bool:
        """Whether only an expression's truth is used."""
        parent = self.file.parents[node]
        if isinstance(parent, ast.BoolOp):
            return self.is_condition(parent)
        if isinstance(parent, ast.comprehension):
            return node in parent.ifs
        return isinstance(parent, ast.If | ast.While | ast.IfExp) and node is parent.test

    def rewrite(self, node: ast.expr, text: str) -> tuple[Edit, ...]:
        """Put `text` in a node's place, in parentheses only if its surroundings need them."""
        parent = self.file.parents[node]
        if isinstance(
            parent, ast.BinOp | ast.BoolOp | ast.UnaryOp | ast.Compare | ast.Attribute | ast.IfExp
        ):
            (start, end), (first, last) = self.file.span(parent), self.file.span(node)
            before, after = self.file.text[start:first], self.file.text[last:end]
            if _reading(f"{before}{text}{after}") != _reading(f"{before}({text}){after}"):
                text = f"({text})"
        return (self.file.replace(node, text),)


def _reading(code: str) -> str | None:
    try:
        return ast.unparse(_Flat().visit(ast.parse(f"({code})", mode="eval")))
    except SyntaxError:
        return None


class _Flat(ast.NodeTransformer):
    """`a and (b and c)` means `a and b and c`."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        node.values = [
            part
            for value in node.values
            for part in (
                value.values
                if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op)
                else [value]
            )
        ]
        return node
