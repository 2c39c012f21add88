"""Brings a fake up to date with the class that it stands in for."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.expected import is_expected
from fixers.analysis.fakes import Fake, fakes_in, skips_init, stub
from fixers.analysis.nodes import nodes_in
from fixers.interface_drift.arguments import former_value
from fixers.interface_drift.carrying import MovedCode
from fixers.interface_drift.context import FailureContext, proposal
from fixers.interface_drift.defaults import default_for, method_for
from fixers.interface_drift.fake_edits import add_attribute, add_method
from fixers.interface_drift.placeholders import is_only_called
from fixers.interface_drift.successors import Rename, guessed, removal, renamed_in
from fixers.node_ids import file_of, function_name
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal, Role
from fixers.syntax.calls import rename
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    classes_in,
    classes_named,
    is_property,
    self_uses,
)
from fixers.syntax.declining import Decline
from fixers.syntax.history import declared
from fixers.syntax.joining import joined
from fixers.syntax.names import Definition, Function, dotted, last_name
from fixers.syntax.words import likeness

_MISSING = re.compile(r"(\w+)'? object has no attribute '(\w+)'")


def proposals(context: FailureContext) -> Iterator[Proposal]:
    fakes = [fake for file in context.test_files for fake in fakes_in(context.source, file)]
    used = [fake for fake in fakes if context.ran(fake.file, fake.node)]
    if missing := _MISSING.search(context.failure.cause.message):
        kind, name = missing.groups()
        own = (cls for cls in classes_named(context.source, kind) if not cls.file.is_test)
        used += [stub(context.source, cls) for cls in own if skips_init(cls)]
        reals = [
            c for f in context.product(name) for c in classes_in(f) if name in declared(c.node)
        ]
        yield from _update(context, [fake for fake in used if fake.type == kind], reals, name)
        return
    # A mock has every attribute, so a missing one raises no `AttributeError`.
    mocks = [fake for fake in used if fake.type == "Mock"]
    parts = [
        part
        for owner, revision in (context.changes if mocks else ())
        if (real := as_class(owner))
        for name in revision.added
        if name in declared(real.node) and _is_data(real, name) and _is_read(context, name)
        for part in _update(context, mocks, [real], name)
    ]
    yield from [joined(parts)] if parts else ()


def _is_data(real: Class, name: str) -> bool:
    method = real.method(name)
    return method is None or is_property(method)


def _is_read(context: FailureContext, name: str) -> bool:
    uses = (
        (f, n) for f in context.product(name) for n in f.parents if isinstance(n, ast.Attribute)
    )
    return any(use.attr == name and context.ran(file, use) for file, use in uses)


def _update(
    context: FailureContext, fakes: list[Fake], reals: list[Class], name: str
) -> Iterator[Proposal]:
    pairs = [(fake, real) for fake in fakes for real in reals if name not in fake.attributes]
    scores = [_resemblance(context, fake, real, name) for fake, real in pairs]
    best = [pair for pair, score in zip(pairs, scores, strict=True) if 0 < score == max(scores)]
    for real in dict.fromkeys(real for _, real in best):
        own = [fake for fake, other in best if other == real]
        edits, change = [], _former_name(context, own[0], real, name)
        for fake in own:
            edits += _edits(context, fake, real, name, change, REQUIRED)
        for fake in _others(context, own, real, name):
            edits += _edits(context, fake, real, name, change, OPTIONAL)
        what = "fake" if own[0].file.is_test else f"subclass `{own[0].type}`"
        place = Definition(own[0].file, own[0].node).place
        cause = change.cause if change else f"`{real.name}` has `{name}`"
        yield from proposal(
            f"Give the {what} of `{real.name}` its `{name}`",
            f"{cause}, but the {what} at {place} lacks `{name}`.",
            f"Rename it in the {what}."
            if change
            else f"Give the {what} `{name}`, with the real default or the former constant."
            if _is_data(real, name)
            else f"Give the {what} a `{name}` that has no effect.",
            edits,
            change.doubts if change else (),
        )


def _members(context: FailureContext, real: Class) -> set[str]:
    return {name for cls in ancestry(context.source, real) for name in declared(cls.node)}


def _resemblance(context: FailureContext, fake: Fake, real: Class, name: str) -> float:
    """How surely `fake` stands in for `real`; 0 if it does not."""
    if fake.real:
        return 100.0 * (real in ancestry(context.source, fake.real))
    shared = len(fake.attributes.keys() & _members(context, real))
    holders = {last_name(use.value) or "" for use in context.attribute_uses(name)}
    function = fake.file.function_at(fake.node.lineno)
    called = [fake.holder or "", fake.type, function.name if function else ""]
    is_named = any(likeness(one, other) >= 0.6 for one in called for other in (real.name, *holders))
    is_meant = any(likeness(holder, real.name) >= 0.6 for holder in holders)
    is_alone = len(fake.attributes) <= 1 and is_meant
    return shared + is_named + 0.5 * is_meant if shared or is_named or is_alone else 0


def _former_name(context: FailureContext, fake: Fake, real: Class, name: str) -> Rename | None:
    owner = Definition(*real)
    strays = sorted(fake.attributes.keys() - _members(context, real))
    for old in strays:
        revision = removal(context, owner, old)
        if revision and revision.successor(old) == name:
            return renamed_in(context, owner, revision, old)
    if any(name in revision.added for changed, revision in context.changes if changed == owner):
        return None
    guesses = [guess for old in strays if (guess := guessed(owner, old, [name]))]
    if guesses and not context.may_guess:
        raise Decline(
            f"A fake has `{guesses[0].old}` where `{real.name}` has `{name}`, and no history shows "
            "which is the newer name."
        )
    return guesses[0] if len(guesses) == 1 else None


def _edits(
    context: FailureContext, fake: Fake, real: Class, name: str, change: Rename | None, role: Role
) -> list[Edit]:
    if change is None and not _is_data(real, name):
        uses = [(f, n) for f, n in context.nodes if isinstance(n, ast.Attribute) and n.attr == name]
        is_idle = bool(uses) and all(is_only_called(*use) and not use[0].is_test for use in uses)
        if isinstance(fake.node, ast.ClassDef):
            return [add_method(fake, method_for(real, name, fake, is_idle), role)]
        if is_idle and fake.type == "SimpleNamespace":
            edit = add_attribute(fake, name, "lambda *args, **kwargs: None", role)
            return [edit] if edit else []
    if change is None:
        value, imports = _value(context, fake, real, name)
        edit = add_attribute(fake, name, value, role)
        return [edit, *imports] if edit else []
    node = fake.attributes.get(change.old)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        node = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if node is None or node not in fake.file.parents:
        return []
    own = (use for use in self_uses(fake.node) if use.attr == change.old and use is not node)
    scope = fake.file.function_at(fake.node.lineno) or fake.file.tree
    held = (
        use
        for use in nodes_in(scope, ast.Attribute)
        if isinstance(fake.node, ast.Call) and fake.holder and use is not node
        if dotted(use) == f"{fake.holder}.{change.old}"
    )
    return [
        rename(fake.file, node, name, role),
        *(rename(fake.file, use, name, OPTIONAL) for use in (*own, *held)),
    ]


def _value(context: FailureContext, fake: Fake, real: Class, name: str) -> MovedCode:
    try:
        text, imports = default_for(context.source, real, name, fake)
    except Decline:
        if former := former_value(context, name, Definition(fake.file, fake.node)):
            return former
        raise
    return MovedCode(text, tuple(imports))


def _others(context: FailureContext, own: list[Fake], real: Class, name: str) -> list[Fake]:
    """Further fakes of the same class, in the tests that fail in the same way."""
    shared = own[0].attributes.keys() & _members(context, real)
    files = (f for f in context.source.mentioning(*shared or [real.name]) if f.is_test)
    candidates = [
        fake
        for file in files
        for fake in fakes_in(context.source, file)
        if not is_expected(file, fake.node)
        if fake not in own
        and name not in fake.attributes
        and _resemblance(context, fake, real, name)
    ]
    if not candidates:
        return []
    findings = context.lab.trial(tests=sorted({fake.file.path for fake in candidates}))
    alike = [
        f.test
        for f in findings.failures
        if f"attribute '{name}'" in f.cause.message or f.signature == context.failure.signature
    ]
    return [fake for fake in candidates if any(_is_used_by(fake, test) for test in alike)]


def _is_used_by(fake: Fake, test: str) -> bool:
    path, name = file_of(test), function_name(test)
    around = [n.name for n in fake.file.ancestors(fake.node) if isinstance(n, Function)]
    return path == fake.file.path and (
        name in around or not any(n.startswith("test") for n in around)
    )
