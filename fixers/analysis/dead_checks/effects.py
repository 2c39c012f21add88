"""Tells what running a piece of code may change. Unknown code may change anything."""

import ast
import builtins
import re
from enum import IntEnum
from functools import cached_property

from fixers.analysis.dead_checks.variables import is_number, variables_of
from fixers.parsing import unparse
from fixers.source import Source, SourceFile
from fixers.syntax.classes import Class, ancestry, as_class, bases, decorators, is_super
from fixers.syntax.names import Function, bindings_at, dotted, last_name, qualified, resolve


class Effect(IntEnum):
    PURE = 0
    """Changes nothing, and gives the same result again."""
    HARMLESS = 1
    """Changes nothing that a condition reads, but its result may vary."""
    UNKNOWN = 2


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE_BUILTINS = _names(
    "abs all any bool bytes callable chr dict divmod enumerate float format frozenset getattr "
    "hasattr int isinstance issubclass len list max min ord pow range repr reversed round set "
    "slice sorted str sum super tuple type zip"
)
_PURE_METHODS = _names(
    "abs all any argmax astype bit_length bool clamp clone contiguous copy count cpu decode "
    "detach dim element_size encode endswith expand find flatten float format half index int "
    "is_contiguous is_floating_point is_integer isalnum isalpha isdigit isdisjoint issubset "
    "issuperset item items keys long lower lstrip masked_fill max mean min numel partition permute "
    "removeprefix removesuffix reshape rsplit rstrip size softmax split splitlines squeeze "
    "startswith stride strip sum to tolist transpose unsqueeze upper values view"
)
_PURE_IMPORTS = re.compile(
    r"math\.\w+|os\.path\.(join|basename|dirname|splitext)|re\.(match|fullmatch|search|sub)|"
    r"(torch|numpy)\.(all|any|equal|is_tensor|is_floating_point|isfinite|isinf|isnan)"
)
_HARMLESS_IMPORTS = re.compile(
    r"logging\.\w+|warnings\.warn|time\.(time|monotonic|perf_counter)|json\.(dumps|loads)|"
    r"copy\.(deep)?copy|collections\.\w+|pathlib\.\w*Path|"
    r"(torch|torch\.nn\.functional|numpy)\.(?!copyto|put|place|fill|set|apply|load)\w*[^_]"
)
_LOG_LEVELS = _names("debug info warning warn error exception critical")
_PLAIN_DECORATORS = _names("property staticmethod classmethod override final")
_PLAIN_BASES = _names("object ABC NamedTuple Generic Enum IntEnum StrEnum")
_OPAQUE = (ast.Await, ast.Yield, ast.YieldFrom, ast.AsyncFor, ast.With, ast.AsyncWith)
_REBINDING = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.ClassDef)
_MOST_SAME_NAME = 8
_MOST_DEPTH = 4


def builtin_name(file: SourceFile, node: ast.AST) -> str | None:
    """The name, if `node` is a built-in one that nothing shadows."""
    if isinstance(node, ast.Name) and hasattr(builtins, node.id):
        return None if bindings_at(file, node, node.id) else node.id
    return None


def _is_error(name: str | None) -> bool:
    found = getattr(builtins, name or "", None)
    return isinstance(found, type) and issubclass(found, BaseException)


def _is_stub(function: Function) -> bool:
    last = function.body[-1]
    idle = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
    abstract = isinstance(last, ast.Raise) and "NotImplemented" in unparse(last)
    return idle or abstract or isinstance(last, ast.Pass)


class Effects:
    """Reads the repository's functions where it can, and knows common library calls by name."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._known: dict[ast.AST, Effect] = {}
        self._depth = 0

    @cached_property
    def _defining(self) -> dict[str, list[SourceFile]]:
        found: dict[str, list[SourceFile]] = {}
        for file in self.source.mentioning("def "):
            if not file.is_test:
                for name in set(re.findall(r"(?m)^[ \t]+(?:async )?def (\w+)", file.text)):
                    found.setdefault(name, []).append(file)
        return found

    @cached_property
    def properties(self) -> set[str]:
        """The names that some class computes on access."""
        pattern = re.compile(r"@[\w.]*property\b.*\n(?:\s*@.*\n)*\s*def (\w+)|(\w+) = property\(")
        files = self.source.mentioning("property")
        return {"".join(names) for file in files for names in pattern.findall(file.text)}

    def of(self, file: SourceFile, *nodes: ast.AST) -> Effect:
        worst = Effect.PURE
        for part in (part for node in nodes for part in ast.walk(node)):
            if part not in self._known:
                self._known[part] = self._own(file, part)
            worst = max(worst, self._known[part])
            if worst is Effect.UNKNOWN:
                break
        return worst

    def _own(self, file: SourceFile, node: ast.AST) -> Effect:
        match node:
            case ast.Call():
                return self._call(file, node)
            case ast.Attribute(attr=name, ctx=ast.Load()) if name in self.properties:
                return self._methods(name) if name in self._defining else Effect.UNKNOWN
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                changes = not self._is_private(file, node.value)
            case ast.AugAssign(target=ast.Name() as target, value=value):
                changes = not is_number(value) and not self._is_private(file, target)
            case ast.Name(id=name, ctx=ast.Load()):
                changes = name in variables_of(file, node).iterators
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                changes = bool(node.decorator_list)
            case _:
                changes = isinstance(node, _OPAQUE + _REBINDING)
        return Effect.UNKNOWN if changes else Effect.PURE

    @staticmethod
    def _is_private(file: SourceFile, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in variables_of(file, node).private

    def _call(self, file: SourceFile, call: ast.Call) -> Effect:
        if any(
            word.arg in ("out", "inplace")
            or (word.arg == "key" and not isinstance(word.value, ast.Lambda))
            for word in call.keywords
        ):
            return Effect.UNKNOWN
        if name := builtin_name(file, call.func):
            if name in _PURE_BUILTINS:
                return Effect.PURE
            is_harmless = name in ("print", "object") or _is_error(name)
            return Effect.HARMLESS if is_harmless else Effect.UNKNOWN
        definition = resolve(self.source, file, call.func)
        if cls := as_class(definition):
            return self._construction(cls)
        if definition and isinstance(definition.node, Function):
            home, function = definition.file, definition.node
            is_rebound = len(bindings_at(home, home.parents[function], function.name)) > 1
            return Effect.UNKNOWN if is_rebound else self._function(home, function)
        if isinstance(call.func, ast.Attribute) and _is_logging(call.func):
            return Effect.HARMLESS
        if imported := qualified(file, call.func):
            if _PURE_IMPORTS.fullmatch(imported):
                return Effect.PURE
            return Effect.HARMLESS if _HARMLESS_IMPORTS.fullmatch(imported) else Effect.UNKNOWN
        return self._method_call(file, call)

    def _method_call(self, file: SourceFile, call: ast.Call) -> Effect:
        if not isinstance(call.func, ast.Attribute):
            return Effect.UNKNOWN
        owner, name = call.func.value, call.func.attr
        if self._is_private(file, owner):
            return Effect.HARMLESS
        if isinstance(owner, ast.Constant):
            return Effect.PURE
        looks_up = name == "get" and call.args and not call.keywords
        is_own = name in self._defining and name not in self.properties
        if name in _PURE_METHODS or looks_up or (is_own and not _is_library_method(name)):
            return self._methods(name)
        return Effect.UNKNOWN

    def _methods(self, name: str) -> Effect:
        """The worst of the repository's methods of this name, since the receiver may be any."""
        files = self._defining.get(name, [])
        if len(files) > _MOST_SAME_NAME:
            return Effect.UNKNOWN
        methods = (
            self._function(file, node)
            for file in files
            for node, parent in file.parents.items()
            if isinstance(node, Function) and node.name == name and isinstance(parent, ast.ClassDef)
        )
        return max(methods, default=Effect.PURE if not files else Effect.UNKNOWN)

    def _function(self, file: SourceFile, function: Function) -> Effect:
        opaque = _is_stub(function) or not decorators(function) <= _PLAIN_DECORATORS
        return Effect.UNKNOWN if opaque else self._nested(file, function.body)

    def _nested(self, file: SourceFile, nodes: list[ast.stmt] | list[ast.expr]) -> Effect:
        if self._depth >= _MOST_DEPTH:
            return Effect.UNKNOWN
        self._depth += 1
        try:
            return self.of(file, *nodes)
        finally:
            self._depth -= 1

    def _construction(self, cls: Class) -> Effect:
        worst = Effect.HARMLESS
        for owner in ancestry(self.source, cls):
            names = (last_name(base) for base in owner.node.bases)
            foreign = [name for name in names if name not in _PLAIN_BASES and not _is_error(name)]
            if len(foreign) > len(bases(self.source, owner)) or not makes_instances(owner):
                return Effect.UNKNOWN
            for method in filter(None, map(owner.method, ("__init__", "__post_init__"))):
                for statement in method.body:
                    worst = max(worst, self._initialising(owner.file, statement))
        return worst

    def _initialising(self, file: SourceFile, statement: ast.stmt) -> Effect:
        """Like any statement, but setting an attribute of the new object changes nothing else."""
        match statement:
            case (
                ast.Assign(targets=[ast.Attribute(value=owner, attr=name)], value=value)
                | ast.AnnAssign(
                    target=ast.Attribute(value=owner, attr=name), value=ast.expr() as value
                )
            ) if dotted(owner) == "self" and name not in self.properties:
                return self._nested(file, [value])
            case ast.Expr(ast.Call(ast.Attribute(owner, "__init__"), args, [])) if is_super(owner):
                return self._nested(file, args)
        return self._nested(file, [statement])


def makes_instances(cls: Class) -> bool:
    """Whether nothing in the class's own definition can make a call give something else."""
    plain = decorators(cls.node) <= {"dataclass", "final", "total_ordering"}
    return plain and not cls.node.keywords and "__new__" not in cls.members


def _is_logging(method: ast.Attribute) -> bool:
    return method.attr in _LOG_LEVELS and "log" in (last_name(method.value) or "").lower()


def _is_library_method(name: str) -> bool:
    """Whether a built-in container or a stream has such a method, whatever the repository has."""
    verbs = name.endswith("_") or re.match(r"read|write|recv|send|put|next|close|wait|run", name)
    return bool(verbs) or any(hasattr(kind, name) for kind in (list, dict, set))
