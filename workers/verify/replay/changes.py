"""What a patch changes in the product's code, leaving aside what cannot affect a run."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fixers.parsing import parse_module
from fixers.source import SourceFile
from fixers.syntax.names import Function, bindings, dotted, last_name
from workers.verify.diff import functions_in

_TYPING = ("typing", "typing_extensions", "collections.abc", "__future__")
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property", "cached_property", "setter")


class _Bare(ast.NodeTransformer):
    """Drops docstrings, and the annotations that nothing reads."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_for_types = last_name(node.test) == "TYPE_CHECKING" and not node.orelse
        return None if is_for_types else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in _TYPING and not node.level else node

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        # Another decorator may act on them, as those of web frameworks do.
        if all(last_name(one) in _PLAIN_DECORATORS for one in node.decorator_list):
            node.returns = None
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # In a class they declare fields.
        body = (s if isinstance(s, ast.AnnAssign) else self.visit(s) for s in node.body)
        node.body = [statement for statement in body if statement]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        if node.value is None:
            return None
        return ast.copy_location(ast.Assign([node.target], node.value), node)


class Code:
    """One file, split into its functions and the statements that run when it is imported."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.functions: dict[str, list[Function]] = {}
        """By qualified name, which a property shares with its setter."""
        self.statements: dict[tuple[str, str], ast.stmt] = {}
        """By class and text. A class or function stands there without its body."""
        if file.tree:
            self._read(_Bare().visit(parse_module(file.text)).body, "")

    def _read(self, body: list[ast.stmt], scope: str) -> None:
        for node in body:
            parts: list[ast.stmt] = [node]
            if isinstance(node, Function | ast.ClassDef):
                header = copy.copy(node)
                header.body = []
                parts = [header]
                if isinstance(header, ast.ClassDef):
                    self._read(node.body, f"{scope}{node.name}.")
                elif isinstance(node, Function):
                    self.functions.setdefault(scope + node.name, []).append(node)
                    header.args, header.returns = (
                        ast.arguments([], [], None, [], [], None, []),
                        None,
                    )
            elif isinstance(node, ast.Import | ast.ImportFrom):
                parts = [copy.copy(node) for _ in node.names]
                for part, alias in zip(parts, node.names, strict=True):
                    part.names = [alias]  # type: ignore[attr-defined]
            for part in parts:
                key = (scope, ast.dump(part))
                while key in self.statements:
                    key = (scope, f"{key[1]} again")
                self.statements[key] = part

    def dump(self, name: str) -> list[str]:
        return [ast.dump(node) for node in self.functions.get(name, ())]


@dataclass(frozen=True)
class CodeChange:
    old: Code
    new: Code

    @classmethod
    def of(cls, old: SourceFile, new: SourceFile) -> "CodeChange":
        return cls(Code(old), Code(new))

    @cached_property
    def functions(self) -> list[str]:
        """Those that both sides have, and that differ."""
        both = (name for name in self.new.functions if name in self.old.functions)
        return [name for name in both if self.old.dump(name) != self.new.dump(name)]

    @cached_property
    def added(self) -> list[tuple[str, ast.stmt]]:
        """Statements outside functions, each with its class."""
        return [(k[0], s) for k, s in self.new.statements.items() if k not in self.old.statements]

    @cached_property
    def removed(self) -> list[tuple[str, ast.stmt]]:
        return [(k[0], s) for k, s in self.old.statements.items() if k not in self.new.statements]

    @property
    def is_reordered(self) -> bool:
        """Whether statements other than imports and definitions run in another order."""
        old, new = (
            [
                key
                for key, node in one.statements.items()
                if key in other.statements
                and not isinstance(node, Function | ast.Import | ast.ImportFrom)
            ]
            for one, other in ((self.old, self.new), (self.new, self.old))
        )
        return old != new

    @property
    def is_empty(self) -> bool:
        return not (self.functions or self.added or self.removed or self.is_reordered)

    @cached_property
    def names(self) -> set[str]:
        """The names of the module and its classes that the change binds anew, or unbinds."""
        return {name for _, node in (*self.added, *self.removed) for name in bound_by(node)}


def bound_by(statement: ast.stmt) -> set[str]:
    return set(bindings(ast.Module([statement], [])))


def names_read(node: ast.AST) -> set[str]:
    nodes = (n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
    return {last_name(n) or "" for n in nodes if isinstance(n.ctx, ast.Load)}


def readers(file: SourceFile, names: set[str]) -> Iterator[str]:
    """The functions of a file that read any of the names."""
    for name, function in functions_in(file).items():
        parts = (*function.body, *function.args.defaults, *filter(None, function.args.kw_defaults))
        if any(not names.isdisjoint(names_read(part)) for part in parts):
            yield name


def receiver_of(file: SourceFile, function: Function) -> str | None:
    """The name of a method's `self` or `cls`."""
    is_static = "staticmethod" in map(dotted, function.decorator_list)
    parameters = [*function.args.posonlyargs, *function.args.args]
    is_method = isinstance(file.parents[function], ast.ClassDef) and not is_static
    return parameters[0].arg if is_method and parameters else None
