"""Tells a test that compares arrays with a reference that it computes."""

import ast

from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.names import bindings, last_name

_COMPARISONS = {"assert_close", "assert_allclose", "assert_array_equal", "allclose", "equal"}


def compares_with_a_reference(failure: Failure, source: Source) -> bool:
    """Values that the test writes down, or loads from a file, are an expectation instead."""
    frame = next((f for f in failure.frames if f.path in source and source.is_test(f.path)), None)
    if frame is None or not (statement := source[frame.path].statement_at(frame.line)):
        return False
    file = source[frame.path]
    function = file.function_at(frame.line)
    bound = bindings(function) if function else {}

    def is_written_down(node: ast.AST | None) -> bool:
        match node:
            case ast.Name(name) if name in bound:
                values = (getattr(file.statement_of(one), "value", None) for one in bound[name])
                return any(is_written_down(v) for v in values if v and v.lineno < node.lineno)
            case ast.Call(_, [first, *_]) if last_name(node) in ("tensor", "array", "asarray"):
                return isinstance(first, ast.List | ast.Constant)
            case ast.Call(ast.Attribute(value, "to" | "cuda" | "half" | "float")):
                return is_written_down(value)
            case ast.Name(name) | ast.Subscript(ast.Name(name)) if name.isupper():
                return True
        return isinstance(node, ast.List | ast.Constant) or last_name(node) in ("load", "full")

    calls = (n for n in ast.walk(statement) if isinstance(n, ast.Call))
    compared = [call.args[:2] for call in calls if last_name(call) in _COMPARISONS]
    return any(not any(map(is_written_down, sides)) for sides in compared)
