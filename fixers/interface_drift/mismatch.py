"""Finds the call and the function that a `TypeError` about arguments is between."""

import ast
import builtins
import re
from collections.abc import Iterator

from fixers.interface_drift.case import Case
from fixers.source import SourceFile
from fixers.syntax.classes import ancestry, as_class, class_around, is_self, is_super, member
from fixers.syntax.history import scope_path
from fixers.syntax.names import Definition, Function, last_name, qualified, resolve

Call = tuple[SourceFile, ast.Call]
_MISMATCH = re.compile(
    r"([\w.<>]+)\(\) (?:got an unexpected keyword argument '(\w+)'|got multiple values"
    r"|missing \d+ required|takes (?:\d+|from \d+ to \d+) positional)"
)


def failed_call(case: Case) -> tuple[Definition, Call] | None:
    """The function, lambda or dataclass that refused its arguments, and the call of it."""
    found = _MISMATCH.match(case.failure.cause.message)
    if case.failure.cause.type != "TypeError" or not found:
        return None
    path = [part for part in found[1].split(".") if part != "<locals>"]
    calls = [
        (file, node)
        for file, node in case.suspects
        if isinstance(node, ast.Call) and not _passes_self(node)
    ]
    if found[2]:
        calls = [(f, c) for f, c in calls if any(item.arg == found[2] for item in c.keywords)]
    callees = _named(case, path)
    for file, call in calls:
        if (meant := _callee(case, file, call)) in callees and meant:
            return meant, (file, call)
    named = [(f, c) for f, c in calls if last_name(c) in path[-2:]] or [
        (f, c) for f, c in calls if not _is_builtin(c)
    ]
    ran = [callee for callee in callees if case.ran(*callee)] or callees
    if named and len(ran) > 1 and path[-1] == "<lambda>":
        ran = [
            one
            for one in ran
            if (last_name(named[0][1]) or "") in one.file.lines[getattr(one.node, "lineno", 1) - 1]
        ]
    return (ran[0], named[0]) if named and len(ran) == 1 else None


def _is_builtin(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and hasattr(builtins, call.func.id)


def _named(case: Case, path: list[str]) -> list[Definition]:
    if path[-1] == "<lambda>":
        lambdas = (
            Definition(f, n)
            for f in case.test_files
            for n in f.parents
            if isinstance(n, ast.Lambda)
        )
        return [one for one in lambdas if scope_path(*one) == path[:-1] or len(path) == 1]
    scopes = [
        Definition(file, node)
        for file in case.source.mentioning(
            *(f"{word} {name}" for word in ("def", "class") for name in path[-2:][:1])
        )
        for node in file.parents
        if isinstance(node, Function | ast.ClassDef)
    ]
    functions = [
        one
        for one in scopes
        if scope_path(*one)[-len(path) :] == path and isinstance(one.node, Function)
    ]
    generated = [one for one in scopes if [*scope_path(*one), "__init__"] == path]
    return functions or generated


def _callee(case: Case, file: SourceFile, call: ast.Call) -> Definition | None:
    """What a call calls, where its spelling tells."""
    owner = class_around(file, call)
    if owner and isinstance(call.func, ast.Attribute) and is_self(call.func.value):
        return member(case.source, owner, call.func.attr)
    if owner and isinstance(call.func, ast.Attribute) and is_super(call.func.value):
        inherited = (
            member(case.source, cls, call.func.attr) for cls in ancestry(case.source, owner)[1:]
        )
        return next(filter(None, inherited), None)
    found = resolve(case.source, file, call.func)
    cls = as_class(found)
    return (member(case.source, cls, "__init__") or found) if cls else found


def calls_of(case: Case, callee: Definition) -> Iterator[Call]:
    """The calls that surely mean `callee`: by their spelling, or as the only method of its name."""
    name, owner = getattr(callee.node, "name", ""), class_around(*callee)
    homonyms = [
        f
        for f in case.source.mentioning(f"def {name}(")
        for n in f.parents
        if isinstance(n, Function) and n.name == name
    ]
    is_unique = (
        bool(owner)
        and len(homonyms) == 1
        and not any(hasattr(kind, name) for kind in (str, list, dict, set))
    )
    for file in case.source.mentioning(name, *([owner.name] if owner else [])):
        for call in file.parents:
            if not isinstance(call, ast.Call) or _passes_self(call):
                continue
            meant = _callee(case, file, call)
            is_method_call = isinstance(call.func, ast.Attribute) and last_name(call) == name
            if meant == callee or (
                not meant and is_unique and is_method_call and not qualified(file, call.func)
            ):
                yield file, call


def _passes_self(call: ast.Call) -> bool:
    """`Base.method(self, ...)`, whose arguments stand one place further on."""
    holder = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else None
    return bool(holder and holder[0].isupper() and call.args and is_self(call.args[0]))
