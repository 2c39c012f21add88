"""Follows a renamed method or attribute in its callers, subclasses and mocks."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.fakes import is_fake_maker
from fixers.analysis.overrides.renaming import rename_member
from fixers.interface_drift.context import FailureContext, expects_error, is_asserted, proposal
from fixers.interface_drift.mismatch import class_of
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import Rename, guessed, removal, renamed_in
from fixers.parsing import unparse
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import keyword, rename
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    classes_in,
    classes_named,
    subclasses,
)
from fixers.syntax.history import declared
from fixers.syntax.joining import joined
from fixers.syntax.names import Definition, last_name, qualified
from fixers.syntax.values import values_at

# An enum's `AttributeError` holds only the missing name.
_MISSING = re.compile(r"(?:(?:has no|does not have the) attribute '|^(?=\w+$))(\w+)")
_OWNER = re.compile(r"(\w+)(?:'>?| object at \w+>) (?:object )?(?:has|does)")
_MOCK_SETTINGS = ("return_value", "side_effect", "assert_", "call_")


def proposals(context: FailureContext) -> Iterator[Proposal]:
    """The rename that the error names; else the culprit's, as a stale override raises nothing."""
    named = _from_error(context)
    changes = [named] if named else _from_culprit(context)
    if parts := [part for change in changes for part in _follow(context, change)]:
        yield joined(parts)


def _follow(context: FailureContext, change: Rename) -> Iterator[Proposal]:
    cls = as_class(change.owner)
    assert cls
    family = [cls, *subclasses(context.source, cls)]
    edits = [edit for child in family[1:] for edit in _override(context, child, change)]
    for file in context.source.mentioning(change.old):
        edits += _uses(context, file, family, change)
    yield from proposal(
        f"Follow the rename of `{change.old}` to `{change.new}`",
        f"{change.cause}, and some code still uses the old name.",
        f"Use `{change.new}` there.",
        edits,
        change.doubts,
    )


def _from_error(context: FailureContext) -> Rename | None:
    errors = (raised for raised in context.failure.chain[::-1] if raised.type == "AttributeError")
    message = next((raised.message for raised in errors), "")
    missing, owner = _MISSING.search(message), _OWNER.search(message)
    if not missing:
        return None
    old = missing[1]
    uses = [(f, n) for f, n in context.nodes if isinstance(n, ast.Attribute) and n.attr == old]
    known = [cls for file, use in uses[:1] if (cls := class_of(context, file, use.value))]
    classes = (classes_named(context.source, owner[1]) if owner else []) or known
    ancestors = (older for cls in classes for older in ancestry(context.source, cls))
    mro = [Definition(*older) for older in ancestors if not older.file.is_test]
    if any(old in declared(cls.node) for cls in mro):
        return None
    for older in mro:
        if revision := removal(context, older, old):
            return renamed_in(context, older, revision, old)
    owners = {name: cls for cls in mro for name in declared(cls.node)}
    guess = guessed(mro[0], old, owners) if mro and context.may_guess else None
    return guess and guess._replace(owner=owners[guess.new])


def _from_culprit(context: FailureContext) -> list[Rename]:
    ran = [context.source[path].text for path in context.failure.executed if path in context.source]
    found = (
        renamed_in(context, owner, revision, old)
        for owner, revision in context.changes
        if isinstance(owner.node, ast.ClassDef)
        for old in revision.removed
        if old not in declared(owner.node) and any(re.search(rf"\b{old}\b", text) for text in ran)
    )
    return list(filter(None, found))


def _override(context: FailureContext, child: Class, change: Rename) -> list[Edit]:
    if change.old not in child.members or change.new in child.members:
        return []
    role = context.role(child.file, child.members[change.old][0])
    return rename_member(child, change.old, change.new, role)


def _uses(
    context: FailureContext, file: SourceFile, family: list[Class], change: Rename
) -> Iterator[Edit]:
    old, new = change.old, change.new
    for node in file.parents:
        if isinstance(node, ast.Attribute) and node.attr == old:
            is_kept = expects_error(file, node) or (is_asserted(file, node) and not change.revision)
            if not is_kept and _means_renamed(context, file, node, family):
                yield rename(file, node, new, context.role(file, node))
        elif isinstance(node, ast.Call) and is_fake_maker(node) and file in context.test_files:
            item = keyword(node, old)
            if item and not keyword(node, new) and not _other_class_has(context, old, family):
                yield rename(file, item, new, context.role(file, node))
    for target in targets(context.source, file, old):
        is_failing = Definition(file, target.node) in context.nodes
        if as_class(target.owner) in family or (is_failing and not as_class(target.owner)):
            yield target.edit(new, context.role(file, target.node))


def _means_renamed(
    context: FailureContext, file: SourceFile, use: ast.Attribute, family: list[Class]
) -> bool:
    """Whether a use of the old name means the renamed member."""
    if cls := class_of(context, file, use.value):
        return cls in family
    failing = _failing_uses(context, use.attr)
    if use in failing:
        return True
    if qualified(file, use.value) or _other_class_has(context, use.attr, family):
        return False
    is_mock_setting = (last_name(file.parents[use]) or "").startswith(_MOCK_SETTINGS)
    sets_up = isinstance(use.ctx, ast.Store) or is_mock_setting
    same_holder = last_name(use.value) in {last_name(other.value) for other in failing}
    return same_holder or (sets_up and file in context.test_files)


def _failing_uses(context: FailureContext, name: str) -> list[ast.Attribute]:
    """The use that the error is about. Among several on its line, the objects' types tell which."""
    message, frames = context.failure.cause.message, context.failure.frames
    uses = context.attribute_uses(name)
    if f"'{name}'" not in message:
        return []
    holders = sorted({unparse(use.value) for use in uses})
    if len(holders) < 2:
        return uses
    visits = values_at(context.lab, frames[0].path, frames[0].line, holders)
    seen = visits[-1].values if visits else {}
    meant = [one for one in seen if f"'{seen[one].type.rpartition('.')[2]}'" in message]
    return [use for use in uses if unparse(use.value) in meant]


def _other_class_has(context: FailureContext, name: str, family: list[Class]) -> bool:
    """Whether an unrelated class of the product has a member of that name."""
    classes = (cls for file in context.product(name) for cls in classes_in(file))
    return any(name in declared(cls.node) for cls in classes if cls not in family)
