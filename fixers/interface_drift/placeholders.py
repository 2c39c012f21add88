"""Replaces an `object()`, a None or a lambda that the product has begun to call or read."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.expected import is_expected
from fixers.analysis.fakes import Fake
from fixers.analysis.nodes import contains, nodes_in
from fixers.analysis.signatures import signature_of
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.defaults import default_for
from fixers.interface_drift.mismatch import callee_of
from fixers.parsing import unparse
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import parameters, positional
from fixers.syntax.classes import classes_in
from fixers.syntax.declining import Decline
from fixers.syntax.history import declared, revisions
from fixers.syntax.imports import reference
from fixers.syntax.names import Definition, Function, bindings, last_name
from fixers.syntax.words import words

_ERROR = re.compile(r"'(object|NoneType|function)' object (?:has no attribute '(\w+)'|is not call)")
_ABSENCE = {"none", "no", "without", "missing", "optional", "null", "any", "unknown"}


def proposals(context: FailureContext) -> Iterator[Proposal]:
    found, frames = _ERROR.match(context.failure.cause.message), context.failure.frames
    if not (found and frames and context.nodes) or context.nodes[0].file.is_test:
        return
    kind, name = found.groups()
    file, line = context.nodes[0].file, frames[0].line
    here = [n for f, n in context.nodes if f is file and getattr(n, "lineno", 0) == line]
    holders = [n.value for n in here if isinstance(n, ast.Attribute) and n.attr == name]
    holders += [n.func for n in here if isinstance(n, ast.Call) and not name]
    places = list(_placeholders(context, kind))
    for holder in holders:
        called = (last_name(holder) or "").strip("_")
        own = [place for place in places if called in _names(context, *place)]
        own = own or (places if len(places) == 1 and kind == "object" else [])
        if own and _is_new_use(context, file, holder):
            yield from proposal(
                f"Give the test a fake `{called}` that can be used",
                f"{file.path}:{line} now uses `{called}`, for which the test at {own[0].place} "
                "gives a bare placeholder.",
                "Give it a fake that allows this use.",
                [edit for place in own for edit in _fake(context, file, holder, place)],
                [f"The fake `{called}` does nothing, and no test checks how it is used."],
            )
            return


def _placeholders(context: FailureContext, kind: str) -> Iterator[Definition]:
    code = {"object": "object()", "NoneType": "None"}.get(kind)
    for file in context.test_files:
        for node in nodes_in(file.tree, ast.Call, ast.Constant, ast.Lambda):
            is_meant = file.code(node) == code if code else isinstance(node, ast.Lambda)
            if not (is_meant and context.ran(file, node)) or expects_error(file, node):
                continue
            # A test that is about the absence of the thing wants the product to cope with it.
            test = file.function_at(node.lineno)
            is_point = kind == "NoneType" and (
                _ABSENCE & set(words(test.name if test else "")) or is_expected(file, node)
            )
            yield from [Definition(file, node)] * (not is_point)


def _names(context: FailureContext, file: SourceFile, node: ast.AST) -> set[str]:
    """The variables, attributes and parameters that a value is given to."""
    outer, found = file.parents[node], list[str | None]()
    if isinstance(outer, ast.Assign):
        found += map(last_name, outer.targets)
    elif isinstance(outer, ast.keyword):
        found.append(outer.arg)
    elif isinstance(outer, ast.Return) and (fixture := file.function_at(outer.lineno)):
        found.append(fixture.name)
    elif isinstance(outer, ast.Call) and node in outer.args:
        at, callee = list[ast.AST](outer.args).index(node), callee_of(context, file, outer)
        if callee and (function := signature_of(callee.node)):
            found += positional(callee.file, function)[at : at + 1]
        elif at and isinstance(target := outer.args[at - 1], ast.Constant):
            found.append(str(target.value).rpartition(".")[2])
    return {name.strip("_") for name in found if name}


def _is_new_use(context: FailureContext, file: SourceFile, holder: ast.expr) -> bool:
    """Whether history shows the use arriving, in code that never allowed for a bare value."""
    function, use = file.function_at(holder.lineno), unparse(file.parents[holder])
    name = last_name(holder) or ""
    for revision in revisions(context.lab, file, function) if function else ():
        if use in unparse(revision.after) and use not in unparse(revision.before):
            was_used = any(
                last_name(n.value) == name for n in nodes_in(revision.before, ast.Attribute)
            )
            return not (was_used or _is_optional(file, name))
    return False


def _is_optional(file: SourceFile, name: str) -> bool:
    """Whether a parameter of that name may be None by its default or its annotation."""
    for function in (node for node in file.parents if isinstance(node, Function)):
        for node in bindings(function).get(name.strip("_"), ()):
            if isinstance(node, ast.arg):
                parts = (parameters(function).get(node.arg), node.annotation)
                if any(re.search("None|Optional", unparse(p)) for p in parts if p):
                    return True
    return False


def _fake(
    context: FailureContext, home: SourceFile, holder: ast.expr, place: Definition
) -> list[Edit]:
    file, node = place
    assert isinstance(node, ast.Call | ast.Constant | ast.Lambda)
    use = home.parents[holder]
    if is_only_called(home, holder):
        module, maker = "unittest.mock", "MagicMock"
        given = f"side_effect={file.code(node)}" if isinstance(node, ast.Lambda) else ""
        imports: list[Edit] = []
    else:
        name = getattr(use, "attr", "")
        classes = (cls for f in context.product(name) for cls in classes_in(f)) if name else ()
        reals = [cls for cls in classes if name in declared(cls.node)]
        if len(reals) != 1 or contains(node, ast.Lambda):
            raise Decline(
                f"{home.path}:{holder.lineno} now needs a value from the placeholder at "
                f"{place.place}, and only the test's author can say which."
            )
        around = (n for n in (node, *file.ancestors(node)) if isinstance(n, ast.Call))
        fake = Fake(file, next(around, ast.Call(node, [], [])), "SimpleNamespace", {})
        value, imports = default_for(context.source, reals[0], name, fake)
        module, maker, given = "types", "SimpleNamespace", f"{name}={value}"
    spelt = reference(context.source, file, node, module, maker)
    return [file.replace(node, f"{spelt[0]}({given})"), *spelt[1], *imports] if spelt else []


def is_only_called(file: SourceFile, node: ast.AST) -> bool:
    """Whether this leads to a call whose result is dropped, so that no value has to be made up."""
    while isinstance(outer := file.parents[node], ast.Attribute):
        node = outer
    is_called = isinstance(outer, ast.Call) and outer.func is node
    return is_called and isinstance(file.parents[outer], ast.Expr)
