"""Follows a renamed method or attribute in its callers, subclasses and mocks."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.fakes import is_fake_maker
from fixers.analysis.overrides.renaming import rename_member
from fixers.interface_drift.case import Case, expects_error, is_asserted, proposal
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import Rename, guessed, removal, renamed_in
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile, is_test_path
from fixers.syntax.calls import keyword, rename
from fixers.syntax.classes import (
    Class,
    ancestry,
    as_class,
    class_around,
    classes_in,
    classes_named,
    is_self,
    is_super,
    subclasses,
)
from fixers.syntax.history import declared
from fixers.syntax.joining import joined
from fixers.syntax.names import Definition, last_name, qualified, resolve
from fixers.syntax.values import values_at

# An enum's error is the bare name.
_MISSING = re.compile(r"(?:(?:has no|does not have the) attribute '|^(?=\w+$))(\w+)")
_OWNER = re.compile(r"(\w+)(?:'>?| object at \w+>) (?:object )?(?:has|does)")
_MOCK_SETTINGS = ("return_value", "side_effect", "assert_", "call_")


def proposals(case: Case) -> Iterator[Proposal]:
    """The rename that the error points at; else those of the culprit, which may fail quietly."""
    named = _from_error(case)
    changes = [named] if named else _from_culprit(case)
    if parts := [part for change in changes for part in _follow(case, change)]:
        yield joined(parts)


def _follow(case: Case, change: Rename) -> Iterator[Proposal]:
    cls = as_class(change.owner)
    assert cls
    family = [cls, *subclasses(case.source, cls)]
    edits = [edit for child in family[1:] for edit in _override(case, child, change)]
    for file in case.source.mentioning(change.old):
        edits += _uses(case, file, family, change)
    yield from proposal(
        f"Follow the rename of `{change.old}` to `{change.new}`",
        f"{change.cause}, and some code still uses the old name.",
        f"Use `{change.new}` there.",
        edits,
        change.doubts,
    )


def _from_error(case: Case) -> Rename | None:
    errors = (raised for raised in case.failure.chain[::-1] if raised.type == "AttributeError")
    message = next((raised.message for raised in errors), "")
    missing, owner = _MISSING.search(message), _OWNER.search(message)
    if not missing:
        return None
    old = missing[1]
    uses = [(f, n) for f, n in case.suspects if isinstance(n, ast.Attribute) and n.attr == old]
    known = [cls for file, use in uses[:1] if (cls := _class_of(case, file, use.value))]
    classes = (classes_named(case.source, owner[1]) if owner else []) or known
    line = [
        Definition(*older)
        for cls in classes
        for older in ancestry(case.source, cls)
        if not is_test_path(older.file.path)
    ]
    if any(old in declared(cls.node) for cls in line):
        return None
    for older in line:
        if revision := removal(case, older, old):
            return renamed_in(older, revision, old)
    owners = {name: cls for cls in line for name in declared(cls.node)}
    guess = guessed(line[0], old, owners) if line else None
    return guess and guess._replace(owner=owners[guess.new])


def _from_culprit(case: Case) -> list[Rename]:
    ran = [case.source[path].text for path in case.failure.executed if path in case.source]
    found = (
        renamed_in(owner, revision, old)
        for owner, revision in case.changes
        if isinstance(owner.node, ast.ClassDef)
        for old in revision.removed
        if old not in declared(owner.node) and any(re.search(rf"\b{old}\b", text) for text in ran)
    )
    return list(filter(None, found))


def _class_of(case: Case, file: SourceFile, holder: ast.expr) -> Class | None:
    """The class of an expression, where its spelling tells."""
    if is_self(holder) or is_super(holder):
        return class_around(file, holder)
    found = resolve(case.source, file, holder)
    if found and isinstance(found.node, ast.arg) and found.node.annotation:
        return as_class(resolve(case.source, found.file, found.node.annotation))
    file, made = (found.file, found.value) if found and found.value else (file, holder)
    return as_class(resolve(case.source, file, made.func if isinstance(made, ast.Call) else made))


def _override(case: Case, child: Class, change: Rename) -> list[Edit]:
    if change.old not in child.members or change.new in child.members:
        return []
    role = case.role(child.file, child.members[change.old][0])
    return rename_member(child, change.old, change.new, role)


def _uses(case: Case, file: SourceFile, family: list[Class], change: Rename) -> Iterator[Edit]:
    old, new = change.old, change.new
    for node in file.parents:
        if isinstance(node, ast.Attribute) and node.attr == old:
            is_kept = expects_error(file, node) or is_asserted(file, node)
            if not is_kept and _lags(case, file, node, family):
                yield rename(file, node, new, case.role(file, node))
        elif isinstance(node, ast.Call) and is_fake_maker(node) and file in case.test_files:
            item = keyword(node, old)
            if item and not keyword(node, new) and not _is_still_offered(case, old, family):
                yield rename(file, item, new, case.role(file, node))
    for target in targets(case.source, file, old):
        is_failing = Definition(file, target.node) in case.suspects
        if as_class(target.owner) in family or (is_failing and not as_class(target.owner)):
            yield target.edit(new, case.role(file, target.node))


def _lags(case: Case, file: SourceFile, use: ast.Attribute, family: list[Class]) -> bool:
    """Whether a use of the old name means the renamed member."""
    if cls := _class_of(case, file, use.value):
        return cls in family
    failing = _failing_uses(case, use.attr)
    if use in failing:
        return True
    if qualified(file, use.value) or _is_still_offered(case, use.attr, family):
        return False
    sets_up = isinstance(use.ctx, ast.Store) or (last_name(file.parents[use]) or "").startswith(
        _MOCK_SETTINGS
    )
    same_holder = last_name(use.value) in {last_name(other.value) for other in failing}
    return same_holder or (sets_up and file in case.test_files)


def _failing_uses(case: Case, name: str) -> list[ast.Attribute]:
    """The use that the error is about. Among several on its line, the holders' types tell."""
    message, frames = case.failure.cause.message, case.failure.frames
    uses = [n for _, n in case.suspects if isinstance(n, ast.Attribute) and n.attr == name]
    if f"'{name}'" not in message:
        return []
    holders = sorted({ast.unparse(use.value) for use in uses})
    if len(holders) < 2:
        return uses
    visits = values_at(case.lab, frames[0].path, frames[0].line, holders)
    seen = visits[-1].values if visits else {}
    meant = [one for one in seen if f"'{seen[one].type.rpartition('.')[2]}'" in message]
    return [use for use in uses if ast.unparse(use.value) in meant]


def _is_still_offered(case: Case, name: str, family: list[Class]) -> bool:
    """Whether an unrelated class of the product has a member of that name."""
    classes = (cls for file in case.product(name) for cls in classes_in(file))
    return any(name in declared(cls.node) for cls in classes if cls not in family)
