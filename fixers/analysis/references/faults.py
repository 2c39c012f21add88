"""The imports, attributes, calls and patch targets that cannot work."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.references.signatures import signature_of
from fixers.analysis.references.targets import Target, Targets
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.classes import Class, decorators
from fixers.syntax.names import Function, dotted, imported_module, last_name

_EXPECTS_AN_ERROR = re.compile(r"raises|suppress|xfail|skip", re.IGNORECASE)
_ASKS_FIRST = re.compile(r"hasattr|getattr|isinstance|version|\bPY\w*|signature", re.IGNORECASE)
_LOOKUP_ERRORS = re.compile(r"\b(Base)?Exception|(Attribute|Import|ModuleNotFound|Name|Type)Error")
_PATCHERS = re.compile(r"(.*\.)?(patch|patch\.object)|.*\.(setattr|delattr|spy)")


class BrokenUse(NamedTuple):
    name: str
    text: str
    is_certain: bool = True
    """False if a build step or a subclass outside the repository may supply the name."""


def name_used(node: ast.AST) -> str | None:
    """The name that an import, attribute, call or patch target looks up."""
    match node:
        case ast.alias(name) | ast.Attribute(attr=name, ctx=ast.Load()):
            return name.rpartition(".")[2]
        case ast.Call():
            text = patch_target(node)
            return str(text.value).rpartition(".")[2] if text else last_name(node)
    return None


def patch_target(call: ast.Call) -> ast.Constant | None:
    """The string by which `mock.patch` or `monkeypatch` is told what to replace."""
    if not _PATCHERS.fullmatch(dotted(call.func) or ""):
        return None
    strings = (n for n in call.args[:2] if isinstance(n, ast.Constant) and isinstance(n.value, str))
    return next((n for n in strings if re.fullmatch(r"[\w.]+", str(n.value))), None)


def patched_owner(targets: Targets, file: SourceFile, call: ast.Call) -> Target | None:
    text = patch_target(call)
    if text is call.args[0]:
        return targets.named(str(text.value).rpartition(".")[0], file)
    return targets.of(file, call.args[0])


def faults_at(targets: Targets, file: SourceFile, node: ast.AST) -> Iterator[BrokenUse]:
    name, parent = name_used(node), file.parents[node]
    if name is None or name == "*":
        return
    owner = None
    match node:
        case ast.alias() if isinstance(parent, ast.ImportFrom):
            owner = targets.module(imported_module(file, parent), file)
        case ast.Attribute(value):
            owner = targets.of(file, value)
        case ast.Call() if patch_target(node):
            may_create = any(item.arg in ("create", "raising") for item in node.keywords)
            if not (may_create or hasattr(builtins, name)):
                owner = patched_owner(targets, file, node)
        case ast.Call():
            yield from _misfits(targets, file, node, name)
    if owner and targets.lacks(owner, name):
        is_module = isinstance(owner.node, ast.Module) and owner.file.name != "__init__.py"
        whose = "The base of " if owner.through == "super" else ""
        yield BrokenUse(name, f"{whose}`{owner.name}` has no `{name}`.", is_module)


def _misfits(targets: Targets, file: SourceFile, call: ast.Call, name: str) -> Iterator[BrokenUse]:
    callee = targets.of(file, call.func)
    signature = signature_of(targets, callee)
    if callee and callee.through == "name" and (cls := callee.as_class):
        for method in unimplemented(targets, cls)[:1]:
            yield BrokenUse(name, f"`{cls.name}` lacks the abstract method `{method}`.")
    if callee and signature and (text := signature.misfit(call)):
        yield BrokenUse(name, text, callee.through not in ("self", "super"))
    elif callee and callee.through == "self" and isinstance(call.func, ast.Attribute):
        owner, caller = targets.of(file, call.func.value), file.function_at(call.lineno)
        for heir in targets.subclasses(owner.as_class) if owner and owner.as_class else ():
            if name in heir.members and caller and caller.name not in heir.members:
                override = signature_of(targets, targets.member(Target(*heir, "self"), name))
                if override and (text := override.misfit(call)):
                    yield BrokenUse(name, f"In `{heir.name}`, the override {text}", False)


def unimplemented(targets: Targets, cls: Class) -> list[str]:
    """The abstract methods for which `abc` refuses to make an instance."""
    line = targets.ancestry(cls)
    headers = (n for one in line for n in (*one.node.bases, *(k.value for k in one.node.keywords)))
    if {"ABC", "ABCMeta"}.isdisjoint(map(last_name, headers)) or not targets.is_plain(cls):
        return []
    nearest = {name: one.method(name) for one in line[::-1] for name in one.members}
    return [
        name for name, found in nearest.items() if found and "abstractmethod" in decorators(found)
    ]


def is_guarded(file: SourceFile, node: ast.AST) -> bool:
    """Whether the code around a use expects that it may fail, or asks first."""
    for outer in file.ancestors(node):
        match outer:
            case ast.Try(handlers=handlers):
                caught = (unparse(one.type) if one.type else "Exception" for one in handlers)
                found = any(map(_LOOKUP_ERRORS.search, caught))
            case ast.With(items=parts) | ast.AsyncWith(items=parts):
                found = any(_EXPECTS_AN_ERROR.search(unparse(part)) for part in parts)
            case ast.If(test) | ast.IfExp(test) | ast.BoolOp(values=[test, *_]):
                found = node not in ast.walk(test) and bool(_ASKS_FIRST.search(unparse(test)))
            case ast.Call(callee):
                found = bool(_EXPECTS_AN_ERROR.search(last_name(callee) or ""))
            case _:
                marks = outer.decorator_list if isinstance(outer, Function | ast.ClassDef) else []
                found = any(_EXPECTS_AN_ERROR.search(last_name(mark) or "") for mark in marks)
        if found:
            return True
    return False
