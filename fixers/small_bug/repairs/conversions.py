"""A missing conversion, and a tensor on the wrong device or of the wrong dtype."""

import ast
import re
from collections.abc import Iterator

from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.calls import add_argument, keyword
from fixers.syntax.names import bindings, dotted, last_name, qualified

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
_MISMATCH = {
    "device": r"same device|on device|device type|is on \w+, different|expected device",
    "dtype": r"dtype|scalar type|same type|result type|can't be cast",
}
_FACTORY = re.compile(r"torch\.(arange|empty|eye|full|linspace|ones|randn?|tensor|zeros)")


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


def tensors(suspect: SuspectStatement) -> Iterator[Repair]:
    """Make a new tensor like the function's others; failing that, move an operand."""
    function = suspect.function
    frames = [f for f in suspect.failure.frames if function and f.function.endswith(function.name)]
    message = suspect.failure.cause.message
    trait = next((trait for trait, said in _MISMATCH.items() if re.search(said, message)), None)
    if not (function and frames and trait):
        return
    types = {name: value.type for name, value in frames[0].locals.items()}
    held = [name for name in types if types[name].endswith((".Tensor", ".Parameter"))]
    assigned = ((name, node) for name in held for node in bindings(function).get(name, ()))
    made = {name for name, node in assigned if _is_factory(getattr(node, "value", None), suspect)}
    like = next((name for name in held if name not in made), None)
    fault = f"a tensor with the wrong {trait}"
    factories = [n for n in suspect.nodes() if isinstance(n, ast.Call) and _is_factory(n, suspect)]
    for call in factories:
        if like and keyword(call, trait) is None:
            edit = add_argument(suspect.file, call, f"{trait}={like}.{trait}")
            yield Repair(suspect, fault, (edit,), 4, True)
    if suspect.error and not made and not factories:
        used = [
            n for n in suspect.nodes() if dotted(n) in held or _is_attribute_operand(n, suspect)
        ]
        for node in used:
            for other in sorted({suspect.file.code(other) for other in used} - {dotted(node)}):
                moved = f"{dotted(node)}.to({other}.{trait})"
                yield suspect.rewrite(fault, node, moved, 3, True)


def _is_factory(node: ast.AST | None, suspect: SuspectStatement) -> bool:
    name = qualified(suspect.file, node.func) if isinstance(node, ast.Call) else None
    return bool(name and _FACTORY.fullmatch(name))


def _is_attribute_operand(node: ast.expr, suspect: SuspectStatement) -> bool:
    is_own = (dotted(node) or "").startswith("self.")
    return is_own and isinstance(suspect.file.parents[node], ast.BinOp)


def _has_true_position(node: ast.expr, suspect: SuspectStatement) -> bool:
    """Before Python 3.12, positions inside some f-strings are wrong."""
    return not dotted(node) or suspect.file.code(node) == dotted(node)
