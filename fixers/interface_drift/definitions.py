"""Follows a function, class, constant or module that was renamed or moved."""

import ast
import re
from collections.abc import Iterator

from fixers.interface_drift.case import Case, expects_error, is_asserted, proposal
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import Rename, guessed, removal, renamed_in
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import SourceFile, is_test_path
from fixers.syntax.calls import rename
from fixers.syntax.history import Revision, declared, version
from fixers.syntax.imports import module_spelling, reference, rewrite_import
from fixers.syntax.names import (
    Definition,
    bindings_at,
    dotted,
    imported_module,
    module_file,
    module_name,
    resolve,
)

_MISSING = [
    re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'"),
    re.compile(
        r"module '(?P<module>[\w.]+)'.* (?:has no|does not have the) attribute '(?P<name>\w+)'"
    ),
    re.compile(r"'module' object at (?P<module>[\w.]+) has no attribute '(?P<name>\w+)'"),
    re.compile(r"^name '(?P<name>\w+)' is not defined(?P<module>)"),
]


def proposals(case: Case) -> Iterator[Proposal]:
    for raised in case.failure.chain[::-1]:
        found = next(filter(None, (pattern.search(raised.message) for pattern in _MISSING)), None)
        if not found or not case.suspects:
            continue
        near = case.suspects[0].file
        home = module_file(case.source, found["module"], near.path) if found["module"] else near
        if home and home.tree and found["name"] not in declared(home.tree):
            yield from _follow(
                case, Definition(home, home.tree), found["name"], bool(found["module"])
            )
            return


def _follow(case: Case, owner: Definition, old: str, may_guess: bool) -> Iterator[Proposal]:
    revision = removal(case, owner, old)
    change = None
    if revision:
        homes = _homes(case, old)
        # A namesake that was there all along is the successor only if nothing else is.
        arrived = [home for home in homes if not _had(case, revision, home.file.path, old)]
        change = (
            _moved(arrived, old, revision)
            or renamed_in(owner, revision, old)
            or _moved_and_renamed(case, revision, old)
            or _moved(homes, old, revision)
        )
    elif may_guess:
        own = (
            name for name, node in declared(owner.node).items() if not isinstance(node, ast.alias)
        )
        change = _moved(_homes(case, old), old, None) or guessed(owner, old, own)
    if change is None:
        return
    home, new = change.checked().owner.file, change.new
    edits = [
        edit for file in case.source.mentioning(old) for edit in _uses(case, file, owner, change)
    ]
    if home is owner.file:
        cause, doubts = change.cause, change.doubts
    else:
        cause, doubts = f"`{old}` has left {owner.file.path} for `{new}` in {home.path}", []
    yield from proposal(
        f"Follow `{old}` to `{new if home is owner.file else home.path}`",
        f"{cause}, and some code still uses the old name.",
        f"Use `{module_name(case.source, home.path)}.{new}` there.",
        edits,
        doubts,
    )


def _homes(case: Case, name: str) -> list[Definition]:
    return [
        Definition(file, file.tree)
        for file in case.product(name)
        if file.tree and not isinstance(declared(file.tree).get(name), ast.alias | None)
    ]


def _moved(homes: list[Definition], name: str, revision: Revision | None) -> Rename | None:
    return Rename(homes[0], name, name, revision) if len(homes) == 1 else None


def _had(case: Case, revision: Revision, path: str, name: str) -> bool:
    """Whether a file defined `name` before the revision."""
    earlier = version(case.lab, revision.commit.parent, path)
    known = declared(earlier.tree).get(name) if earlier and earlier.tree else None
    return not isinstance(known, ast.alias | None)


def _moved_and_renamed(case: Case, revision: Revision, old: str) -> Rename | None:
    culprit = case.lab.culprit()
    for path in culprit.paths if culprit and culprit.commit == revision.commit else ():
        tree = case.source[path].tree if path in case.source and not is_test_path(path) else None
        new = tree and revision._replace(after=tree).successor(old)
        if tree and new and not _had(case, revision, path, new):
            return Rename(Definition(case.source[path], tree), old, new, revision)
    return None


def _uses(case: Case, file: SourceFile, owner: Definition, change: Rename) -> Iterator[Edit]:
    source, old = case.source, change.old
    is_local = change.owner == owner or change.new in declared(owner.node)
    module = module_name(source, change.owner.file.path)
    for node in file.parents:
        if old not in (
            getattr(node, field, None) for field in ("name", "attr", "id")
        ) or expects_error(file, node):
            continue
        if isinstance(node, ast.alias) and _imports_from(case, file, node) is owner.file:
            yield from _import(case, file, node, change, change.owner == owner)
            continue
        is_attribute = (
            isinstance(node, ast.Attribute) and resolve(source, file, node.value) == owner
        )
        is_bare = (
            isinstance(node, ast.Name) and file is owner.file and not bindings_at(file, node, old)
        )
        if (is_attribute or is_bare) and is_local:
            yield rename(file, node, change.new, case.role(file, node))
        elif isinstance(node, ast.expr) and (is_attribute or is_bare):
            spelt = reference(source, file, node, module, change.new)
            yield from (
                (file.replace(node, spelt[0], case.role(file, node)), *spelt[1]) if spelt else ()
            )
    for target in targets(source, file, old):
        if target.owner == owner and (is_local or target.prefix):
            prefix = None if is_local else f"{module}."
            yield target.edit(change.new, case.role(file, target.node), prefix)


def _imports_from(case: Case, file: SourceFile, alias: ast.alias) -> SourceFile | None:
    statement = file.parents[alias]
    if not isinstance(statement, ast.ImportFrom):
        return None
    return module_file(case.source, imported_module(file, statement), file.path)


def _import(
    case: Case, file: SourceFile, alias: ast.alias, change: Rename, is_local: bool
) -> Iterator[Edit]:
    """Rewrite an import, and the uses of the name that it binds."""
    role, old, new = case.role(file, alias), change.old, change.new
    asserted = (n for n in file.parents if dotted(n) == old and is_asserted(file, n))
    keeps_name = bool(alias.asname or old == new or bindings_at(file, alias, new) or any(asserted))
    statement = file.parents[alias]
    assert isinstance(statement, ast.ImportFrom)
    module = "." * statement.level + (statement.module or "")
    if not is_local:
        module = module_spelling(case.source, file, change.owner.file)
    yield from rewrite_import(file, alias, module, new, role, local=None if keeps_name else new)
    for node in () if keeps_name else file.parents:
        if isinstance(node, ast.Name) and node.id == old and alias in bindings_at(file, node, old):
            yield rename(file, node, new, OPTIONAL)
        elif isinstance(node, ast.Constant) and node.value == old and _is_exported(file, node):
            yield file.replace(node, file.code(node).replace(old, new), OPTIONAL)


def _is_exported(file: SourceFile, node: ast.AST) -> bool:
    return any(
        isinstance(n, ast.Assign) and dotted(n.targets[0]) == "__all__"
        for n in file.ancestors(node)
    )
