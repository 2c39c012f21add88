"""Follows a function that became a method, and a member that is now read or called."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.migrations import migrated, migrations
from fixers.interface_drift.mismatch import uses_of
from fixers.parsing import unparse
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import arguments, parameters, positional
from fixers.syntax.classes import Class, classes_in, is_property, statements
from fixers.syntax.history import Revision, declared, scope_at
from fixers.syntax.imports import reference, remove_import
from fixers.syntax.names import Definition, Function, bindings_at, module_name, resolve
from fixers.syntax.parentheses import operand

_ALIKE = 0.8


def calls_to_method(
    context: FailureContext,
    owner: Definition,
    old: str,
    revision: Revision,
    imports: list[Definition],
) -> Iterator[Proposal]:
    """For the function `old`, which `revision` took out of the module `owner`."""
    function = declared(revision.before)[old]
    if not isinstance(function, Function):
        return
    found = list(_new_methods(context, revision, function))
    if len(found) != 1:
        return
    ((cls, method),) = found
    examples, edits = migrations(context, revision.commit, old), list[Edit]()
    for file in context.source.mentioning(old):
        aliases = [node for at, node in imports if at is file and isinstance(node, ast.alias)]
        own: list[list[Edit]] = []
        for use in _uses(context, file, owner, old, aliases):
            call = file.parents[use]
            is_called = isinstance(call, ast.Call) and call.func is use
            own.append([])
            if is_called and isinstance(call, ast.Call):
                own[-1] = _as_method(context, file, call, function, cls, method) or migrated(
                    context, examples, file, call, list(parameters(function))
                )
        if all(own):
            edits += [edit for one in own for edit in one]
            edits += [remove_import(file, alias, context.role(file, alias)) for alias in aliases]
    new = f"{cls.name}.{method.name}"
    yield from proposal(
        f"Call `{new}` in place of `{old}`",
        f"The function `{old}` became `{new}` in {revision.label}, and some code still calls it.",
        "Call the method there.",
        edits,
        [f"{revision.label.capitalize()} also changed what `{new}` does."]
        * (_likeness(function, method) < 1),
    )


def _new_methods(
    context: FailureContext, revision: Revision, function: Function
) -> Iterator[tuple[Class, Function]]:
    for before, after in context.versions(revision.commit, "class ", added=True):
        file = context.source[after.path]
        for cls in () if file.is_test else classes_in(file):
            was, now = (scope_at(side, [cls.name]) for side in (before, after))
            for name in declared(now).keys() - (declared(was) if was else {}).keys() if now else ():
                method = cls.method(name)
                needed = _ALIKE / 2 if name == function.name else _ALIKE
                if method and name[:2] != "__" and _likeness(function, method) >= needed:
                    yield cls, method


def _likeness(function: Function, method: Function) -> float:
    was, now = (
        re.findall(r"\w+|\S", "\n".join(map(unparse, statements(one))))
        for one in (function, method)
    )
    gone = parameters(function).keys() - parameters(method).keys()
    was = ["self" if token in gone else token for token in was]
    return SequenceMatcher(None, was, now, autojunk=False).ratio()


def _uses(
    context: FailureContext, file: SourceFile, owner: Definition, old: str, aliases: list[ast.alias]
) -> Iterator[ast.expr]:
    for node in file.parents:
        match node:
            case ast.Name(name) if bound := bindings_at(file, node, name):
                yield from [node] * (bound[-1] in aliases)
            case ast.Name(name) if name == old and file is owner.file:
                yield node
            case ast.Attribute(holder, name) if name == old:
                yield from [node] * (resolve(context.source, file, holder) == owner)


def _as_method(
    context: FailureContext,
    file: SourceFile,
    call: ast.Call,
    function: Function,
    cls: Class,
    method: Function,
) -> list[Edit]:
    was, now = positional(file, function), positional(cls.file, method)
    role, items = context.role(file, call), arguments(call)
    if was == now and "self" not in parameters(method):
        module = module_name(context.source, cls.file.path)
        spelt = reference(context.source, file, call, module, f"{cls.name}.{method.name}")
        return [file.replace(call.func, spelt[0], role), *spelt[1]] if spelt else []
    if was[1:] != now or not call.args or isinstance(call.args[0], ast.Starred):
        return []
    rest = "" if is_property(method) else f"({', '.join(map(file.code, items[1:]))})"
    return [file.replace(call, f"{operand(file, call.args[0])}.{method.name}{rest}", role)]


def proposals(context: FailureContext) -> Iterator[Proposal]:
    """A method that became a property, or the other way round."""
    for callee, function, before, revision in context.changed_functions(is_property):
        if is_property(function) == is_property(before) or len(parameters(function)) != 1:
            continue
        lagging, current = [], []
        for file, use in uses_of(context, callee):
            call = file.parents[use]
            is_called = isinstance(call, ast.Call) and call.func is use
            end, role = file.span(use)[1], context.role(file, use)
            if is_called != is_property(function):
                current.append(use)
            elif isinstance(call, ast.Call) and is_called and not arguments(call):
                lagging += [file.edit(end, file.span(call)[1], "", role)]
            elif not is_called and context.predates(revision, file, use):
                lagging += [file.edit(end, end, "()", role)] * (not expects_error(file, use))
        kind = "property" if is_property(function) else "method"
        # With no use in the new style, a decorator may have been added or lost by mistake.
        yield from proposal(
            f"Use `{function.name}` as a {kind}",
            f"`{function.name}` became a {kind} in {revision.label}, and some code lags behind.",
            "Read it there." if is_property(function) else "Call it there.",
            lagging if current else (),
        )
