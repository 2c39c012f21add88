"""Finds the checks in a file: asserts, and branches that only refuse."""

import ast
from typing import NamedTuple

from fixers.source import SourceFile
from fixers.syntax.names import Function, own_nodes


class Check(NamedTuple):
    file: SourceFile
    function: Function
    node: ast.Assert | ast.If
    refusal: tuple[ast.stmt, ...] = ()
    """The branch that runs when an `if` fires."""

    @property
    def fires_when(self) -> bool:
        """The outcome of the test that makes the check fire."""
        return isinstance(self.node, ast.If) and self.refusal[0] is self.node.body[0]

    @property
    def raises(self) -> bool:
        return not self.refusal or isinstance(self.refusal[-1], ast.Raise)

    @property
    def lines(self) -> range:
        if not self.refusal:
            return range(self.node.lineno, (self.node.end_lineno or 0) + 1)
        first = self.node.lineno if self.fires_when else self.refusal[0].lineno - 1
        return range(first, (self.refusal[-1].end_lineno or 0) + 1)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.lines[0]}"

    @property
    def condition(self) -> str:
        return ast.unparse(self.node.test)

    @property
    def header(self) -> str:
        if not self.refusal:
            return f"assert {self.condition}"
        return f"if {self.condition}" + ("" if self.fires_when else ": ... else")

    @property
    def parts(self) -> tuple[ast.AST, ...]:
        """The code that goes with the check."""
        return (self.node.test, *self.refusal) if self.refusal else (self.node,)

    @property
    def message(self) -> str:
        """The literal words of the error."""
        said = self.refusal or (getattr(self.node, "msg", None),)
        nodes = (node for part in said if part for node in ast.walk(part))
        texts = (node.value for node in nodes if isinstance(node, ast.Constant))
        return " ".join(" ".join(text for text in texts if isinstance(text, str)).split())


def _refuses(block: list[ast.stmt], *exits: type[ast.stmt]) -> bool:
    simple = all(isinstance(statement, ast.Expr | ast.Assign) for statement in block[:-1])
    return bool(block) and simple and isinstance(block[-1], exits)


def checks_of(file: SourceFile, function: Function) -> list[Check]:
    """In source order. A constant test is a switch or a marker, and no check."""
    found = []
    for node in own_nodes(function):
        if not isinstance(node, ast.Assert | ast.If) or isinstance(node.test, ast.Constant):
            continue
        if isinstance(node, ast.Assert):
            found.append(Check(file, function, node))
            continue
        if _refuses(node.body, ast.Raise, ast.Return, ast.Continue):
            found.append(Check(file, function, node, tuple(node.body)))
        if _refuses(node.orelse, ast.Raise):
            found.append(Check(file, function, node, tuple(node.orelse)))
    return found


def checks_in(file: SourceFile) -> list[Check]:
    functions = (node for node in file.parents if isinstance(node, Function))
    found = (check for function in functions for check in checks_of(file, function))
    return sorted(found, key=lambda check: check.lines[0])
