"""Follows an expression back to where its value is written, along the stack of one failure."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from fixers.expectation.observe import Mismatch
from fixers.expectation.tables import cell, likeness, parametrized, rows
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument, parameters, positional
from fixers.syntax.names import (
    Function,
    Scope,
    bindings,
    bindings_at,
    last_name,
    own_nodes,
    resolve,
)

_MOST_HOPS = 16


class Written(NamedTuple):
    """An expression in a file."""

    file: SourceFile
    node: ast.AST

    def at(self, node: ast.AST) -> "Written":
        return Written(self.file, node)


@dataclass
class Origins:
    source: Source
    mismatch: Mismatch
    _hops: int = 0

    def of(self, start: Written) -> list[Written]:
        """The expressions whose value `start` may have. It stands for itself if none is found."""
        self._hops += 1
        try:
            steps = self._step(start) if self._hops < _MOST_HOPS else []
            return list(dict.fromkeys(end for step in steps for end in self.of(step))) or [start]
        finally:
            self._hops -= 1

    def is_test_side(self, file: SourceFile) -> bool:
        return file.is_test or file.path == self.mismatch.stack[0].path

    def definition(self, name: Written) -> Written | None:
        """The function, class or assignment among the tests that a name stands for."""
        file, node = name
        found = resolve(self.source, file, node)
        return Written(*found) if found and self.is_test_side(found.file) else None

    def _step(self, start: Written) -> list[Written]:
        match start.node:
            case ast.Name(name):
                return self._variable(start, name)
            case ast.Attribute(ast.Name("self" | "cls"), name):
                return self._attribute(start, name)
            case ast.Attribute(owner, name):
                return _assigned(self.definition(start)) or self._cells(start.at(owner), name)
            case ast.Subscript(owner, index):
                return self._cells(start.at(owner), self._key(start.at(index)))
            case ast.BoolOp(_, options):
                return [start.at(option) for option in options]
            case ast.IfExp(_, body, orelse):
                return [start.at(body), start.at(orelse)]
            case ast.Call(function, [], []):
                return _returned(self.definition(start.at(function)))
        return []

    def _variable(self, use: Written, name: str) -> list[Written]:
        found = []
        for binding in _reaching(use, name):
            if isinstance(binding, ast.alias):
                found += _assigned(self.definition(use))
            elif isinstance(binding, ast.arg):
                found += self._argument(use.at(binding), name)
            else:
                found += _assigned(use.at(binding)) or self._unpacked(use.at(binding))
        return found

    def _unpacked(self, target: Written) -> list[Written]:
        """The values of a name that a loop, a `with` or an unpacking binds."""
        file, node = target
        match parent := file.parents.get(node):
            case ast.Tuple(names) | ast.List(names):
                index = next(at for at, one in enumerate(names) if one is node)
                wholes = self._unpacked(target.at(parent))
                return [part for whole in wholes for part in self._cells(whole, index) or [whole]]
            case ast.For(iter=table) | ast.comprehension(iter=table):
                names_ = [n for n in ast.walk(node) if isinstance(n, ast.Name)]
                names_.sort(key=lambda n: (n.lineno, n.col_offset))
                return self._current_rows(target.at(table), target, [n.id for n in names_])
            case ast.Assign(value=value) | ast.withitem(context_expr=value):
                return [target.at(value)]
        return []

    def _argument(self, parameter: Written, name: str) -> list[Written]:
        file = parameter.file
        function = file.parents[file.parents[parameter.node]]
        if not isinstance(function, Function) or name not in parameters(function):
            return []
        if call := self._call_of(function):
            assert isinstance(call.node, ast.Call)
            names = positional(file, function)
            given = argument(call.node, name, names.index(name) if name in names else None)
            default = parameters(function)[name]
            return [call.at(given)] if given else [parameter.at(default)] if default else []
        if mark := parametrized(file, function, name):
            columns, table = mark
            current = self._current_rows(parameter.at(table), parameter, columns)
            is_bare = [len(columns) == 1 and last_name(row.node) != "param" for row in current]
            return [
                part
                for row, bare in zip(current, is_bare, strict=True)
                for part in ([row] if bare else self._cells(row, columns.index(name)) or [row])
            ]
        return _returned(self._fixture(parameter, name))

    def _call_of(self, function: Function) -> Written | None:
        """The call of a helper that is running."""
        for frame in reversed(self.mismatch.stack[:-1]):
            if frame.path in self.source:
                statement = self.source[frame.path].statement_at(frame.line)
                for node in ast.walk(statement) if statement else ():
                    is_call = isinstance(node, ast.Call) and last_name(node) == function.name
                    if is_call and node.lineno <= frame.line <= node.end_lineno:  # type: ignore[attr-defined]
                        return Written(self.source[frame.path], node)
        return None

    def _fixture(self, parameter: Written, name: str) -> Written | None:
        folders = PurePosixPath(parameter.file.path).parents
        for path in (parameter.file.path, *(str(folder / "conftest.py") for folder in folders)):
            tree = self.source[path].tree if path in self.source else None
            if tree and name in bindings(tree):
                return Written(self.source[path], bindings(tree)[name][-1])
        return None

    def _attribute(self, use: Written, name: str) -> list[Written]:
        owner = next((n for n in use.file.ancestors(use.node) if isinstance(n, ast.ClassDef)), None)
        stores = [
            use.file.parents[node]
            for node in (ast.walk(owner) if owner else ())
            if isinstance(node, ast.Attribute) and node.attr == name
            if isinstance(node.ctx, ast.Store)
        ]
        stores += bindings(owner).get(name, []) if owner else []
        is_fixed = owner and len(stores) == 1 and name not in _changed_names(owner)
        return _assigned(use.at(stores[0])) if is_fixed else []

    def _cells(self, whole: Written, key: object) -> list[Written]:
        found = ((row, cell(row.node, key, self._fields(row))) for row in self.of(whole))
        return [row.at(node) for row, node in found if node]

    def _fields(self, row: Written) -> list[str]:
        """The fields of the tests' own dataclass or named tuple that a row calls."""
        found = self.definition(row.at(row.node.func)) if isinstance(row.node, ast.Call) else None
        if found and isinstance(found.node, ast.ClassDef):
            return [unparse(n.target) for n in found.node.body if isinstance(n, ast.AnnAssign)]
        match found and found.node:
            case ast.Assign(value=ast.Call(args=[_, names]) as call) if (
                last_name(call) == "namedtuple"
            ):
                texts = (str(n.value) for n in ast.walk(names) if isinstance(n, ast.Constant))
                return " ".join(texts).replace(",", " ").split()
        return []

    def _key(self, index: Written) -> object:
        seen = self._scalars(index, [index.node.id]) if isinstance(index.node, ast.Name) else []
        try:
            return ast.literal_eval(seen[0] if len(seen) == 1 else unparse(index.node))
        except (ValueError, SyntaxError):
            return index

    def _current_rows(self, table: Written, at: Written, names: Sequence[str]) -> list[Written]:
        """The rows that look most like what the variables `names` held at the failure."""
        scalars = self._scalars(at, names)
        scores = {row: likeness(row.node, scalars) for row in self._rows(table)}
        best = max(scores.values(), default=0)
        return [row for row, score in scores.items() if score == best] or [table]

    def _rows(self, table: Written, view: str = "keys") -> Iterator[Written]:
        for end in self.of(table):
            match end.node:
                case ast.Call(ast.Attribute(owner, "items" | "keys" | "values" as part), []):
                    yield from self._rows(end.at(owner), part)
                case ast.Call(ast.Name("sorted" | "list" | "tuple" | "reversed"), [inner]):
                    yield from self._rows(end.at(inner))
                case ast.Call(ast.Name("enumerate"), [inner, *_]):
                    for row in self._rows(end.at(inner)):
                        yield row.at(ast.Tuple([ast.Tuple([]), row.node]))  # type: ignore[list-item]
                case ast.Call(ast.Name("zip"), columns):
                    cells = ([row.node for row in self._rows(end.at(c))] for c in columns)
                    for row_ in zip(*cells, strict=False):
                        yield end.at(ast.Tuple(list(row_)))
                case ast.BinOp(left, ast.Add(), right):
                    yield from (*self._rows(end.at(left)), *self._rows(end.at(right)))
                case node:
                    yield from map(end.at, rows(node, view) or ())

    def _scalars(self, at: Written, names: Sequence[str]) -> list[str]:
        function = next((n for n in at.file.ancestors(at.node) if isinstance(n, Function)), None)
        seen = self.mismatch.locals.get(function.name, {}) if function else {}
        return [scalar for name in names for scalar in seen.get(name, ())]


def _reaching(use: Written, name: str) -> list[ast.AST]:
    """The bindings of a name that may hold at a use; none if the test works its value out."""
    file, node = use
    around = list(file.ancestors(node))
    every = bindings_at(file, node, name) if around else []
    if not every or name in _changed_names(_scope_of(file, every[0])):
        return []
    here = (getattr(node, "lineno", 0), getattr(node, "col_offset", 0))
    earlier = [
        one
        for one in every
        if one not in around and (one.lineno, one.col_offset) < here  # type: ignore[attr-defined]
    ]
    found = []
    for binding in reversed(earlier or [one for one in every if one not in around]):
        found.append(binding)
        statement = file.statement_of(binding)
        if statement in around or file.parents[statement] in around:
            break
    return found


def _scope_of(file: SourceFile, binding: ast.AST) -> ast.AST:
    return next(node for node in file.ancestors(binding) if isinstance(node, Scope))


@lru_cache(maxsize=4096)
def _changed_names(scope: ast.AST) -> frozenset[str | None]:
    """The variables and attributes that count or collect something, and so hold a result."""
    found: set[str | None] = set()
    for node in ast.walk(scope):
        match node:
            case ast.Nonlocal(names) | ast.Global(names):
                found.update(names)
            case ast.AugAssign(target) | ast.Subscript(target, _, ast.Store()):
                found.add(last_name(target))
            case ast.Attribute(target, "append" | "extend" | "add" | "insert" | "update"):
                found.add(last_name(target))
    return frozenset(found)


def _assigned(definition: Written | None) -> list[Written]:
    match definition:
        case Written(file, ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)):
            return [Written(file, value)]
    return []


def _returned(definition: Written | None) -> list[Written]:
    if definition is None or not isinstance(definition.node, Function):
        return []
    exits = (n for n in own_nodes(definition.node) if isinstance(n, ast.Return | ast.Yield))
    return [definition.at(node.value) for node in exits if node.value]
