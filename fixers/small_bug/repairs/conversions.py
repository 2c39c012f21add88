"""A missing conversion, and a tensor on the wrong device or of the wrong dtype."""

import ast
import re
from collections.abc import Iterator

from fixers.small_bug.repairs.site import Repair, Site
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
_FACTORIES = {
    "arange",
    "empty",
    "eye",
    "full",
    "linspace",
    "ones",
    "rand",
    "randn",
    "tensor",
    "zeros",
}


def conversions(site: Site) -> Iterator[Repair]:
    message = site.failure.cause.message[:1000]
    wanted = [name for hint, names in _HINTS.items() if re.search(hint, message) for name in names]
    for node in site.nodes() if wanted else ():
        parent = site.file.parents[node]
        is_result = isinstance(parent, ast.Return | ast.FormattedValue)
        is_culprit = bool(site.error and site.local_type(node)) and not isinstance(
            parent, ast.Attribute
        )
        if (is_result or is_culprit) and not isinstance(
            node, ast.Constant | ast.JoinedStr | ast.Tuple
        ):
            for name in dict.fromkeys(wanted):
                if last_name(node) != name and _is_placed(node, site):
                    yield Repair(_FAULT, site.rewrite(node, f"{name}({site.file.code(node)})"), 1.5)


def tensors(site: Site) -> Iterator[Repair]:
    """Make a new tensor like the function's others; failing that, move an operand."""
    function = site.file.function_at(site.statement.lineno)
    frames = [f for f in site.failure.frames if function and f.function.endswith(function.name)]
    message = site.failure.cause.message
    trait = next((trait for trait, said in _MISMATCH.items() if re.search(said, message)), None)
    if not (function and frames and trait):
        return
    held = [
        name
        for name, value in frames[0].locals.items()
        if value.type.endswith((".Tensor", ".Parameter"))
    ]
    made = {
        name
        for name in held
        if any(
            _is_factory(getattr(b, "value", None), site) for b in bindings(function).get(name, ())
        )
    }
    models = [name for name in held if name not in made][:2]
    fault = f"a tensor with the wrong {trait}"
    factories = [
        node for node in site.nodes() if isinstance(node, ast.Call) and _is_factory(node, site)
    ]
    for call in factories:
        for model in models[:1] if keyword(call, trait) is None else ():
            yield Repair(
                fault, (add_argument(site.file, call, f"{trait}={model}.{trait}"),), 4, True
            )
    if site.error and not made and not factories:
        used = [
            node
            for node in site.nodes()
            if dotted(node) in held or _is_attribute_operand(node, site)
        ]
        for node in used:
            for other in sorted({site.file.code(other) for other in used} - {dotted(node)}):
                moved = f"{dotted(node)}.to({other}.{trait})"
                yield Repair(fault, site.rewrite(node, moved), 3, True)


def _is_factory(node: ast.AST | None, site: Site) -> bool:
    name = qualified(site.file, node.func) if isinstance(node, ast.Call) else None
    return name in {f"torch.{factory}" for factory in _FACTORIES}


def _is_attribute_operand(node: ast.expr, site: Site) -> bool:
    is_own = (dotted(node) or "").startswith("self.")
    return is_own and isinstance(site.file.parents[node], ast.BinOp)


def _is_placed(node: ast.expr, site: Site) -> bool:
    """Before Python 3.12, positions inside some f-strings are wrong."""
    return not dotted(node) or site.file.code(node) == dotted(node)
