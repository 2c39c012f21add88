"""Follows a module that was renamed or moved."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from fixers.interface_drift import reexports
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.patches import targets
from fixers.interface_drift.successors import defines, renamed_in
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import rename
from fixers.syntax.history import Revision, declared
from fixers.syntax.imports import module_spelling, rewrite_import
from fixers.syntax.names import (
    Definition,
    dotted,
    imported_module,
    imported_name,
    module_name,
    qualified,
)

_MISSING = re.compile(
    r"No module named '([\w.]+)'|cannot import name '(\w+)' from '([\w.]+)'"
    r"|module '([\w.]+)' has no attribute '(\w+)'"
)
_ALIKE = 0.7
_MOST_COMMITS = 25


def proposals(context: FailureContext) -> Iterator[Proposal]:
    found = _MISSING.match(context.failure.cause.message)
    if not found:
        return
    old = found[1] or (f"{found[3]}.{found[2]}" if found[2] else f"{found[4]}.{found[5]}")
    home, revision = _by_history(context, old) or (None, None)
    home = home or (_by_contents(context, old) if found[1] else None)
    if home is None:
        if deleted := _deleted(context, old):
            yield from reexports.proposals(context, old, deleted)
        return
    new = module_name(context.source, home.path)
    files = list(context.source.mentioning(old.rpartition(".")[2]))
    edits = [edit for file in files for edit in _uses(context, file, old, home)]
    if revision:
        edits += [e for f in files for e in _renamed_on_the_way(context, f, old, home, revision)]
    yield from proposal(
        f"Follow the move of `{old}` to `{new}`",
        f"The module `{old}` is now `{new}`, and some code still uses the old name.",
        f"Use `{new}` there.",
        edits,
    )


def _is_module(name: str, old: str) -> bool:
    """A relative import is named from the repository's root, which may lie above the package."""
    return name == old or name.endswith(f".{old}")


def _deleted(context: FailureContext, old: str) -> SourceFile | None:
    """The module's file as it was before the culprit, if it is gone now."""
    culprit = context.lab.culprit()
    if not culprit:
        return None
    parent, stem = culprit.commit.parent, old.replace(".", "/")
    roots = {path[: path.find(stem.partition("/")[0])] for path in culprit.paths} | {""}
    gone = (path for root in roots if (path := f"{root}{stem}.py") not in context.source)
    return next(filter(None, (context.version(parent, path) for path in gone)), None)


def _by_history(context: FailureContext, old: str) -> tuple[SourceFile, Revision] | None:
    """The file that the culprit added when it deleted the module's file."""
    culprit, before = context.lab.culprit(), _deleted(context, old)
    if not (culprit and before and before.tree):
        return None
    parent = culprit.commit.parent
    present = (context.source[p] for p in culprit.paths if p in context.source and p[-3:] == ".py")
    added = [f for f in present if f.tree and not context.version(parent, f.path)]
    alike = [file for file in added if _is_alike(before, file)]
    if len(alike) != 1 or not alike[0].tree:
        return None
    return alike[0], Revision(culprit.commit, before.tree, alike[0].tree)


def _is_alike(before: SourceFile, after: SourceFile) -> bool:
    """Whether a file has most of another's text, or most of its names, private or not."""
    was, now = (
        {name.lstrip("_") for name in declared(f.tree) if defines(f, name)} if f.tree else set()
        for f in (before, after)
    )
    if len(was & now) > max(1, len(was) / 2):
        return True
    return SequenceMatcher(None, before.text.split(), after.text.split()).ratio() >= _ALIKE


def _renamed_on_the_way(
    context: FailureContext, file: SourceFile, old: str, home: SourceFile, revision: Revision
) -> Iterator[Edit]:
    """The module's new file has no history of its own that would show these renames."""
    for node in file.parents:
        if isinstance(node, ast.Attribute) and _is_module(qualified(file, node.value) or "", old):
            name = node.attr
        elif isinstance(node, ast.alias) and imported_name(file, node).endswith(
            f"{old}.{node.name}"
        ):
            name = node.name
        else:
            continue
        if change := renamed_in(context, Definition(home, revision.after), revision, name):
            is_bare = isinstance(node, ast.alias) and not node.asname
            text = f"{change.new} as {name}" if is_bare else change.new
            yield rename(file, node, text, context.role(file, node))


def _by_contents(context: FailureContext, old: str) -> SourceFile | None:
    """The one module of the same package that defines all that the failing import asks for."""
    package = old.partition(".")[0]
    if package == old or not any(package in path.split("/") for path in context.source.paths):
        return None
    statement = next((n for _, n in context.nodes if isinstance(n, ast.ImportFrom)), None)
    names = [alias.name for alias in statement.names] if statement else []
    files = (file for file in context.product(*names) if package in file.path.split("/"))
    homes = [file for file in files if file.tree and all(defines(file, name) for name in names)]
    if len(homes) != 1:
        return None
    # Unless the module once existed, the import may be ahead of a move that has yet to land.
    home, stem = homes[0], old.replace(".", "/")
    root = home.path[: home.path.find(package)]
    commits = context.lab.history(home.path, 1, len(home.lines))[-_MOST_COMMITS:]
    paths = (f"{root}{stem}.py", f"{root}{stem}/__init__.py")
    existed = any(context.version(commit.parent, path) for commit in commits for path in paths)
    return home if existed or context.may_guess else None


def _uses(context: FailureContext, file: SourceFile, old: str, home: SourceFile) -> Iterator[Edit]:
    new = module_name(context.source, home.path)
    for node in file.parents:
        if isinstance(node, ast.ImportFrom) and _is_module(imported_module(file, node), old):
            written = re.compile(r"from\s*(\S+)").match(file.text, file.span(node)[0])
            if written and not expects_error(file, node):
                spelt = module_spelling(context.source, file, home)
                yield file.edit(*written.span(1), spelt, context.role(file, node))
        elif isinstance(node, ast.alias) and node.name == old and not node.asname and "." in old:
            yield file.replace(node, new, context.role(file, node))
        elif isinstance(node, ast.alias) and _is_module(imported_name(file, node), old):
            package, dot, name = module_spelling(context.source, file, home).rpartition(".")
            package += dot * (not package.strip("."))
            yield from rewrite_import(
                file, node, package or name, name if package else None, context.role(file, node)
            )
        elif isinstance(node, ast.Attribute) and dotted(node) == old:
            yield file.replace(node, new, context.role(file, node))
    for target in targets(context.source, file, old.rpartition(".")[2]):
        if target.prefix == old[: old.rfind(".") + 1] and target.prefix:
            yield target.edit(new, context.role(file, target.node), "")
