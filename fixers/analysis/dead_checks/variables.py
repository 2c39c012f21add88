"""What a function's own text says about its variables."""

import ast
import re
from functools import cached_property, lru_cache

from fixers.analysis.nodes import nodes_in
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function, bindings, dotted, last_name

_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_ITERATOR_MAKERS = frozenset({"iter", "map", "filter", "zip", "open", "enumerate", "reversed"})
_ITERATOR_HINT = re.compile(r"Iterator|Iterable|Generator|IO\b")


def is_number(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def bound_by(*nodes: ast.AST) -> set[str]:
    """The names that these very nodes, not their children, bind or delete."""
    names: set[str | None] = set()
    for part in nodes:
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            names.add(part.id)
        elif isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
        else:
            names |= {getattr(part, "name", None), getattr(part, "rest", None)}
    return {name for name in names if isinstance(name, str)}


class Variables:
    def __init__(self, file: SourceFile, function: Function | None) -> None:
        self._file = file
        self._function = function
        self._nodes = list(ast.walk(function)) if function else []
        self._bindings = bindings(function) if function else {}

    @cached_property
    def uses(self) -> dict[str, list[ast.Name]]:
        found: dict[str, list[ast.Name]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                found.setdefault(node.id, []).append(node)
        return found

    @cached_property
    def shared(self) -> set[str]:
        """Names that other code can rebind."""
        declared = (n.names for n in self._nodes if isinstance(n, ast.Global | ast.Nonlocal))
        lazy = (n for n in self._nodes if isinstance(n, ast.GeneratorExp))
        walruses = (n for generator in lazy for n in nodes_in(generator, ast.NamedExpr))
        return {name for names in declared for name in names} | {n.target.id for n in walruses}

    @cached_property
    def local(self) -> set[str]:
        return set(self._bindings) - self.shared

    @cached_property
    def hints(self) -> dict[str, str]:
        """The parameters' annotations."""
        args = (bound[0] for bound in self._bindings.values())
        return {
            a.arg: unparse(a.annotation) for a in args if isinstance(a, ast.arg) and a.annotation
        }

    @cached_property
    def private(self) -> set[str]:
        """Containers made here that nothing else can reach."""
        return {
            name
            for name in self.local
            if all(
                isinstance(getattr(b, "value", None), _CONTAINERS)
                and len(getattr(b, "targets", [b])) == 1
                for b in self._bindings[name]
            )
            and all(map(self._keeps_private, self.uses.get(name, ())))
        }

    def _keeps_private(self, use: ast.Name) -> bool:
        around = list(self._file.ancestors(use))
        scope = next(n for n in around if isinstance(n, Function | ast.Lambda | ast.GeneratorExp))
        if scope is not self._function:
            return False
        match around:
            case [ast.Attribute() as method, ast.Call(func=called), *_]:
                return method is called
            case [ast.Subscript() | ast.If() | ast.Assert() | ast.UnaryOp() | ast.Compare(), *_]:
                return True
            case [ast.Call(ast.Name("len")), *_]:
                return True
        returned = any(isinstance(node, ast.Return) for node in around)
        return returned and not any(isinstance(node, ast.Try) for node in around)

    @cached_property
    def iterators(self) -> set[str]:
        """Names that may hold an iterator, which changes when it is read."""
        found = {name for name, hint in self.hints.items() if _ITERATOR_HINT.search(hint)}
        for node in self._nodes:
            match node:
                case ast.Call(ast.Name("next"), [ast.Name(name), *_]):
                    found.add(name)
                case ast.Assign(targets=[ast.Name(name)], value=value):
                    made = isinstance(value, ast.Call) and last_name(value) in _ITERATOR_MAKERS
                    if made or isinstance(value, ast.GeneratorExp):
                        found.add(name)
        return self.with_aliases(found)

    @cached_property
    def scalars(self) -> set[str]:
        """Names that the function treats as numbers."""
        found: set[str | None] = {n for n, hint in self.hints.items() if hint in ("int", "float")}
        defaults = parameters(self._function) if self._function else {}
        found |= {name for name, default in defaults.items() if is_number(default)}
        for node in self._nodes:
            match node:
                case ast.BinOp(left, op, right):
                    scaled = isinstance(op, ast.Mult | ast.Div | ast.FloorDiv)
                    if scaled or is_number(right):
                        found |= {dotted(left), dotted(right)}
                case ast.Call(ast.Name("range"), args):
                    found |= set(map(dotted, args))
                case ast.Slice(lower, upper):
                    found |= {dotted(lower), dotted(upper)}
        return set(filter(None, found))

    def with_aliases(self, names: set[str]) -> set[str]:
        """`names`, and those that a plain assignment may make the same object."""
        groups = [
            {n.id for n in (*node.targets, node.value) if isinstance(n, ast.Name)}
            for node in self._nodes
            if isinstance(node, ast.Assign)
        ]
        while more := {name for group in groups if group & names for name in group} - names:
            names = names | more
        return names


_variables = lru_cache(maxsize=1024)(Variables)


def variables_of(file: SourceFile, node: ast.AST) -> Variables:
    """Those of the function that is, or is around, `node`."""
    functions = (n for n in (node, *file.ancestors(node)) if isinstance(n, Function))
    return _variables(file, next(functions, None))
