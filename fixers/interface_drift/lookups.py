"""Moves a `patch` whose target the product no longer looks up to the name that it does."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.interface_drift.context import FailureContext, proposal
from fixers.interface_drift.migrations import migrations
from fixers.interface_drift.patches import PatchTarget, targets
from fixers.proposal import REQUIRED, Edit, Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.calls import string_like
from fixers.syntax.names import (
    bindings_at,
    dotted,
    find,
    function_of_test,
    last_name,
    module_name,
    qualified,
)


def proposals(context: FailureContext) -> Iterator[Proposal]:
    culprit, source = context.lab.culprit(), context.source
    files = [f for f in context.test_files if "patch" in f.text] if culprit else []
    paths = (str(n.value) for f in files for n in nodes_in(f.tree, ast.Constant))
    names = {name for path in paths if (name := path.rpartition(".")[2]).isidentifier()}
    for name in sorted(names):
        every = [target for file in files for target in targets(source, file, name)]
        active = [t for t in every if not t.suffix and context.role(t.file, t.node) == REQUIRED]
        for old in dict.fromkeys(filter(None, (_patched(source, t, name) for t in active))):
            for new in _successors(context, old):
                own = _outdated(context, old, active)
                yield from proposal(
                    f"Patch `{new}` in place of `{old}`",
                    f"The code that used `{old}` now uses `{new}`, so the test's patch misses it.",
                    f"Patch `{new}`.",
                    [edit for target in own for edit in _retarget(context, target, new)],
                    [f"`{new}` is another function than `{old}`."] * (not new.endswith(f".{name}")),
                )


def _outdated(context: FailureContext, old: str, active: list[PatchTarget]) -> list[PatchTarget]:
    """The patches of `old`. Where some code still looks it up, only those of tests that fail."""
    source, name = context.source, old.rpartition(".")[2]
    tests = (file for file in source.mentioning(name) if file.is_test)
    every = (target for file in tests for target in targets(source, file, name))
    own = [t for t in every if _patched(source, t, name) == old and not t.suffix]
    others = sorted({target.file.path for target in own if target not in active})
    if not (others and _is_looked_up(context, old)):
        return own
    red = {function_of_test(source, f.test) for f in context.lab.trial(tests=others).failures}
    return [
        target
        for target in own
        if target in active
        or any((target.file, outer) in red for outer in target.file.ancestors(target.node))
    ]


def _patched(source: Source, target: PatchTarget, name: str) -> str | None:
    call = target.file.parents[target.node]
    if target.prefix or not isinstance(call, ast.Call):
        return target.prefix + name
    holder = qualified(target.file, call.args[0])
    return holder and f"{holder}.{name}"


def _lookup(source: Source, file: SourceFile, func: ast.expr) -> str | None:
    """The target that a `patch` must have to replace what this call calls."""
    if isinstance(func, ast.Attribute):
        name = qualified(file, func)
        owner = find(source, name.rpartition(".")[0], file.path) if name else None
        if owner and isinstance(owner.node, ast.Module):
            return f"{module_name(source, owner.file.path)}.{func.attr}"
        return name
    bound = bindings_at(file, func, dotted(func) or "")
    if not (bound and file.tree) or bound != bindings_at(file, file.tree, dotted(func) or ""):
        return qualified(file, func)
    return f"{module_name(source, file.path)}.{dotted(func)}"


def _lookups(source: Source, file: SourceFile, name: str) -> list[str]:
    calls = (call for call in nodes_in(file.tree, ast.Call) if last_name(call) == name)
    return list(filter(None, (_lookup(source, file, call.func) for call in calls)))


def _is_looked_up(context: FailureContext, target: str) -> bool:
    name = target.rpartition(".")[2]
    return any(target in _lookups(context.source, file, name) for file in context.product(name))


def _successors(context: FailureContext, old: str) -> list[str]:
    """The lookups that the culprit made out of those of `old`."""
    culprit, source, name = context.lab.culprit(), context.source, old.rpartition(".")[2]
    assert culprit
    pairs = [
        p for p in context.versions(culprit.commit, added=True) if not source.is_test(p[1].path)
    ]
    was, now = (
        [
            one
            for pair in pairs
            if name in pair[side].text
            for one in _lookups(source, pair[side], name)
        ]
        for side in (0, 1)
    )
    if was.count(old) <= now.count(old):
        return []
    found: list[str | None] = [new for new in now if now.count(new) > was.count(new)]
    # A test that checks the calls of the old function is about that function.
    test = function_of_test(source, context.failure.test)
    checks = test and any(
        node.attr.startswith(("assert_", "call")) for node in nodes_in(test.node, ast.Attribute)
    )
    if not (found or checks or find(source, old)):
        found = [
            _lookup(source, one.after, one.new.func)
            for one in migrations(context, culprit.commit, name)
            if isinstance(one.new, ast.Call) and not (one.old.args or one.new.args)
            if _lookup(source, one.before, one.old.func) == old
            and not source.is_test(one.after.path)
        ]
    return [new for new in dict.fromkeys(found) if new and new != old]


def _retarget(context: FailureContext, target: PatchTarget, new: str) -> Iterator[Edit]:
    file, role = target.file, context.role(target.file, target.node)
    call, text = file.parents[target.node], string_like(file, target.node, new)
    assert isinstance(call, ast.Call)
    if target.prefix:
        yield file.replace(target.node, text, role)
    elif last_name(call) == "setattr" and isinstance(call.func, ast.Attribute):
        yield file.edit(file.span(call.args[0])[0], file.span(target.node)[1], text, role)
    elif last_name(call) == "object" and isinstance(call.func, ast.Attribute):
        yield file.edit(file.span(call.func.value)[1], file.span(target.node)[1], f"({text}", role)
