"""Finds the call and the function behind a `TypeError` about arguments."""

import ast
import builtins
import re
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.interface_drift.context import FailureContext
from fixers.source import SourceFile
from fixers.syntax.calls import keyword
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    class_around,
    classes_in,
    is_self,
    is_super,
    member,
)
from fixers.syntax.history import declared, scope_path
from fixers.syntax.names import Definition, Function, last_name, qualified, resolve

CallInFile = tuple[SourceFile, ast.Call]
_MISMATCH = re.compile(
    r"([\w.<>]+)\(\) (?:got an unexpected keyword argument '(\w+)'|got multiple values"
    r"|missing \d+ required|takes (?:\d+|from \d+ to \d+) positional)"
)


def failed_call(context: FailureContext) -> tuple[Definition, CallInFile] | None:
    """The function, lambda or dataclass that refused its arguments, and the call of it."""
    found = _MISMATCH.match(context.failure.cause.message)
    if context.failure.cause.type != "TypeError" or not found:
        return None
    path, stray = [part for part in found[1].split(".") if part != "<locals>"], found[2]
    calls = [(file, node) for file, node in context.nodes if isinstance(node, ast.Call)]
    calls = [(file, call) for file, call in calls if not stray or keyword(call, stray)]
    callees = _lambdas(context, path) if path[-1] == "<lambda>" else _named(context, path)
    for call in calls:
        if (meant := callee_of(context, *call)) and meant in callees:
            return meant, call
    by_name = [(file, call) for file, call in calls if last_name(call) in path[-2:]]
    calls = by_name or [(file, call) for file, call in calls if not _is_builtin(call)]
    ran = [callee for callee in callees if context.ran(*callee)] or callees
    if calls and len(ran) > 1:
        ran = [one for one in ran if _is_installed_as(one, last_name(calls[0][1]) or "")]
    return (ran[0], calls[0]) if calls and len(ran) == 1 else None


def _is_builtin(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and hasattr(builtins, call.func.id)


def _is_installed_as(function: Definition, name: str) -> bool:
    return name in function.file.lines[getattr(function.node, "lineno", 1) - 1]


def _lambdas(context: FailureContext, path: list[str]) -> list[Definition]:
    nodes = (Definition(file, node) for file in context.test_files for node in file.parents)
    lambdas = (one for one in nodes if isinstance(one.node, ast.Lambda))
    return [one for one in lambdas if len(path) == 1 or scope_path(*one) == path[:-1]]


def _named(context: FailureContext, path: list[str]) -> list[Definition]:
    """The functions of a qualified name; for a generated `__init__`, the class."""
    outer = path[-2:][0]
    files = context.source.mentioning(f"def {outer}", f"class {outer}")
    nodes = [Definition(file, node) for file in files for node in file.parents]
    functions = (one for one in nodes if isinstance(one.node, Function))
    classes = (one for one in nodes if isinstance(one.node, ast.ClassDef))
    written = [one for one in functions if scope_path(*one)[-len(path) :] == path]
    return written or [one for one in classes if [*scope_path(*one), "__init__"] == path]


def callee_of(context: FailureContext, file: SourceFile, call: ast.Call) -> Definition | None:
    """What a call calls, where the source alone shows it."""
    owner = class_around(file, call)
    if owner and isinstance(call.func, ast.Attribute) and is_self(call.func.value):
        return member(context.source, owner, call.func.attr)
    if owner and isinstance(call.func, ast.Attribute) and is_super(call.func.value):
        parents = ancestry(context.source, owner)[1:]
        return next(
            filter(None, (member(context.source, c, call.func.attr) for c in parents)), None
        )
    found = resolve(context.source, file, call.func)
    cls = as_class(found)
    return (member(context.source, cls, "__init__") or found) if cls else found


def class_of(context: FailureContext, file: SourceFile, holder: ast.expr) -> Class | None:
    """The class of an expression, where the source alone shows it."""
    if is_self(holder) or is_super(holder):
        return class_around(file, holder)
    found = resolve(context.source, file, holder)
    if found and isinstance(found.node, ast.arg) and found.node.annotation:
        return as_class(resolve(context.source, found.file, found.node.annotation))
    file, made = (found.file, found.value) if found and found.value else (file, holder)
    return as_class(
        resolve(context.source, file, made.func if isinstance(made, ast.Call) else made)
    )


def calls_of(context: FailureContext, callee: Definition) -> Iterator[CallInFile]:
    """The calls that surely mean `callee`: they resolve to it, or no other has its name."""
    name, owner = getattr(callee.node, "name", ""), class_around(*callee)
    named = set(uses_of(context, callee)) if owner else set()
    for file in context.source.mentioning(name, owner.name if owner else name):
        for call in file.parents:
            if isinstance(call, ast.Call) and not passes_self(call):
                meant = callee_of(context, file, call)
                if meant == callee or (not meant and (file, call.func) in named):
                    yield file, call


def uses_of(context: FailureContext, method: Definition) -> Iterator[tuple[SourceFile, ast.expr]]:
    """The reads of an attribute that surely mean a method or property."""
    name = getattr(method.node, "name", "")
    is_unique = _is_only_member(context, name)
    for file in context.source.mentioning(f".{name}"):
        for use in nodes_in(file.tree, ast.Attribute):
            if use.attr == name and isinstance(use.ctx, ast.Load):
                cls = class_of(context, file, use.value)
                meant = member(context.source, cls, name) if cls else None
                if meant == method or (not meant and is_unique and not qualified(file, use)):
                    yield file, use


def _is_only_member(context: FailureContext, name: str) -> bool:
    classes = (cls for file in context.product(name) for cls in classes_in(file))
    count = sum(name in declared(cls.node) for cls in classes)
    return count == 1 and not any(hasattr(kind, name) for kind in (str, list, dict, set))


def passes_self(call: ast.Call) -> bool:
    """`Base.method(self, ...)`, whose arguments stand one place further on."""
    holder = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else None
    return bool(holder and holder[0].isupper() and call.args and is_self(call.args[0]))
