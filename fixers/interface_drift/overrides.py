"""Brings the signature of an override or a fake function up to date with the real one."""

import ast
from collections.abc import Iterator

from fixers.interface_drift.context import FailureContext, proposal
from fixers.interface_drift.mismatch import failed_call
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal, Role
from fixers.source import SourceFile
from fixers.syntax.calls import (
    accepts,
    add_argument,
    parameters,
    positional,
    rename,
    takes_self,
    unpacks,
)
from fixers.syntax.classes import ancestry, class_around, is_super, subclasses
from fixers.syntax.commas import append_item, remove_item
from fixers.syntax.names import Definition, Function, bindings_at, last_name, resolve
from fixers.wording import listed

AnyFunction = Function | ast.Lambda


def proposals(context: FailureContext) -> Iterator[Proposal]:
    mismatch = failed_call(context)
    if mismatch is None:
        return
    outdated, (file, call) = mismatch
    real = real_function(context, outdated, file, call)
    if real is None:
        return
    assert isinstance(real.node, Function)
    name, owner = real.node.name, class_around(*real)
    family = subclasses(context.source, owner) if owner and not outdated.file.is_test else []
    siblings = [
        Definition(cls.file, m) for cls in family if (m := cls.method(name)) and name != "__init__"
    ]
    edits, doubts = [], []
    for one in dict.fromkeys([outdated, *siblings]):
        assert isinstance(one.node, AnyFunction)
        if one != outdated and _accepts(one, call):
            continue
        role: Role = REQUIRED if one == outdated else OPTIONAL
        changes, ignored = _align(one.file, one.node, real, call, role)
        edits += changes
        if ignored and not one.file.is_test:
            names = listed(ignored)
            doubts.append(f"The override at {one.place} now accepts {names}, but ignores it.")
    what = "fake" if outdated.file.is_test else "override"
    yield from proposal(
        f"Give the {what} of `{name}` the real parameters",
        f"The {what} of `{name}` at {outdated.place} no longer has the real one's parameters.",
        "Give it the real names and defaults.",
        edits,
        doubts,
    )


def real_function(
    context: FailureContext, outdated: Definition, file: SourceFile, call: ast.Call
) -> Definition | None:
    """The function that `outdated` stands in for, if the call fits that one."""
    if not isinstance(outdated.node, AnyFunction):
        return None
    name, owner = getattr(outdated.node, "name", ""), class_around(*outdated)
    parents = ancestry(context.source, owner)[1:] if owner and name != "__init__" else []
    found = [Definition(cls.file, method) for cls in parents if (method := cls.method(name))]
    if outdated.file.is_test:
        found += filter(None, [resolve(context.source, file, call.func)])
        found += [
            Definition(home, node)
            for home in context.product(f"def {last_name(call)}(")
            for node in home.parents
            if isinstance(node, Function) and node.name == last_name(call)
        ]
    return next((f for f in found if _accepts(f, call) and not f.file.is_test), None)


def _accepts(function: Definition, call: ast.Call) -> bool:
    return isinstance(function.node, Function) and accepts(function.file, function.node, call)


def _align(
    file: SourceFile, outdated: AnyFunction, definition: Definition, call: ast.Call, role: Role
) -> tuple[list[Edit], list[str]]:
    """The edits, and the new parameters that nothing reads."""
    home, real = definition
    assert isinstance(real, Function)
    ours, theirs = positional(file, outdated), positional(home, real)
    replaces_method = takes_self(home, real) and not takes_self(file, outdated)
    if replaces_method and ours[:1] in (["self"], ["_self"]):
        ours = ours[1:]
    own, wanted = parameters(outdated), parameters(real)
    keywords = [item.arg for item in call.keywords if item.arg and item.arg not in own]
    pairs = zip(ours, theirs, strict=False)
    renamed = {old: new for old, new in pairs if new in keywords and old not in wanted}
    strays = [a.arg for a in outdated.args.kwonlyargs if a.arg not in wanted]
    if len(strays) == len(keywords) == 1:
        renamed = {strays[0]: keywords[0]}
    edits = [
        edit for old, new in renamed.items() for edit in _rename(file, outdated, old, new, role)
    ]
    edits += _drop(file, outdated, ours[len(theirs) :], role)
    passed = theirs[: len(call.args)]
    extra = [] if outdated.args.vararg else [name for name in passed if name not in ours]
    extra = extra if len(extra) == len(passed) - len(ours) else passed[len(ours) :]
    added = extra + [name for name in keywords if name not in renamed.values() and name in wanted]
    if added and not _never_uses(outdated, added):
        return [], []
    defaults = {name: _default(home, wanted[name]) for name in added}
    edits += _add(file, outdated, defaults, theirs if extra else [], role)
    supers = [
        node
        for node in ast.walk(outdated)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if is_super(node.func.value) and node.func.attr == real.name and not unpacks(node)
    ]
    forwarded = ", ".join(f"{name}={name}" for name in added)
    edits += [add_argument(file, one, forwarded, OPTIONAL) for one in supers if added]
    stale = (k for one in supers for k in one.keywords if k.arg in renamed)
    edits += [rename(file, item, renamed[item.arg or ""], OPTIONAL) for item in stale]
    return edits, [] if supers else added


def _drop(file: SourceFile, function: AnyFunction, surplus: list[str], role: Role) -> list[Edit]:
    """Remove a last parameter that the real function has lost, and that nothing reads."""
    own = function.args.args
    if len(surplus) != 1 or parameters(function)[surplus[0]] or not _never_uses(function, surplus):
        return []
    return [remove_item(file, own, file.span(own[0])[0], own[-1], role)]


def _never_uses(function: AnyFunction, names: list[str]) -> bool:
    return not any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(function))


def _default(home: SourceFile, default: ast.expr | None) -> str | None:
    """The real default, if it means the same in any file."""
    if default is None:
        return None
    return "None" if any(isinstance(n, ast.Name) for n in ast.walk(default)) else home.code(default)


def _rename(file: SourceFile, function: AnyFunction, old: str, new: str, role: Role) -> list[Edit]:
    parameter = next(n for n in ast.walk(function.args) if isinstance(n, ast.arg) and n.arg == old)
    uses = (n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == old)
    own = [use for use in uses if parameter in bindings_at(file, use, old)]
    if not _never_uses(function, [new]):
        return []
    return [
        rename(file, parameter, new, role),
        *(rename(file, use, new, OPTIONAL) for use in own),
    ]


def _add(
    file: SourceFile,
    function: AnyFunction,
    added: dict[str, str | None],
    order: list[str],
    role: Role,
) -> list[Edit]:
    """Add parameters: positional ones where the real `order` has them, the others at the end."""
    args, edits, last = function.args, [], []
    own = {arg.arg: arg for arg in (*args.posonlyargs, *args.args)}
    is_optional = bool(args.defaults)
    for name, default in added.items():
        following = order[order.index(name) :] if name in order else []
        if later := [own[other] for other in following if other in own]:
            start = file.span(later[0])[0]
            keeps_default = default and parameters(function)[later[0].arg]
            text = f"{name}={default}, " if keeps_default else f"{name}, "
            edits.append(file.edit(start, start, text, role))
        else:
            is_optional = is_optional or default is not None
            last.append(f"{name}={default}" if is_optional else name)
    if last:
        ends: list[ast.arg | ast.expr] = [*own.values(), *args.defaults]
        if not order:
            ends += filter(None, [args.vararg, *args.kwonlyargs, *args.kw_defaults])
        edits.append(_append(file, function, ends, ", ".join(last), role))
    return edits


def _append(
    file: SourceFile, function: AnyFunction, items: list[ast.arg | ast.expr], text: str, role: Role
) -> Edit:
    start = file.span(function)[0]
    if isinstance(function, ast.Lambda):
        opening, text = start + len("lambda"), text if items else f" {text}"
    else:
        opening = file.text.index("(", start) + 1
    return append_item(file, sorted(items, key=file.span), opening, text, role)
