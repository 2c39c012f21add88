"""A parameter, variable, definition or statement that the patch leaves without effect."""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from fixers.analysis.nodes import nodes_in
from fixers.drift.rules import changes
from fixers.source import Source, SourceFile
from fixers.syntax.classes import decorators, is_abstract, is_super, statements
from fixers.syntax.history import declared
from fixers.syntax.names import Function, bindings, last_name, qualified, resolve
from workers.verify.context import StaticContext, finding_at
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding
from workers.verify.interface import interface_of, touched

_CHECK = "dead-code"
_PLAIN = {"cached_property", "classmethod", "dataclass", "lru_cache", "property", "staticmethod"}
_JUMPS = ast.Return | ast.Raise | ast.Continue | ast.Break


def check(context: StaticContext) -> Iterator[Finding]:
    product = context.product
    for file in product:
        changed = set(touched(file, file.new))
        for name, new in file.new_functions.items():
            old = file.old_functions.get(name)
            if old and (new in changed or old in touched(file, file.old)):
                yield from _in_function(file, old, new)
    lost: Counter[str] = Counter()
    for file in product:
        lost.update(_reads(file.old, touched(file, file.old)))
    for file in product:
        lost.subtract(_reads(file.new, touched(file, file.new)))
    for name in sorted(+lost):
        yield from _unused_definitions(context, name)


def _reads(file: SourceFile, nodes: list[ast.AST]) -> list[str]:
    return [name for node in nodes if (name := _read(node)) and not _may_go(file, node)]


def _read(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            return name
        case ast.Attribute(value, name, ast.Load()) if not is_super(value):
            return name
    return None


def _may_go(file: SourceFile, node: ast.AST) -> bool:
    """Whether a read may be removed with no finding here.

    That holds in a check, whose removal is judged elsewhere, and in a call of a function that its
    library has changed.
    """
    for outer in file.ancestors(node):
        if isinstance(outer, ast.Call):
            names = (qualified(file, outer.func), f".{last_name(outer)}")
            if any(name in rule.calls for rule in changes() for name in names):
                return True
        if isinstance(outer, ast.stmt):
            last = outer.body[-1] if isinstance(outer, ast.If) else outer
            return isinstance(last, ast.Raise | ast.Assert)
    return False


def _in_function(file: FileDiff, old: Function, new: Function) -> Iterator[Finding]:
    now = {node.id for node in nodes_in(new, ast.Name) if _read(node)}
    if {"locals", "vars"} & now or is_abstract(new) or not statements(new):
        return
    outer = (node for node in ast.walk(new) if isinstance(node, ast.Global | ast.Nonlocal))
    shared = {name for node in outer for name in node.names}
    was = set(_reads(file.old, list(nodes_in(old, ast.Name))))
    for name, (node, *_) in bindings(new).items():
        if name in now | shared | {"self", "cls"} or isinstance(node, ast.alias):
            continue
        if node is new.args.kwarg and not old.args.kwarg:
            text = f"`{new.name}` now accepts any keyword, and reads none of them."
            yield finding_at(file, node, _CHECK, "doubt", text)
        elif name in was and name in bindings(old):
            text = f"`{new.name}` no longer reads `{name}`, which now has no effect."
            yield finding_at(file, node, _CHECK, "doubt", text)
    if len(unreachable := _unreachable(new)) > len(_unreachable(old)):
        yield finding_at(file, unreachable[0], _CHECK, "doubt", "This can no longer be reached.")


def _unreachable(function: Function) -> list[ast.stmt]:
    fields = (getattr(n, f, None) for n in ast.walk(function) for f in ("body", "orelse"))
    blocks = (block for block in fields if isinstance(block, list))
    pairs = (pair for block in blocks for pair in pairwise(block))
    return [following for statement, following in pairs if isinstance(statement, _JUMPS)]


def _unused_definitions(context: StaticContext, name: str) -> Iterator[Finding]:
    found = []
    is_tested = False
    for file in interface_of(context.diff).files_using({name}):
        if file.is_test:
            is_tested = True
        elif any(_mentions(node, name) for node in file.parents):
            return
        else:
            found += [(file, node) for node in _definitions(file, name)]
    for file, node in found if len(found) == 1 else ():
        is_new = bool(context.last_good) and not _had(context.last_good, file.path, name)
        # What tests use may be offered to the repository's users, unless it is private or new.
        is_internal = is_new or name.startswith("_") or not is_tested
        if is_internal and _was_used(context, file.path, name):
            text = f"The patch removes the last use of `{name}` outside tests."
            line = getattr(node, "lineno", None)
            yield Finding(check=_CHECK, level="doubt", path=file.path, line=line, text=text)


def _was_used(context: StaticContext, path: str, name: str) -> bool:
    """Whether the removed code used the definition in `path`, and not a namesake."""
    before = context.diff.before
    for file in context.diff.parsed if _had(before, path, name) else ():
        for node in (node for node in touched(file, file.old) if _read(node) == name):
            found = resolve(before, file.old, node)
            is_method = isinstance(node, ast.Attribute) and not qualified(file.old, node)
            if (
                found.file.path == path and not isinstance(found.node, ast.arg)
                if found
                else is_method
            ):
                return True
    return False


def _mentions(node: ast.AST, name: str) -> bool:
    match node:
        case ast.alias(word) | ast.Constant(str(word)):
            return word == name
    return _read(node) == name


def _definitions(file: SourceFile, name: str) -> list[ast.AST]:
    scopes = (n for n in (file.tree, *file.parents) if isinstance(n, ast.Module | ast.ClassDef))
    nodes = filter(None, (declared(scope).get(name) for scope in scopes))
    return [
        n for n in nodes if not isinstance(n, Function | ast.ClassDef) or decorators(n) <= _PLAIN
    ]


def _had(source: Source | None, path: str, name: str) -> bool:
    return bool(source and path in source and _definitions(source[path], name))
