"""Finds the checks in a file: each `assert`, and each branch of an `if` that ends in `raise`."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fixers.analysis.nodes import block_of, strings_in
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.names import Function, own_nodes


class Guard(NamedTuple):
    """One check in the source."""

    file: SourceFile
    node: ast.Assert | ast.If
    branch: tuple[ast.stmt, ...] = ()
    """What runs when an `if` fires. Empty for an `assert`."""

    @property
    def test(self) -> ast.expr:
        return self.node.test

    @property
    def fires_when(self) -> bool:
        """The outcome of the test that makes the check fire."""
        return isinstance(self.node, ast.If) and self.branch[0] is self.node.body[0]

    @property
    def is_else(self) -> bool:
        return bool(self.branch) and not self.fires_when

    @property
    def raises(self) -> bool:
        return not self.branch or isinstance(self.branch[-1], ast.Raise)

    @property
    def function(self) -> Function:
        """The function around the check. Only for the checks that `guard_clauses` gives."""
        return next(node for node in self.file.ancestors(self.node) if isinstance(node, Function))

    @property
    def lines(self) -> range:
        first = self.branch[0].lineno - 1 if self.is_else else self.node.lineno
        return range(first, ((self.branch or (self.node,))[-1].end_lineno or 0) + 1)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.lines[0]}"

    @property
    def condition(self) -> str:
        return unparse(self.test)

    @property
    def header(self) -> str:
        keyword = "if" if self.branch else "assert"
        return f"{keyword} {self.condition}" + (": ... else" if self.is_else else "")

    @property
    def parts(self) -> tuple[ast.AST, ...]:
        """The code that goes with the check."""
        return (self.test, *self.branch) if self.branch else (self.node,)

    @property
    def error(self) -> ast.expr | None:
        """The message of an `assert`, or what is raised."""
        if isinstance(self.node, ast.Assert):
            return self.node.msg
        return self.branch[-1].exc if isinstance(self.branch[-1], ast.Raise) else None

    @property
    def message(self) -> str:
        """The literal words of the error, and of whatever else the branch says."""
        said = self.branch or (self.error,)
        return " ".join(" ".join(text for part in said for text in strings_in(part)).split())


def _guards(file: SourceFile, nodes: Iterable[ast.AST], *exits: type[ast.stmt]) -> Iterator[Guard]:
    for node in nodes:
        if isinstance(node, ast.Assert):
            yield Guard(file, node)
        elif isinstance(node, ast.If):
            if isinstance(node.body[-1], (ast.Raise, *exits)):
                yield Guard(file, node, tuple(node.body))
            if node.orelse and isinstance(node.orelse[-1], ast.Raise):
                yield Guard(file, node, tuple(node.orelse))


def checks_in(file: SourceFile) -> list[Guard]:
    """Every check in the file, in source order."""
    return sorted(_guards(file, file.parents), key=lambda check: check.lines[0])


def check_at(file: SourceFile, line: int) -> Guard | None:
    """The check whose `assert`, `raise` or condition spans `line`."""
    statement = file.statement_at(line)
    if isinstance(statement, ast.Raise):
        return check_before(file, statement)
    return next(_guards(file, [statement] if statement else []), None)


def check_before(file: SourceFile, stop: ast.stmt) -> Guard | None:
    """The `if` whose branch holds `stop`: a `raise`, or the call of a function that raises."""
    parent = file.parents[stop]
    return (
        Guard(file, parent, tuple(block_of(parent, stop))) if isinstance(parent, ast.If) else None
    )


def is_in_check(file: SourceFile, node: ast.AST) -> bool:
    """Whether `node` is part of the test of a check, or of the pattern of a `case` that raises."""
    for outer in file.ancestors(node):
        if isinstance(outer, ast.match_case) and node is outer.pattern:
            return isinstance(outer.body[-1], ast.Raise)
        if any(node is check.test and not check.is_else for check in _guards(file, [outer])):
            return True
        node = outer
    return False


def guard_clauses(file: SourceFile, function: Function | None = None) -> list[Guard]:
    """The checks that could be deleted whole, in one function or in all, in source order.

    An early `return` or `continue` counts too. A branch with control flow of its own does not,
    nor does a constant test, which is a switch or a marker.
    """
    functions = [function] if function else [n for n in file.parents if isinstance(n, Function)]
    found = (
        check
        for each in functions
        for check in _guards(file, own_nodes(each), ast.Return, ast.Continue)
        if not isinstance(check.test, ast.Constant)
        and all(isinstance(statement, ast.Expr | ast.Assign) for statement in check.branch[:-1])
    )
    return sorted(found, key=lambda check: check.lines[0])
