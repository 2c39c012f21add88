"""Writes a tree as code, newer syntax included."""

import ast
import copy
from typing import Any

from fixers.parsing import nodes


def unparse(node: ast.AST) -> str:
    if any(isinstance(part, nodes.Newer) for part in ast.walk(node)):
        node = _SpeltOut().visit(copy.deepcopy(node))
    return ast.unparse(node)


class _SpeltOut(ast.NodeTransformer):
    """Turns newer syntax into names, which `ast.unparse` writes as they are."""

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.JoinedStr | nodes.TemplateStr):
            if not any(isinstance(part, nodes.Newer) for part in ast.walk(node)):
                return node
            prefix = "f" if isinstance(node, ast.JoinedStr) else "t"
            return ast.Name(f'{prefix}"{"".join(map(_part, node.values))}"')
        if isinstance(node, ast.FormattedValue | nodes.Interpolation):
            return ast.Name(_part(node))
        if type(node) in nodes.STARS:
            bound = f": {unparse(node.bound)}" if getattr(node, "bound", None) else ""
            default = f" = {unparse(node.default_value)}" if node.default_value else ""
            return ast.Name(f"{nodes.STARS[type(node)]}{node.name}{bound}{default}")
        parameters = ", ".join(map(unparse, nodes.type_parameters(node)))
        brackets = parameters and f"[{parameters}]"
        if isinstance(node, nodes.TypeAlias):
            target = ast.Name(f"type {node.name.id}{brackets}")
            return ast.Assign([target], self.visit(node.value), lineno=0)
        if brackets:
            node.name, node.type_params = node.name + brackets, []
        return self.generic_visit(node)


def _part(node: Any, is_spec: bool = False) -> str:
    """Literal text or a replacement field, as it stands between double quotes."""
    if isinstance(node, ast.Constant):
        text = "".join(repr(letter)[1:-1] for letter in str(node.value)).replace('"', '\\"')
        opening, closing = ("\\x7b", "\\x7d") if is_spec else ("{{", "}}")
        return text.replace("{", opening).replace("}", closing)
    code = unparse(node.value)
    if code.startswith(("{", "lambda")) or " else lambda" in code:
        code = f"({code})"
    conversion = f"!{chr(node.conversion)}" if node.conversion != -1 else ""
    spec = node.format_spec and ":" + "".join(_part(p, True) for p in node.format_spec.values)
    return f"{{{code}{conversion}{spec or ''}}}"
