"""Follows a function, class, constant or module that was renamed or moved."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.interface_drift.context import FailureContext, expects_error, is_asserted, proposal
from fixers.interface_drift.methods import calls_to_method
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import Rename, defines, guessed, removal, renamed_in
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import SourceFile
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
from fixers.syntax.words import names_in

_MISSING = [
    re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'"),
    re.compile(
        r"module '(?P<module>[\w.]+)'.* (?:has no|does not have the) attribute '(?P<name>\w+)'"
    ),
    re.compile(r"'module' object at (?P<module>[\w.]+) has no attribute '(?P<name>\w+)'"),
    re.compile(r"^name '(?P<name>\w+)' is not defined(?P<module>)"),
]


def proposals(context: FailureContext) -> Iterator[Proposal]:
    for raised in context.failure.chain[::-1]:
        found = next(filter(None, (pattern.search(raised.message) for pattern in _MISSING)), None)
        if not found or not context.nodes:
            continue
        near = context.nodes[0].file
        home = module_file(context.source, found["module"], near.path) if found["module"] else near
        if home and home.tree and found["name"] not in declared(home.tree):
            yield from _follow(
                context, Definition(home, home.tree), found["name"], bool(found["module"])
            )
            return


def _follow(
    context: FailureContext, owner: Definition, old: str, may_guess: bool
) -> Iterator[Proposal]:
    revision = removal(context, owner, old)
    change = None
    if revision:
        imports = [
            Definition(file, node)
            for file in context.source.mentioning(old)
            for node in nodes_in(file.tree, ast.alias)
            if node.name == old and _imports_from(context, file, node) is owner.file
        ]
        if not _defining(context, old) and (
            found := list(calls_to_method(context, owner, old, revision, imports))
        ):
            yield from found
            return
        homes = _defining(context, old)
        # A definition of the same name that existed before the commit is the last resort.
        arrived = [home for home in homes if not _had(context, revision, home.file.path, old)]
        change = (
            _moved(arrived, old, revision)
            or renamed_in(context, owner, revision, old)
            or _moved_and_renamed(context, revision, old)
            or _moved(homes, old, revision)
        )
    elif may_guess and _was_reachable(context, owner, old):
        change = _moved(_defining(context, old), old, None)
    elif may_guess and context.may_guess:
        own = (name for name in declared(owner.node) if defines(owner.file, name))
        change = _moved(_defining(context, old), old, None) or guessed(owner, old, own)
    if change is None:
        return
    home, new = change.checked().owner.file, change.new
    edits = [
        edit
        for file in context.source.mentioning(old)
        for edit in _uses(context, file, owner, change)
    ]
    if home is owner.file:
        cause, doubts = change.cause, change.doubts
    else:
        cause, doubts = f"`{old}` has left {owner.file.path} for `{new}` in {home.path}", []
    yield from proposal(
        f"Follow `{old}` to `{new if home is owner.file else home.path}`",
        f"{cause}, and some code still uses the old name.",
        f"Use `{module_name(context.source, home.path)}.{new}` there.",
        edits,
        doubts,
    )


def _was_reachable(context: FailureContext, owner: Definition, name: str) -> bool:
    """Whether the culprit changed the module under a working use, as by ending `import *`."""
    culprit = context.lab.culprit()
    if not (culprit and culprit.parent_passed and owner.file.path in culprit.paths):
        return False
    user = context.version(culprit.commit.parent, context.nodes[0].file.path)
    return bool(user and name in names_in(user.text))


def _defining(context: FailureContext, name: str) -> list[Definition]:
    """The product's modules that define `name`."""
    return [Definition(f, f.tree) for f in context.product(name) if f.tree and defines(f, name)]


def _moved(homes: list[Definition], name: str, revision: Revision | None) -> Rename | None:
    return Rename(homes[0], name, name, revision) if len(homes) == 1 else None


def _had(context: FailureContext, revision: Revision, path: str, name: str) -> bool:
    """Whether a file defined `name` before the revision."""
    return defines(version(context.lab, revision.commit.parent, path), name)


def _moved_and_renamed(context: FailureContext, revision: Revision, old: str) -> Rename | None:
    culprit = context.lab.culprit()
    for path in culprit.paths if culprit and culprit.commit == revision.commit else ():
        tree = (
            context.source[path].tree
            if path in context.source and not context.source.is_test(path)
            else None
        )
        new = tree and revision._replace(after=tree).successor(old)
        if tree and new and not _had(context, revision, path, new):
            return Rename(Definition(context.source[path], tree), old, new, revision)
    return None


def _uses(
    context: FailureContext, file: SourceFile, owner: Definition, change: Rename
) -> Iterator[Edit]:
    source, old = context.source, change.old
    is_local = change.owner == owner or change.new in declared(owner.node)
    module = module_name(source, change.owner.file.path)
    for node in file.parents:
        names = (getattr(node, field, None) for field in ("name", "attr", "id"))
        if old not in names or expects_error(file, node):
            continue
        if isinstance(node, ast.alias) and _imports_from(context, file, node) is owner.file:
            yield from _import(context, file, node, change, change.owner == owner)
            continue
        if isinstance(node, ast.Attribute):
            is_meant = resolve(source, file, node.value) == owner
        else:
            is_meant = file is owner.file and not bindings_at(file, node, old)
        if not (is_meant and isinstance(node, ast.Attribute | ast.Name)):
            continue
        if is_local:
            yield rename(file, node, change.new, context.role(file, node))
        elif spelt := reference(source, file, node, module, change.new):
            yield from (file.replace(node, spelt[0], context.role(file, node)), *spelt[1])
    for target in targets(source, file, old):
        if target.owner == owner and (is_local or target.prefix):
            prefix = None if is_local else f"{module}."
            yield target.edit(change.new, context.role(file, target.node), prefix)


def _imports_from(context: FailureContext, file: SourceFile, alias: ast.alias) -> SourceFile | None:
    statement = file.parents[alias]
    if not isinstance(statement, ast.ImportFrom):
        return None
    return module_file(context.source, imported_module(file, statement), file.path)


def _import(
    context: FailureContext, file: SourceFile, alias: ast.alias, change: Rename, is_local: bool
) -> Iterator[Edit]:
    """Rewrite an import, and the uses of the name that it binds."""
    role, old, new = context.role(file, alias), change.old, change.new
    asserted = (n for n in file.parents if dotted(n) == old and is_asserted(file, n))
    keeps_name = bool(alias.asname or old == new or bindings_at(file, alias, new) or any(asserted))
    statement = file.parents[alias]
    assert isinstance(statement, ast.ImportFrom)
    module = "." * statement.level + (statement.module or "")
    if not is_local:
        module = module_spelling(context.source, file, change.owner.file)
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
