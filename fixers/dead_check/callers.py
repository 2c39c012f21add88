"""Reads where a function's callers get two of its arguments from."""

import ast
import copy
from typing import NamedTuple

from fixers.analysis.nodes import block_of, nodes_in
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument, parameters, unpacks
from fixers.syntax.classes import class_around, decorators
from fixers.syntax.names import Function, dotted, last_name, own_nodes, resolve

_MOST_STEPS = 4


class ArgumentOrigin(NamedTuple):
    """How a call gets the two arguments, with the caller's own names left out."""

    recipe: tuple[str, ...]
    related: bool
    """Whether the two have a source in common."""
    makers: frozenset[str] = frozenset()
    """The repository's named functions that the values pass through."""


class Caller(NamedTuple):
    file: SourceFile
    node: ast.expr
    origin: ArgumentOrigin | None
    """None where the function is passed on, or called with arguments that cannot be read."""
    absent: bool = False
    """One of the two is None or left out, so there is nothing to compare."""

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.node.lineno}"

    def is_at(self, path: str, line: int) -> bool:
        return path == self.file.path and self.node.lineno <= line <= (self.node.end_lineno or 0)


def callers_of(
    source: Source, file: SourceFile, function: Function, names: tuple[str, str], depth: int = 0
) -> list[Caller]:
    """The uses in product code. A caller that only passes both on is replaced by its callers."""
    cls = class_around(file, function)
    called = {cls.name if cls and function.name == "__init__" else function.name}
    found = []
    for other in source.mentioning(*called):
        if other.is_test:
            continue
        renamed = {n.asname for n in other.parents if isinstance(n, ast.alias) and n.name in called}
        for node in other.parents:
            if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
                continue
            if last_name(node) in called | renamed and _may_mean(
                source, other, node, function, cls is not None
            ):
                bound = bool(cls) and "staticmethod" not in decorators(function)
                found += _callers_at(source, other, node, function, names, bound, depth)
    return found


def _may_mean(
    source: Source, file: SourceFile, node: ast.expr, function: Function, is_method: bool
) -> bool:
    found = resolve(source, file, node)
    if function.name == "__init__":
        parent = file.parents[node]
        return isinstance(parent, ast.Call) and parent.func is node
    return found.node is function if found else is_method and isinstance(node, ast.Attribute)


def _callers_at(
    source: Source,
    file: SourceFile,
    node: ast.expr,
    function: Function,
    names: tuple[str, str],
    bound: bool,
    depth: int,
) -> list[Caller]:
    call = file.parents[node]
    if not isinstance(call, ast.Call) or call.func is not node:
        return [Caller(file, node, None)]
    if unpacks(call):
        return [Caller(file, call, None)]
    defaults = parameters(function)
    given = [argument(call, n, list(defaults).index(n) - bound) or defaults[n] for n in names]
    first, second = given
    if first is None or second is None:
        return []  # Another function of the same name: this call would not fit ours.
    if isinstance(second, ast.Constant) and second.value is None:
        return [Caller(file, call, None, absent=True)]
    caller = file.function_at(call.lineno)
    tracer = _Tracer(source, file, caller)
    traced = [tracer.trace(value, call) for value in (first, second)]
    passed = tuple(dotted(value) or "" for value in traced)
    if caller and passed[0] != passed[1] and set(passed) <= set(parameters(caller)):
        outer = (
            callers_of(source, file, caller, (passed[0], passed[1]), depth + 1) if depth < 2 else []
        )
        return outer or [Caller(file, call, None)]
    return [Caller(file, call, tracer.origin(traced))]


class _Tracer:
    """Rewrites an argument in terms of the assignments before the call."""

    def __init__(self, source: Source, file: SourceFile, caller: Function | None) -> None:
        self._source = source
        self._file = file
        names = (n for n in own_nodes(caller or file.tree or ast.Pass()) if isinstance(n, ast.Name))
        self._stores = [name for name in names if isinstance(name.ctx, ast.Store)]
        self._makers: set[str] = set()

    def trace(
        self, value: ast.expr, before: ast.expr | ast.stmt, steps: int = _MOST_STEPS
    ) -> ast.expr:
        if isinstance(value, ast.Name):
            options = self._reaching(value.id, before, steps) if steps else [value]
            return options[0] if len(options) == 1 else ast.Set([*options])
        traced = copy.copy(value)
        for field, child in ast.iter_fields(value):
            if isinstance(value, ast.Call) and field == "func":
                traced.func = self._callee(value.func, before, steps)  # type: ignore[attr-defined]
            elif isinstance(child, ast.expr):
                setattr(traced, field, self.trace(child, before, steps))
            elif isinstance(child, list):
                items = [
                    self.trace(c, before, steps) if isinstance(c, ast.expr) else c for c in child
                ]
                setattr(traced, field, items)
        return traced

    def _callee(self, called: ast.expr, before: ast.expr | ast.stmt, steps: int) -> ast.expr:
        """A method of a value keeps its name and that value. All other callables count as one."""
        name = last_name(called) or ""
        if name != "forward" and any(self._source.mentioning(f"def {name}(")):
            self._makers.add(name)
        if isinstance(called, ast.Attribute) and not (dotted(called) or "").startswith("self."):
            return ast.Attribute(self.trace(called.value, before, steps), called.attr)
        return ast.Constant(...)

    def _reaching(self, name: str, before: ast.expr | ast.stmt, steps: int) -> list[ast.expr]:
        """The values that a name may have, back to the last assignment that always runs."""
        around = set(self._file.ancestors(before))
        stores = [store for store in self._stores if store.id == name]
        options: list[ast.expr] = []
        for store in reversed(stores):
            statement = self._file.statement_of(store)
            loops = any(
                isinstance(n, ast.For | ast.While) and n in around
                for n in self._file.ancestors(statement)
            )
            earlier = statement.lineno < before.lineno and (
                statement not in around or isinstance(statement, ast.For)
            )
            if earlier:
                options.append(self._assigned(store, statement, steps - 1))
                if self._is_certain(statement, before, around):
                    return options
            elif loops and not any(
                s.lineno < before.lineno
                and self._file.parents[self._file.statement_at(s.lineno) or s]
                is self._file.parents[statement]
                for s in stores
            ):
                # What the loop's last round left.
                options.append(self._assigned(store, statement, steps - 1))
        return [*options, ast.Name(name)]

    def _is_certain(
        self, statement: ast.stmt, before: ast.expr | ast.stmt, around: set[ast.AST]
    ) -> bool:
        parent = self._file.parents[statement]
        block = block_of(parent, statement)
        return any(other in around or other is before for other in block)

    def _assigned(self, store: ast.Name, statement: ast.stmt, steps: int) -> ast.expr:
        parent = self._file.parents[store]
        value = getattr(statement, "value", None) or getattr(statement, "iter", None)
        if value is None or isinstance(statement, ast.AugAssign):
            return ast.Constant(f"changed by {unparse(statement).partition(store.id)[2]}")
        if not isinstance(parent, ast.Tuple | ast.List):
            return self.trace(value, statement, steps)
        index = parent.elts.index(store)
        if isinstance(value, ast.Tuple) and len(value.elts) == len(parent.elts):
            return self.trace(value.elts[index], statement, steps)
        how = "whole"
        if isinstance(value, ast.Call):
            self._callee(value.func, statement, 0)
            zipped = dotted(value.func) == "zip" and index < len(value.args)
            if zipped:
                return self.trace(value.args[index], statement, steps)
            how = "computed" if value.args or value.keywords else "fetched"
        return ast.Subscript(
            ast.Name(f"<{how} {statement.lineno}>"), ast.Constant(f"{how} {index}")
        )

    def origin(self, traced: list[ast.expr]) -> ArgumentOrigin:
        leaves = [[n.id for n in nodes_in(value, ast.Name)] for value in traced]
        labels = {name: f"source{n}" for n, name in enumerate(dict.fromkeys(leaves[0] + leaves[1]))}
        recipe = []
        for value in map(copy.deepcopy, traced):
            for node in nodes_in(value, ast.Name):
                node.id = labels.get(node.id, node.id)
            recipe.append(unparse(value))
        return ArgumentOrigin(
            tuple(recipe), bool(set(leaves[0]) & set(leaves[1])), frozenset(self._makers)
        )
