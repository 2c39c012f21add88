"""Resolves names to their imports and definitions, across the repository's modules."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from os.path import commonpath
from pathlib import PurePosixPath
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fixers.node_ids import without_parameters
from fixers.parsing import type_parameters
from fixers.source import Source, SourceFile

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = ast.Module | ast.ClassDef | Function | ast.Lambda
_MOST_HOPS = 12


class Definition(NamedTuple):
    """A module, class, function, parameter or assignment in the repository."""

    file: SourceFile
    node: ast.AST

    @property
    def place(self) -> str:
        return f"{self.file.path}:{getattr(self.node, 'lineno', 1)}"

    @property
    def value(self) -> ast.expr | None:
        """What an assignment assigns."""
        return self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None


def dotted(node: ast.AST | None) -> str | None:
    """`a.b.c` for a chain of names, else None."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def last_name(node: ast.AST | None) -> str | None:
    """`c` for `c`, `f().b.c` or a call of either."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else dotted(node)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope in source order, without the insides of the scopes within it."""
    pending = list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Scope):
            pending += list(ast.iter_child_nodes(node))[::-1]


def first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    """Where a statement starts: a decorated one's `lineno` is that of its `def` or `class`."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def is_generator(function: Function) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function))


def body_lines(function: Function) -> range:
    """The lines that only a call runs: not those of `def` and its decorators."""
    return range(function.body[0].lineno, (function.end_lineno or 0) + 1)


# Weak, or the tree of every candidate that was ever read would stay in memory.
_bindings: WeakKeyDictionary[ast.AST, dict[str, list[ast.AST]]] = WeakKeyDictionary()


def bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """What binds each name in a scope: a definition, assignment, `alias`, `arg` or bare target."""
    if scope not in _bindings:
        _bindings[scope] = _find_bindings(scope)
    return _bindings[scope]


def _find_bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    assignments: dict[ast.AST, ast.AST] = {}
    for node in own_nodes(scope):
        match node:
            case ast.Assign(targets=targets):
                assignments |= dict.fromkeys(targets, node)
            case ast.AnnAssign(target=target):
                assignments[target] = node
            case ast.Name(id=name, ctx=ast.Store()):
                found.setdefault(name, []).append(assignments.get(node, node))
            case ast.alias(name=name, asname=asname):
                found.setdefault(asname or name.partition(".")[0], []).append(node)
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                found.setdefault(name, []).append(node)
            case ast.arg(name):
                found.setdefault(name, []).append(node)
    return found


def bindings_at(file: SourceFile, at: ast.AST, name: str) -> list[ast.AST]:
    """What binds `name` in the nearest scope that the node `at` can see."""
    is_nested = False
    for node in (at, *file.ancestors(at)):
        if isinstance(node, Scope):
            if name in bindings(node) and not (is_nested and isinstance(node, ast.ClassDef)):
                return bindings(node)[name]
            is_nested = True
        for parameter in type_parameters(node):
            if parameter.name == name:
                return [parameter]
    return []


def _module_parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(path).with_suffix("").parts
    return parts[:-1] if parts[-1] == "__init__" else parts


def _is_package(source: Source, folders: tuple[str, ...]) -> bool:
    init = "/".join([*folders, "__init__.py"])
    return init in source or init in source.links


def module_name(source: Source, path: str) -> str:
    """The name that a file is most likely imported by."""
    parts = _module_parts(source.import_path(path))
    packages = (n for n in range(len(parts)) if _is_package(source, parts[: n + 1]))
    return ".".join(parts[next(packages, int(parts[:1] == ("src",))) :])


@lru_cache(maxsize=4)
def _modules(source: Source) -> dict[str, list[str]]:
    """Files by every name that they could have: any folder but a package may be an import root."""
    found: dict[str, list[str]] = {}
    for path in (*source.paths, *source.links):
        if path.endswith(".py"):
            parts = _module_parts(path)
            for root in range(len(parts)):
                if not root or not _is_package(source, parts[:root]):
                    found.setdefault(".".join(parts[root:]), []).append(
                        source.links.get(path, path)
                    )
    return found


def module_file(source: Source, name: str, near: str = "") -> SourceFile | None:
    """The file of a module; among several of that name, the closest to the path `near`."""
    paths = _modules(source).get(name)
    return source[max(paths, key=lambda p: len(commonpath([p, near])))] if paths else None


def imported_module(file: SourceFile, statement: ast.ImportFrom) -> str:
    """The module that a `from` import names. A relative one is named from the repository's root."""
    folders = PurePosixPath(file.import_path).parts[: -statement.level] if statement.level else ()
    return ".".join(filter(None, [*folders, statement.module]))


def imported_name(file: SourceFile, alias: ast.alias) -> str:
    """The dotted name of what an import binds."""
    statement = file.parents[alias]
    if isinstance(statement, ast.ImportFrom):
        return f"{imported_module(file, statement)}.{alias.name}".lstrip(".")
    return alias.name if alias.asname else alias.name.partition(".")[0]


def qualified(file: SourceFile, node: ast.AST) -> str | None:
    """`numpy.float` for `np.float`; None unless the expression starts at an import."""
    head, dot, rest = (dotted(node) or "").partition(".")
    aliases = [bound for bound in bindings_at(file, node, head) if isinstance(bound, ast.alias)]
    return imported_name(file, aliases[0]) + dot + rest if aliases else None


def resolve(source: Source, file: SourceFile, node: ast.AST) -> Definition | None:
    """Where a name or dotted name is defined, through imports; None outside the repository."""
    name = dotted(node)
    return resolve_at(source, file, node, name) if name else None


def resolve_at(source: Source, file: SourceFile, at: ast.AST, name: str) -> Definition | None:
    """What the dotted `name` would stand for at the node `at`."""
    return _look_up(source, file, at, name.split("."), _MOST_HOPS)


def find(source: Source, name: str, near: str = "") -> Definition | None:
    """The definition of an absolute dotted name, such as `pkg.module.Class.method`."""
    return _find(source, name.split("."), near, _MOST_HOPS)


def _find(source: Source, parts: list[str], near: str, hops: int) -> Definition | None:
    for cut in range(len(parts), 0, -1):
        file = module_file(source, ".".join(parts[:cut]), near)
        if file and file.tree:
            if cut == len(parts):
                return Definition(file, file.tree)
            return _look_up(source, file, file.tree, parts[cut:], hops)
    return None


def _look_up(
    source: Source, file: SourceFile, at: ast.AST, parts: list[str], hops: int
) -> Definition | None:
    if not hops or not file.tree:
        return None
    bound = bindings_at(file, at, parts[0])
    if not bound:
        stars = [node for node in bindings(file.tree).get("*", ()) if isinstance(node, ast.alias)]
        modules = (imported_name(file, star).split(".")[:-1] for star in stars)
        found = (_find(source, module + parts, file.path, hops // 2) for module in modules)
        return next(filter(None, found), None)
    node = bound[-1]
    if isinstance(node, ast.alias):
        return _find(source, imported_name(file, node).split(".") + parts[1:], file.path, hops - 1)
    for part in parts[1:]:
        if not isinstance(node, ast.ClassDef) or part not in bindings(node):
            return None
        node = bindings(node)[part][-1]
    return Definition(file, node)


def function_of_test(source: Source, node_id: str) -> Definition | None:
    """The function that a pytest node id names."""
    path, *names = without_parameters(node_id).split("::")
    tree = source[path].tree if path in source and names else None
    return resolve_at(source, source[path], tree, ".".join(names)) if tree else None
