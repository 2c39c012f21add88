"""Reads what cannot change at run time: constants, enum members, classes, results never None."""

import ast
import builtins
import re
from functools import cached_property

from fixers.analysis.dead_checks.effects import builtin_name, makes_instances
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.classes import Class, ancestry, as_class, class_around
from fixers.syntax.names import (
    Definition,
    Function,
    bindings,
    dotted,
    last_name,
    own_nodes,
    qualified,
    resolve,
)

DISPLAYS: dict[type[ast.AST], type] = {
    ast.List: list,
    ast.ListComp: list,
    ast.Dict: dict,
    ast.DictComp: dict,
    ast.Set: set,
    ast.SetComp: set,
    ast.Tuple: tuple,
    ast.JoinedStr: str,
}
BUILTIN_TYPES = (bool, int, float, str, bytes, tuple, frozenset, list, dict, set, type(None))
_FACTORIES = re.compile(
    r"collections\.\w+|pathlib\.\w*Path|random\.Random|threading\.R?Lock|logging\.getLogger|"
    r"time\.(time|monotonic|perf_counter)|numpy\.random\.default_rng|math\.\w+|"
    r"(torch|numpy)\.((zeros|ones|empty|full)(_like)?|arange|array|asarray|tensor|as_tensor|eye|"
    r"cat|stack|device|Generator)"
)


class Constants:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def _changed(self) -> set[str]:
        """Capitalised names that product code may rebind or change in place."""
        pattern = re.compile(
            r"\bglobal ([\w, ]+)|\.([A-Z_][A-Z0-9_]+) *(?::[^=\n]+)?[-+|*]?=(?!=)|"
            r"\b([A-Z_][A-Z0-9_]+)"
            r"(?:\.(?:add|append|extend|insert|update|remove|pop|clear|discard)\b|\[.*\] *=(?!=))"
        )
        files = (f for f in self._source.mentioning("=") if not f.is_test)
        found = (" ".join(match) for file in files for match in pattern.findall(file.text))
        return {name for names in found for name in re.findall(r"\w+", names)}

    def is_constant(self, node: ast.expr) -> bool:
        """Whether a name from outside the function is spelt and treated as a constant."""
        name = last_name(node) or ""
        return bool(dotted(node)) and name.isupper() and name not in self._changed

    def _definition(self, file: SourceFile, node: ast.expr) -> Definition | None:
        """The only, unconditional assignment of a constant."""
        found = resolve(self._source, file, node)
        if not found or not found.value:
            return None
        scope = found.file.parents[found.node]
        if not isinstance(scope, ast.Module | ast.ClassDef):
            return None
        return found if len(bindings(scope).get(last_name(node) or "", ())) == 1 else None

    def value(self, file: SourceFile, node: ast.expr) -> tuple[SourceFile, ast.expr] | None:
        """The expression that a module's constant stands for."""
        found = self._definition(file, node) if self.is_constant(node) else None
        if found and found.value and not class_around(found.file, found.node):
            return found.file, found.value
        return None

    def member(self, file: SourceFile, node: ast.expr) -> tuple[Class, str] | None:
        """An enum member's class, and a label that it shares only with its aliases."""
        found = self._definition(file, node)
        cls = found and class_around(found.file, found.node)
        if not found or not cls or [last_name(base) for base in cls.node.bases] != ["Enum"]:
            return None
        values = [n.value for n in cls.node.body if isinstance(n, ast.Assign)]
        if all(unparse(value).endswith("auto()") for value in values):
            return cls, last_name(node) or ""
        literals = [value.value for value in values if isinstance(value, ast.Constant)]
        distinct = len(set(literals)) == len(values)
        return (cls, last_name(node) or "") if distinct else None

    def lineage(self, file: SourceFile, node: ast.expr) -> list[str]:
        """Labels for a class and its known ancestors; none if `node` may be anything else."""
        if name := builtin_name(file, node):
            found = getattr(builtins, name)
            return [kind.__name__ for kind in found.__mro__] if isinstance(found, type) else []
        definition = resolve(self._source, file, node)
        if cls := as_class(definition):
            return self.class_lineage(cls)
        imported = None if definition else qualified(file, node)
        return [imported] if imported else []

    def class_lineage(self, cls: Class) -> list[str]:
        return [Definition(*owner).place for owner in ancestry(self._source, cls)]

    def instantiated(self, file: SourceFile, call: ast.Call) -> Class | None:
        cls = as_class(resolve(self._source, file, call.func))
        plain = cls and all(map(makes_instances, ancestry(self._source, cls)))
        return cls if plain else None

    def is_never_none(self, file: SourceFile, node: ast.expr | None, depth: int = 2) -> bool:
        if isinstance(node, ast.Constant):
            return node.value is not None
        if not isinstance(node, ast.Call):
            return isinstance(node, (*DISPLAYS, ast.BinOp, ast.Lambda, ast.GeneratorExp))
        if name := builtin_name(file, node.func):
            return isinstance(getattr(builtins, name), type) or name in ("len", "sorted", "open")
        found = resolve(self._source, file, node.func)
        if not found:
            return bool(_FACTORIES.fullmatch(qualified(file, node.func) or ""))
        if not isinstance(found.node, ast.FunctionDef):
            return bool(self.instantiated(file, node))
        return depth > 0 and self._always_returns(found.file, found.node, depth - 1)

    def _always_returns(self, file: SourceFile, function: Function, depth: int) -> bool:
        scope = file.parents[function]
        only = isinstance(scope, ast.Module) and len(bindings(scope)[function.name]) == 1
        if not only or function.decorator_list or not isinstance(function.body[-1], ast.Return):
            return False
        returns = (node for node in own_nodes(function) if isinstance(node, ast.Return))
        return all(self.is_never_none(file, node.value, depth) for node in returns)
