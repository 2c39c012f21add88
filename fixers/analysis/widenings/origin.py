"""Tells whether a check rejected what the test passed in, or something that the product made."""

import ast

from fixers.analysis.nodes import nodes_in
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.problem import Failure, Frame
from fixers.source import Source
from fixers.syntax.classes import is_self
from fixers.syntax.names import bindings


def rejects_tests_own_input(check: FailedCheck, failure: Failure, source: Source) -> bool:
    """Whether each variable of the condition is an argument of the test's, handed down as it is."""
    local = bindings(check.function) if check.function else {}
    names = {
        n.id: n for n in nodes_in(check.condition, ast.Name) if n.id in local and not is_self(n)
    }
    frames = [frame for frame in failure.frames if frame.path in source]
    callers = frames[frames.index(check.caller) :] if check.caller in frames else []
    origins = [_origin(check, name, callers, source) for name in names.values()]
    # One argument in two places is the caller's doing.
    return bool(origins) and None not in origins and len(set(origins)) == len(origins)


def _origin(
    check: FailedCheck, node: ast.AST, callers: list[Frame], source: Source
) -> ast.AST | None:
    for caller in callers:
        passed = check._replace(caller=caller).passed_for(source, node)
        if passed is None or passed.file.is_test:
            return passed.node if passed else None
        node = passed.node
        check = check._replace(file=passed.file, statement=passed.file.statement_of(node))
    return None
