"""A definition made twice: the later one shadows the first, or it copies another module's."""

import ast
from collections.abc import Iterator

from fixers.source import SourceFile
from fixers.syntax.classes import decorators
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, bindings
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding, Severity
from workers.verify.interface import is_illustration

# Any other decorator may keep the first definition, as `overload` and `register` do.
_KEEP_NOTHING = {
    "abstractmethod",
    "classmethod",
    "dataclass",
    "parametrize",
    "property",
    "staticmethod",
}

Defined = Function | ast.ClassDef


def check(context: StaticContext) -> Iterator[Finding]:
    for file in context.diff.parsed:
        if twice := dict(_shadowing(file.new)):
            level: Severity = "doubt" if is_illustration(file.path) else "blocks"
            for name in sorted(twice.keys() - dict(_shadowing(file.old)).keys()):
                text = f"`{name}` is defined twice, and this one replaces the first."
                yield finding_at(file, twice[name], "defined-twice", level, text)
        if not context.is_test(file):
            yield from _copies(context, file)


def _shadowing(file: SourceFile) -> Iterator[tuple[str, Defined]]:
    for scope in (file.tree, *file.parents):
        if not isinstance(scope, ast.Module | ast.ClassDef):
            continue
        earlier: dict[str, Defined] = {}
        for node in (node for node in scope.body if isinstance(node, Defined)):
            first, earlier[node.name] = earlier.get(node.name), node
            if first is None or node.name == "_" or decorators(first) - _KEEP_NOTHING:
                continue
            between = range((first.end_lineno or 0) + 1, node.body[0].lineno + 1)
            is_used = any(
                isinstance(use, ast.Name) and use.id == node.name and use.lineno in between
                for use in ast.walk(scope)
            )
            if not is_used:
                yield ".".join(scope_path(file, node)), node


def _copies(context: StaticContext, file: FileDiff) -> Iterator[Finding]:
    had = bindings(file.old.tree) if file.old.tree else {}
    added = [n for n in _top_level(file.new) if not isinstance(had.get(n.name, [0])[0], Defined)]
    # A module's `__dir__` or `__getattr__` cannot be shared.
    for node in (node for node in added if not node.name.startswith("__")):
        for other in context.diff.after.mentioning(f"def {node.name}(", f"class {node.name}"):
            twin = next((one for one in _top_level(other) if one.name == node.name), None)
            if not twin or other.path in context.diff.paths or other.is_test:
                continue
            is_copy = ast.dump(twin) == ast.dump(node) and not is_illustration(other.path)
            if is_copy or _has_moved(context, node.name, file.path, other.path):
                text = f"This adds a second `{node.name}`, beside the one in `{other.path}`."
                yield finding_at(file, node, "copied-definition", "doubt", text)
                break


def _has_moved(context: StaticContext, name: str, origin: str, home: str) -> bool:
    old = context.last_good
    paths = [path for path in (origin, home) if old and path in old]
    return [p for p in paths if old and any(n.name == name for n in _top_level(old[p]))] == [origin]


def _top_level(file: SourceFile) -> list[Defined]:
    return [node for node in (file.tree.body if file.tree else ()) if isinstance(node, Defined)]
