"""Which attributes of its object a piece of a class's code reads and writes."""

import ast

from fixers.analysis.nodes import nodes_in
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.classes import Class, ancestry
from fixers.syntax.names import Function, dotted

CONSTRUCTORS = ("__init__", "__post_init__")
_MUTATORS = frozenset(
    {
        "append",
        "extend",
        "insert",
        "pop",
        "remove",
        "clear",
        "sort",
        "reverse",
        "update",
        "setdefault",
        "fill",
        "add",
    }
)


def base_of(node: ast.expr, owner: str = "self") -> str | None:
    """`a` for `self.a`, `self.a[i].b` or `self.a.view(n)`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Attribute) and dotted(node.value) == owner:
            return node.attr
        node = node.func if isinstance(node, ast.Call) else node.value
    return None


class Attributes:
    def __init__(self, source: Source, cls: Class) -> None:
        self._source = source
        self.methods: list[tuple[SourceFile, Function]] = [
            (owner.file, node)
            for owner in ancestry(source, cls)
            for node in owner.node.body
            if isinstance(node, Function)
        ]

    def named(self, name: str | None, *, setter: bool = False) -> list[Function]:
        return [
            method
            for _, method in self.methods
            if method.name == name
            and setter == any(unparse(d).endswith(".setter") for d in method.decorator_list)
        ][:1]

    def reached(self, node: ast.AST, private_only: bool = False) -> list[ast.AST]:
        """`node`, and the methods and properties that it uses."""
        found = [node]
        for code in found:
            for use in _on_self(code):
                used = self.named(use.attr, setter=isinstance(use.ctx, ast.Store))
                found += [
                    m for m in used if m not in found and (m.name[0] == "_" or not private_only)
                ]
        return found

    def reads(self, node: ast.AST) -> set[str]:
        uses = (use for code in self.reached(node) for use in _on_self(code))
        return {use.attr for use in uses if isinstance(use.ctx, ast.Load)}

    def writes(self, node: ast.AST, *, private_only: bool = False) -> set[str]:
        return {name for code in self.reached(node, private_only) for name in self.stores(code)}

    def stores(self, code: ast.AST, owner: str = "self") -> set[str]:
        """What the code itself assigns or changes in place, also under a local name."""
        aliases: dict[str, str | None] = {}
        targets: list[ast.expr] = []
        for node in ast.walk(code):
            match node:
                case ast.Assign([ast.Name(name)], ast.Attribute() | ast.Subscript() as value):
                    aliases[name] = base_of(value, owner)
                case (
                    ast.Attribute(ctx=ast.Store() | ast.Del())
                    | ast.Subscript(ctx=ast.Store() | ast.Del())
                ):
                    targets.append(node)
                case ast.Call(ast.Attribute(changed, method)) if dotted(
                    changed
                ) != owner and self._mutates(method):
                    targets.append(changed)
        found = {base_of(t, owner) or aliases.get(unparse(t).partition("[")[0]) for t in targets}
        return set(filter(None, found))

    def _mutates(self, method: str) -> bool:
        if method in _MUTATORS or (method.endswith("_") and not method.startswith("_")):
            return True
        files = self._source.mentioning(f"def {method}(")
        functions = (n for file in files for n in file.parents if isinstance(n, Function))
        parts = (n for each in functions if each.name == method for n in nodes_in(each, ast.expr))
        return any(base_of(part) for part in parts if _changes(part))


def _on_self(code: ast.AST) -> list[ast.Attribute]:
    return [node for node in nodes_in(code, ast.Attribute) if dotted(node.value) == "self"]


def _changes(node: ast.expr) -> bool:
    is_target = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
    return is_target or getattr(node, "attr", "") in _MUTATORS
