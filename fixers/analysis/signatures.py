"""The parameters of what can be called."""

import ast

from fixers.parsing import parse_module, unparse
from fixers.syntax.names import Function


def signature_of(node: ast.AST) -> Function | None:
    """A function itself; for a dataclass, a function that takes its fields and reads them all."""
    if not isinstance(node, ast.ClassDef):
        return node if isinstance(node, Function) else None
    fields = [one for one in node.body if isinstance(one, ast.AnnAssign)]
    names = [unparse(one.target) for one in fields]
    given = [one.value for one in fields]
    required = next((n for n, value in enumerate(given) if value), len(given))
    function = parse_module(f"def {node.name}({', '.join(names)}): [{', '.join(names)}]").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.args.defaults = [value or ast.Constant(...) for value in given[required:]]
    return function
