"""A missing conversion."""

import ast
import re
from collections.abc import Iterator

from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.names import dotted, last_name

_FAULT = "a value that is never converted"
# What a failure says, and the conversions that it calls for.
_HINTS = {
    r"\d\.0\b|'float' object|not float|integer argument|invalid literal": ("int",),
    r"'(int|float)' and 'str'|'str' and '(int|float)'|'str' object cannot be interpreted": (
        "int",
        "float",
    ),
    r"concatenate str|expected str|must be str|'int' and 'str'": ("str",),
    r"\b(None|0|1) (is|is not|==|!=) (False|True)\b": ("bool",),
    r"'(generator|map|filter|zip|dict_\w+)' (object|has)|<(generator|map|filter|zip) object": (
        "list",
    ),
    r"\(.*\) (==|!=) \[|\[.*\] (==|!=) \(": ("list", "tuple"),
}


def conversions(suspect: SuspectStatement) -> Iterator[Repair]:
    message = suspect.failure.cause.message[:1000]
    wanted = [name for hint, names in _HINTS.items() if re.search(hint, message) for name in names]
    for node in suspect.nodes() if wanted else ():
        parent = suspect.file.parents[node]
        is_result = isinstance(parent, ast.Return | ast.FormattedValue)
        is_local = isinstance(node, ast.Name) and suspect.frame and node.id in suspect.frame.locals
        is_operand = suspect.error and is_local and not isinstance(parent, ast.Attribute)
        is_literal = isinstance(node, ast.Constant | ast.JoinedStr | ast.Tuple)
        if (is_result or is_operand) and not is_literal:
            for name in dict.fromkeys(wanted):
                if last_name(node) != name and _has_true_position(node, suspect):
                    yield suspect.rewrite(_FAULT, node, f"{name}({suspect.file.code(node)})", 1.5)


def _has_true_position(node: ast.expr, suspect: SuspectStatement) -> bool:
    """Before Python 3.12, positions inside some f-strings are wrong."""
    return not dotted(node) or suspect.file.code(node) == dotted(node)
