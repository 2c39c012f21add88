"""Gives what a fake returns the form of the real function's new result."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.analysis.signatures import signature_of
from fixers.interface_drift.carrying import carried
from fixers.interface_drift.context import FailureContext
from fixers.interface_drift.returns import WHOLE, ResultChange, parts_of
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import as_class
from fixers.syntax.history import Revision
from fixers.syntax.names import Definition, Function, last_name, own_nodes, resolve_at


def fake_results(
    context: FailureContext, real: Definition, revision: Revision, change: ResultChange
) -> Iterator[Edit]:
    name = getattr(real.node, "name", "")
    for file in (file for file in context.source.mentioning(name) if file.is_test):
        for value in _returned_for(file, name):
            given = parts_of(context.source, file, value)
            is_whole = change.old.kind == "value" and given.kind != change.new.kind
            if is_whole and context.predates(revision, file, value):
                parts = {WHOLE: value}
            elif not is_whole and given.parts.keys() == change.old.parts.keys() != {WHOLE}:
                parts = given.parts
            else:
                continue
            known = {change.moved[k]: file.code(v) for k, v in parts.items() if k in change.moved}
            yield from _rebuilt(context, real, change, Definition(file, value), known)


def _returned_for(file: SourceFile, name: str) -> Iterator[ast.expr]:
    """What the file's stubs, mocks and lambdas for the function `name` return."""
    for node in file.parents:
        if isinstance(node, Function) and node.name == name:
            yield from (n.value for n in own_nodes(node) if isinstance(n, ast.Return) and n.value)
        match node:
            case ast.Assign([ast.Attribute(mock, "return_value")], value):
                yield from [value] * (last_name(mock) == name)
            case ast.keyword("return_value", value) if _replaces(file, file.parents[node], name):
                yield value
            case ast.Lambda(_, value) if _replaces(file, node, name):
                yield value


def _replaces(file: SourceFile, node: ast.AST, name: str) -> bool:
    """Whether a mock or a lambda is installed under `name`."""
    outer = file.parents[node]
    if isinstance(outer, ast.Assign | ast.keyword):
        return name == (
            outer.arg if isinstance(outer, ast.keyword) else last_name(outer.targets[0])
        )
    given = (a for call in (node, outer) if isinstance(call, ast.Call) for a in call.args[:2])
    return any(str(a.value).split(".")[-1] == name for a in given if isinstance(a, ast.Constant))


def _rebuilt(
    context: FailureContext,
    real: Definition,
    change: ResultChange,
    place: Definition,
    known: dict[str, str],
) -> list[Edit]:
    """A new part gets the real function's literal or its field's default. Nothing is made up."""
    file, value = place
    assert isinstance(value, ast.expr)
    kind, role = change.new.kind, context.role(file, value)
    cls = as_class(resolve_at(context.source, real.file, real.node, kind))
    init = cls and (cls.method("__init__") or signature_of(cls.node))
    optional = {f".{name}" for name, default in parameters(init).items() if default} if init else ()
    parts = {}
    for key, part in change.new.parts.items():
        if key in known or not nodes_in(part, ast.Name):
            parts[key] = known.get(key) or real.file.code(part)
        elif key not in optional:
            return []
    if kind in ("tuple", "value"):
        text = ", ".join(parts.values())
        is_bare = kind == "value" or isinstance(file.parents[value], ast.Return)
        return [file.replace(value, text if is_bare else f"({text})", role)]
    if kind == "dict":
        items = ", ".join(f"{key[1:-1]}: {code}" for key, code in parts.items())
        return [file.replace(value, f"{{{items}}}", role)]
    maker = carried(context.source, kind, real, place)
    fields = ", ".join(f"{key[1:]}={code}" for key, code in parts.items())
    return [file.replace(value, f"{maker.text}({fields})", role), *maker.imports] if maker else []
