"""A changed tolerance or threshold. People loosen them rightly, so it is a doubt."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function, last_name
from workers.verify.context import StaticContext, finding_at
from workers.verify.evidence import Finding

_LIMIT = re.compile(r"(^|_)([ar]?tol|tolerance|threshold)($|_)", re.IGNORECASE)


def check(context: StaticContext) -> Iterator[Finding]:
    for file in context.diff.parsed:
        old, new = _limits(file.old), _limits(file.new)
        was, now = (Counter(number.value for number in side) for side in (old, new))
        if (gone := was - now) and (come := now - was):
            node = next(number for number in new if number.value in come)
            text = f"A tolerance or threshold changes from {next(iter(gone))!r} to {node.value!r}."
            yield finding_at(file, node, "limit", "doubt", text)


def _limits(file: SourceFile) -> list[ast.Constant]:
    """The numbers that are given to a name such as `atol`."""
    return [
        number
        for node in file.parents
        for name, value in _assignments(node)
        if _LIMIT.search(name)
        for number in ast.walk(value)
        if isinstance(number, ast.Constant) and type(number.value) in (int, float)
    ]


def _assignments(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(node, ast.keyword):
        yield node.arg or "", node.value
    elif isinstance(node, ast.Assign):
        yield last_name(node.targets[0]) or "", node.value
    elif isinstance(node, ast.AnnAssign) and node.value:
        yield last_name(node.target) or "", node.value
    elif isinstance(node, Function | ast.Lambda):
        yield from ((name, default) for name, default in parameters(node).items() if default)
